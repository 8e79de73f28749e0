"""The replay page, in a real browser."""

import json
import re
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from commandline import emr
from playwright.sync_api import expect, sync_playwright
from toys import stream_of, task_of

from emr_agents import benchmark, make_policy, watch
from emr_agents.replay import terminal
from emr_agents.replay.page import as_html
from emr_gym import Question, Stream
from emr_gym.data.proofs import needed_by
from emr_gym.tasks.drills.common import ALIASES
from emr_gym.text.words import searchable

pytestmark = pytest.mark.slow
TASK = task_of(stream_of(6, (1, 6), (2, 4)))
NASTY = "</script></iframe>\"><img src=x onerror=document.title='run'> \x1b[2J /* data */"
LAPTOP = {"viewport": {"width": 1366, "height": 768}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True}


@pytest.fixture(scope="module", params=["chromium", "firefox", "webkit"])
def browser(request):
    with sync_playwright() as playwright:
        kind = getattr(playwright, request.param)
        path = (request.param == "chromium" and shutil.which("chromium")) or kind.executable_path
        if not Path(path).exists():
            pytest.skip(f"needs a browser: playwright install {request.param}")
        # Playwright would lift the limit on changes of the URL, which users' browsers have.
        yield kind.launch(executable_path=path, ignore_default_args=["--disable-ipc-flooding-protection"])


@pytest.fixture
def open_page(browser, tmp_path):
    contexts, faults = [], []

    def open_page(page, **options):
        (path := tmp_path / "page.html").write_text(page if isinstance(page, str) else as_html(page), "utf-8")
        contexts.append(browser.new_context(offline=True, **LAPTOP | options))
        tab = contexts[-1].new_page()
        tab.set_default_timeout(15_000)
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))
        tab.goto(path.as_uri())
        return tab

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="module")
def toy():
    return watch(TASK, ["fifo", "lifo", "uniform"], progress=False)


class Guesser:
    """A solver that says the same whatever it holds."""

    def answer(self, questions, memories):
        return ["16 June"] * len(questions)


@pytest.fixture(scope="module")
def budgeted():
    """Items that cost 3, 1, 2, 3, 3, 1 and 4, under a budget of 6, with a rule that evicts in a set order."""
    items = [" ".join([f"w{at}"] * words) for at, words in enumerate([3, 1, 2, 3, 3, 1, 4])]
    stream = Stream("s", items, [Question("q", "Which?", ["w1"])])
    scores = np.array([9, 2, 1, 3, 4, 8, 8.5])
    rule = {"rule": lambda candidates: scores[candidates.positions]}
    return watch(task_of(stream, budget=6), rule, memory_size=6, score="evidence", progress=False)


@pytest.fixture(scope="module")
def crowded():
    """A long stream, a memory of 90 rows, and a question with 30 items of evidence."""
    items = [f"i{at} {'needle' if at % 10 == 5 else 'hay'} {'and so on ' * 5}" for at in range(300)]
    questions = [Question(f"q{at:03}", f"What lies in the hay at {at}?", ["needle"]) for at in range(40)]
    policies = {"fifo": "fifo", "lifo": "lifo"} | {f"copy {at}": "fifo" for at in range(3)}
    task = task_of(Stream("s", items, questions), memory_size=90)
    return as_html(watch(task, policies, limit=None, score="evidence", progress=False))


def press_with_keys(target):
    """Tab reaches a table or a list, and arrows move within it."""
    has_focus = "element => element === document.activeElement"
    in_its_group = "element => (element.closest('table, .slots') ?? element).contains(document.activeElement)"
    for _ in range(80):
        if target.evaluate(in_its_group):
            break
        target.page.keyboard.press("Tab")
    for key in ["Up"] * 3 + (["Left"] * 3 + ["Right"] * 3 + ["Down"]) * 3:
        if target.evaluate(has_focus):
            return target.page.keyboard.press("Enter")
        target.page.keyboard.press(f"Arrow{key}")
    return pytest.fail("The keys do not reach it")


def pick(tab, across, down):
    """Clicks the first timeline at these shares of its width and height, and returns where that is."""
    (plot := tab.locator("svg").first).scroll_into_view_if_needed()
    box = plot.bounding_box()
    tab.mouse.click(*(point := (box["x"] + across * box["width"], box["y"] + down * box["height"])))
    return point


def shows_whole(row):
    """Whether the row lies within what its list shows."""
    return row.evaluate("""(row) => {
        const [inner, outer] = [row, row.parentElement].map((each) => each.getBoundingClientRect());
        return inner.top >= outer.top - 1 && inner.bottom <= outer.bottom + 1;
    }""")


@pytest.mark.parametrize(
    ("screen", "press"),
    [(LAPTOP, lambda target: target.click()), (LAPTOP, press_with_keys), (PHONE, lambda target: target.tap())],
    ids=["mouse", "keyboard", "touch"],
)
def test_from_the_overview_to_the_eviction(open_page, toy, screen, press):
    tab = open_page(toy, **screen)
    fifo = tab.locator(".track").first
    expect(tab.locator("#grid tbody tr").first.locator("td button").nth(1)).to_have_text("✓ right")
    press(tab.locator("#grid").get_by_text("✗ evicted").first)
    expect(tab.locator("#asked")).to_have_text("i1")
    expect(tab.locator(".decisions").first).to_have_text("Evicts item 1: i1It is the oldest. It makes room for item 3.")
    why = "fifo evicted item 1 when item 3 arrived. It is the oldest.Item 3: i3"
    expect(tab.locator("#why li").first).to_have_text(why)
    expect(tab.locator("#why li").first).to_be_in_viewport()
    expect(fifo.locator(".going.proof .text")).to_have_text("i1")
    expect(tab.locator(".track").last.locator(".figure")).to_have_text(["33.3%"] * 3)
    expect(tab.locator("#evidence td").nth(1)).to_have_text("✓ kept")
    press(tab.locator("#evidence").get_by_text("◆ item 1"))
    expect(tab.locator("#stream .incoming.proof .text")).to_have_text("i1")
    press(tab.get_by_label("One item on"))
    expect(tab.locator("#clock")).to_have_text("item 2 of 6")
    press(fifo.get_by_text("goes at 4"))
    expect(tab.locator("#clock")).to_have_text("item 4 of 6")
    expect(tab.locator("#outcomes")).to_contain_text("✓ right: full marks")


def test_a_picked_bar_is_named_beside_the_pointer_and_marked_in_its_card(open_page, toy):
    tab = open_page(toy)
    x, y = pick(tab, 2.5 / 6, 1.5 / 3.5)  # Two rows, a gap and the lane of dropped items.
    story = [
        "i1",
        "Arrived as item 1.",
        "Evicted at item 3. It is the oldest.",
        "It made room for item 3: i3",
    ]
    expect(tab.locator("#note p")).to_have_text(story)
    box = tab.locator("#note").bounding_box()
    assert box["x"] < x < box["x"] + box["width"]
    assert 0 < max(box["y"] - y, y - box["y"] - box["height"]) < 30
    expect(tab.locator("#clock, .slots .picked .text")).to_have_text(["item 2 of 6", "i1"])
    tab.reload()
    tab.locator("#note").get_by_role("button", name="item 3").click()
    expect(tab.locator(".picked.going .text")).to_have_text("i1")
    tab.locator("#note").get_by_label("Close").click()
    pick(tab, 4.5 / 6, 0.5 / 3.5)
    expect(tab.locator("#note")).to_contain_text("Kept to the end.")
    expect(tab.locator("#clock")).to_have_text("item 4 of 6")
    for key, item in [("ArrowLeft", 3), ("ArrowUp", 4), ("ArrowRight", 5)]:
        tab.keyboard.press(key)
        expect(tab.locator("#note h3")).to_have_text(f"Item {item} in fifo")
    tab.keyboard.press("Escape")
    expect(tab.locator("#note")).to_be_hidden()


def test_a_crowded_timeline_has_an_axis_and_zooms_in_on_the_picked_bar(open_page, crowded):
    tab = open_page(crowded)
    ticks = tab.locator(".axis").first.locator("span")
    expect(ticks).to_have_text(["0", "50", "100", "150", "200", "250"])
    pick(tab, 0.5, 0.5)
    picked = tab.locator("#note h3").inner_text()
    for _ in range(3):
        tab.get_by_label("Zoom in").click()
    expect(ticks.nth(1)).to_have_text("10")
    bar, view = (tab.locator(name).first.bounding_box() for name in ("path.picked", ".view"))
    assert bar["height"] > 12
    assert view["y"] < bar["y"] < view["y"] + view["height"]
    tab.keyboard.press("Escape")
    tab.mouse.click(view["x"] + view["width"] / 2, bar["y"] - 8)
    expect(tab.locator("#note h3")).to_have_text(f"Item {int(picked.split()[1]) - 1} in fifo")
    assert shows_whole(tab.locator(".slots .picked"))
    fills = (
        tab.locator(".life")
        .first.locator("path.kept, path.gone, path.evidence")
        .evaluate_all("all => all.map((each) => getComputedStyle(each).fill)")
    )
    keys = tab.locator(".key").evaluate_all(
        "all => all.map((each) => getComputedStyle(each, ':before').backgroundColor)"
    )
    assert sorted(set(fills)) == sorted(keys)


def test_under_a_budget_a_bar_takes_the_row_of_what_it_evicted(open_page, budgeted):
    tab = open_page(budgeted)
    assert budgeted.tracks[0].arrivals == [3, 3, 4, 5, 6, 6]
    # Item 3 evicts item 2 and then item 1, so the first free row is not the one that it takes.
    for item, row in [(1, 1), (3, 2), (4, 2), (6, 4)]:
        pick(tab, (item + 0.4) / 7, (row + 0.1) / 4.5)
        expect(tab.locator("#note h3")).to_have_text(f"Item {item} in rule")
        assert tab.locator("path.picked").evaluate("bar => Math.round(bar.getBBox().y)") == row
        tab.keyboard.press("Escape")
    expect(tab.locator(".decisions b")).to_have_text(["Evicts item 5", "Drops item 6 on arrival"])
    expect(tab.locator(".decisions li").first).to_contain_text("Item 6 still does not fit.")
    pick(tab, 5.4 / 7, 2.5 / 4.5)
    expect(tab.locator("#note")).to_contain_text("Evicted at item 6, which was then dropped too.")


def test_the_terminal_and_the_page_give_a_loss_one_number(open_page, budgeted):
    assert budgeted.tracks[0].lost_at(budgeted.tracks[0].results[0]) == 1
    assert "evidence lost at item 3" in terminal.summary(budgeted)
    expect(open_page(budgeted).locator(".verdict button")).to_have_text("evidence lost at item 3")


def test_a_tie_is_explained_and_scores_that_only_round_alike_are_none(open_page):
    rules = {"tied": lambda each: np.zeros(each.shape), "close": lambda each: 1.5 + each.positions * 1e-7}
    tab = open_page(watch(TASK, rules, progress=False))
    tab.locator("#step").fill("2")
    expect(tab.locator(".decisions small")).to_contain_text(
        ["Its score was 0, tied for the lowest with 2 others: the oldest goes.", "Its score was 1.5, the lowest."]
    )
    pick(tab, 5.5 / 6, 0.5 / 3.5)
    expect(tab.locator("#note")).to_contain_text("Kept to the end. Its score was 0 at the last decision.")


def test_a_step_shows_under_the_controls_and_in_the_memory(open_page, crowded):
    tab = open_page(crowded)
    tab.locator("#step").fill("200")
    tab.locator(".decisions").first.scroll_into_view_if_needed()
    controls, decision = (tab.locator(name).first.bounding_box() for name in ("#controls", ".decisions"))
    assert 0 < decision["y"] - controls["y"] < 200
    expect(going := tab.locator(".slots .going")).to_have_count(5)
    assert all(map(shows_whole, going.all()))


def test_the_url_keeps_up_with_more_moves_than_the_browser_would_take(browser, open_page, toy):
    if browser.browser_type.name != "chromium":
        pytest.skip("the limit of 200 changes in ten seconds is Chrome's")
    tab = open_page(toy)
    # Most of the 200 are spent directly, or a slow machine would not reach them in ten seconds.
    tab.evaluate("[...Array(190).keys()].forEach((change) => history.replaceState(null, '', `#${change}`))")
    tab.evaluate("""() => [...Array(20).keys()].map((move) => move % 2).concat(5).forEach((time) => {
        step.value = time;
        step.dispatchEvent(new Event("input"));
    })""")
    expect(tab).to_have_url(re.compile("item=5$"), timeout=3000)
    tab.reload()
    expect(tab.locator("#clock")).to_have_text("item 5 of 6")


def test_back_and_reload_return_to_the_place(open_page, toy):
    tab = open_page(toy)
    tab.locator("#grid tbody th button").first.click()
    tab.locator("#step").fill("2")
    tab.locator("#grid tbody th button").last.click()
    tab.get_by_label("Search").press_sequentially("I2")
    tab.reload()
    expect(tab.locator("#asked, #count, #clock")).to_have_text(["1 of 2 questions", "i2", "item 4 of 6"])
    tab.go_back()
    expect(tab.locator("#asked, #count, #clock")).to_have_text(["2 of 2 questions", "i1", "item 2 of 6"])
    tab.goto(tab.url.partition("#")[0] + "#question=99&item=x&policy=7")
    expect(tab.locator("#asked, #clock")).to_have_text(["i2", "item 0 of 6"])


def test_it_plays_until_a_jump_or_the_end(open_page, toy):
    tab = open_page(toy)
    tab.clock.install(time=0)
    tab.clock.pause_at(1)
    tab.locator("#play").click()
    tab.clock.run_for(900)
    expect(tab.locator("#play, #clock")).to_have_text(["Pause", "item 2 of 6"])
    tab.get_by_text("Asked before item 4").click()
    tab.clock.run_for(5000)
    expect(tab.locator("#play, #clock")).to_have_text(["Play", "item 4 of 6"])
    tab.locator("#play").click()
    tab.clock.run_for(5000)
    expect(tab.locator("#play, #clock")).to_have_text(["Play", "the end"])


def test_it_plays_faster_and_loses_no_click(open_page, toy):
    tab = open_page(toy)
    tab.clock.install(time=0)
    tab.clock.pause_at(1)
    tab.locator("#play").click()
    tab.get_by_label("Items a second").select_option("10")
    tab.clock.run_for(250)
    tab.locator(".track").first.get_by_text("goes at 4").hover()
    tab.mouse.down()
    tab.clock.run_for(100)
    tab.mouse.up()
    expect(tab.locator("#play, #clock")).to_have_text(["Play", "item 4 of 6"])


def test_partial_and_lucky_answers_are_marked_apart(open_page):
    asked = [("16 June", 3), ("16 March", 3), ("16 June", 0), ("May", 3)]
    questions = [Question(f"q{n}", "When?", [answer], [frozenset([at])]) for n, (answer, at) in enumerate(asked)]
    task = task_of(Stream("s", list("abcd"), questions))
    tab = open_page(watch(task, ["fifo"], solver=Guesser(), progress=False))
    cells = ["✓ right F1 100", "≈ partly right F1 50", "? lucky F1 100", "✗ misread F1 0"]
    expect(tab.locator("#grid td")).to_have_text([f"{cell}16 June" for cell in cells])
    expect(tab.locator("#grid mark")).to_have_text([answer for answer, _ in asked])
    expect(tab.locator("#grid thead small")).to_have_text("Of 4: 1 right, 1 partly right, 1 lucky, F1 62.5")
    expect(tab.locator("#outcomes")).not_to_contain_text("any mention")
    tab.get_by_label("Won by").select_option(label="won by fifo")
    expect(tab.locator("#grid td:visible button")).to_have_text(["✓ right", "≈ partly right"])


def test_the_filters(open_page):
    tab = open_page(watch(task_of(stream_of(6, (0, 6), (2, 6), (1, 2), (5, 6))), ["fifo", "lifo"], progress=False))
    for stage, policy, winner, rows in [
        ("wrong", "for any policy", "whoever won", ["i0", "i2", "i5"]),
        ("evicted", "for lifo", "whoever won", ["i2", "i5"]),
        ("right", "for fifo", "whoever won", ["i1", "i5"]),
        ("policies differ", "for any policy", "whoever won", ["i0", "i5"]),
        ("wrong", "for lifo", "won by fifo", ["i5"]),
        ("wrong", "for fifo", "won by lifo", ["i0"]),
    ]:
        tab.get_by_label("Outcome").select_option(stage)
        tab.get_by_label("Policy").select_option(label=policy)
        tab.get_by_label("Won by").select_option(label=winner)
        expect(tab.locator("#grid tbody th button:visible")).to_have_text(rows)


@pytest.mark.parametrize(
    ("id", "arguments"), [("StreamingQA-bAbI-v0", {}), ("BudgetQA-LoCoMo-v0", {"split": "sample", "budget": 80})]
)
def test_it_shows_what_the_environment_held_and_the_benchmarks_scores(open_page, tmp_path, id, arguments):
    names, arguments = ["fifo", "pretrained", "uniform", "hindsight"], {"split": "report"} | arguments
    tab = open_page(watch(id, names, limit=None, progress=False, **arguments))
    env = gym.make(id, score="evidence", **arguments).unwrapped
    shown = tab.evaluate("""() => [...Array(+step.max + 1).keys()].map((time) => {
        step.value = time;
        step.dispatchEvent(new Event("input"));
        return [...document.querySelectorAll(".track")].map((card) => ({
            held: [...card.querySelectorAll(".slots .position")].map((cell) => +cell.textContent),
            use: card.querySelector("meter").value,
        }));
    })""")
    for track, name in enumerate(names):
        policy, (observation, _), ended = make_policy(name, env, seed=0), env.reset(options={"index": 0}), False
        held = {}
        while not ended:
            positions = [at for at in env.candidate_positions().tolist() if at >= 0]
            held.setdefault(positions[-1], {"held": positions, "use": env.candidate_costs()[:-1].sum()})
            observation, _, ended, _, _ = env.step(policy.predict(observation, deterministic=True)[0])
        assert {time: shown[time][track] for time in held} == held
        assert len(held) > 10
        assert shown[-1][track]["held"] == env.transcript()[-1].kept

    first = env.task.with_streams([env.task.streams[0]])
    report = benchmark(first, names, questions_path=tmp_path / "q.jsonl", progress=False, **arguments | {"split": None})
    scores = [float(text.split()[-1]) for text in tab.locator("#grid thead small").all_inner_texts()]
    assert scores == pytest.approx([row["metrics"][report["metric"]] for row in report["results"]], abs=0.051)
    records = [json.loads(line) for line in (tmp_path / "q.jsonl").read_text().splitlines()]
    by_question = sorted(records, key=lambda record: record["id"])
    outcomes = [text[2:] for text in tab.locator("#grid td button").all_inner_texts()]
    stages = ["right" if outcome in ("partly right", "lucky") else outcome for outcome in outcomes]
    assert stages == [record["stage"] for record in by_question]
    if "budget" in arguments:
        tab.locator("#grid tbody th button").first.click()
        tab.get_by_text("What the reader was given").first.click()
        expect(tab.locator(".read").first.locator(".position")).to_have_text(list(map(str, by_question[0]["read"])))


def test_a_story_opens_at_its_start_and_shows_when_each_question_is_asked(open_page):
    replay = watch("StreamingQA-bAbI-v0", ["fifo"], progress=False)
    tab = open_page(replay)
    expect(tab.locator("#stream .incoming .text")).to_have_text(replay.items[0])
    times = re.findall(r"M(\d+)", tab.locator("path.askings").get_attribute("d"))
    assert list(map(int, times)) == [question.after for question in replay.questions]
    assert len(times) == 5
    tab.locator("#grid tbody th button").last.click()
    expect(tab.locator("#stream .asking").last).to_contain_text(replay.questions[-1].text)


def test_trivia_leads_with_the_streams_answer_and_shows_whole_rows_on_a_phone(open_page, tmp_path):
    answer = {"Value": "Nile", "NormalizedAliases": ["iteru", "nile", "river nile"]}
    row = {"QuestionId": "q", "Question": "Which river?", "Answer": answer, "EntityPages": [{"Filename": "a.txt"}]}
    (tmp_path / "qa").mkdir()
    (tmp_path / "qa/wikipedia-dev.json").write_text(json.dumps({"Data": [row]}))
    (tmp_path / "evidence/wikipedia").mkdir(parents=True)
    (tmp_path / "evidence/wikipedia/a.txt").write_text(f"The Iteru {'flows on and ' * 200} {'x' * 300}")
    replay = watch("StreamingQA-TriviaQA-v0", data_dir=tmp_path, score="evidence", progress=False)
    tab = open_page(replay, **PHONE)
    tab.locator("#step").fill(str(len(replay.items)))
    expect(tab.locator("#truth > span, #aliases")).to_have_text(["Answer: iteru", "Also accepted: nile; river nile"])
    assert "Which river? (iteru)" in terminal.summary(replay)
    expect(tab.locator("#outcomes")).to_contain_text("any mention of the answer counts as evidence")
    for words, found in [("iteru", 1), ("NILE  which", 1), ("which sea", 0)]:
        tab.get_by_label("Search").fill(words)
        expect(tab.locator("#count")).to_have_text(f"{found} of 1 questions")
    expect(tab.locator("#evidence td").nth(1)).to_have_text("✓ kept")
    cut_off = "all => all.filter((each) => each.scrollWidth > each.clientWidth + 1).length"
    assert tab.locator("html, .scroll, li, #stream, .slots").evaluate_all(cut_off) == 0


@pytest.mark.parametrize("width", [390, 768, 1366])
def test_five_policies_fit_and_a_tap_shows_the_evidence(open_page, crowded, width):
    tab = open_page(crowded, viewport={"width": width, "height": 800}, has_touch=True)
    assert tab.locator("#grid tbody th").first.bounding_box()["width"] > 300
    assert tab.evaluate("document.documentElement.scrollWidth") == width
    tab.locator("#grid td button").last.tap()
    rows = tab.locator("#evidence tbody tr")
    expect(rows.first).to_be_in_viewport(ratio=1)
    expect(rows.locator("th button")).to_have_text([f"◆ item {item}" for item in (5, 15, 25, 35, 215)])
    tab.get_by_text("Show all 30 items of evidence").tap()
    expect(rows).to_have_count(30)
    assert tab.locator("#question, #question *").evaluate_all(
        "all => all.every((each) => getComputedStyle(each).overflowY !== 'auto')"
    )
    assert tab.locator("#grid button:not([tabindex='-1'])").count() == 1


def test_a_whole_conversation_has_all_its_questions_in_under_3_mb(open_page, real_data, tmp_path, capsys):
    policies = [f"--policy={name}" for name in ("novelty", "uniform", "pretrained")]
    common = "--data-dir", real_data("locomo"), "--score", "evidence", *policies
    for id in ("StreamingQA-LoCoMo-v0", "BudgetQA-LoCoMo-v0"):
        path = tmp_path / id
        assert emr(capsys, "watch", id, *common, "--html", path).status == 0
        assert path.stat().st_size < 3e6
    expect(open_page(path.read_text("utf-8")).locator("#count")).to_have_text("152 of 152 questions")


def test_a_drill_and_each_policy_are_explained(open_page):
    def shortest_first(candidates):
        """Evicts the shortest item.

        The rest is detail.
        """
        return np.zeros(candidates.shape)

    replay = watch("StreamingQA-UpdatesMedium-v0", ["fifo", "uniform", shortest_first], progress=False)
    tab = open_page(replay)
    [person, alias, _] = next(names for names in ALIASES.values() if any(names[1] in item for item in replay.items))
    for words in ("only the last item on each person counts", f"{person} is also {alias}", "room for 8 items"):
        expect(tab.locator("#about")).to_contain_text(words)
    expect(tab.locator("#policies li")).to_contain_text(["Keeps the newest items.", "at random", "the shortest item."])
    expect(tab.locator("#policies")).not_to_contain_text("detail")
    tab.locator("#step").fill("8")
    expect(tab.locator(".decisions small").nth(1)).to_contain_text("It was drawn at random, with a chance of 11.1%.")


def test_linked_shows_threads_the_words_that_it_values_and_one_chance_for_each_eviction(open_page):
    game = {"split": "sample", "score": "evidence", "memory_size": 50}
    replay = watch("BudgetQA-SGD-v0", ["pretrained"], limit=None, progress=False, **game)
    tab, [track] = open_page(replay), replay.tracks
    expect(tab.locator("#policies")).to_contain_text("the network “linked”, after")
    kept = [(question, needed_by(question)) for question in replay.questions]
    kept = [(question, item) for question, items in kept for item in items if item not in track.evictions()]
    in_answer = [
        any(searchable(word) in searchable(" ".join(question.answers)) for word in track.key_words.get(item, ()))
        for question, item in kept
    ]
    assert np.mean(in_answer) > 0.6

    second = next(step for step, at in enumerate(track.arrivals) if step and at == track.arrivals[step - 1])
    item, chance = list(track.evictions())[second], f"{100 * track.probabilities[second].max():.1f}%"
    tab.locator("#step").fill(str(track.arrivals[second]))
    expect(tab.locator(".decisions small:not(.thread)").nth(1)).to_contain_text(f"{chance}, was the highest once item")
    expect(tab.locator(".decisions").first).to_contain_text("expects to lose least by evicting it, for the room")
    row = tab.locator(".slots li", has=tab.locator(f".position:text-is('{item}')"))
    expect(row.locator(".figure, .thread")).to_have_text([chance, replay.items[item].thread])

    number, question = next((number, each) for number, each in enumerate(replay.questions) if each.replaced)
    tab.locator("#grid tbody th button").nth(number).click()
    expect(tab.locator("#replaced s").first).to_have_text(question.replaced[0])
    tab.locator("#search").fill(question.replaced[0])
    expect(tab.locator("#grid tbody tr").nth(number)).to_be_visible()
    assert tab.locator("#evidence mark").first.inner_text().lower() in map(str.lower, question.answers)
    question, item = next(pair for pair in kept if pair[1] in track.key_words)
    tab.goto(f"{tab.url.partition('#')[0]}#question=0&item={item}&picked=0-{item}")
    expect(tab.locator("#note .valued")).to_contain_text(" · ".join(track.key_words[item]))


def test_a_shared_link_scrolls_to_its_place_and_back_restores_the_list(open_page, crowded):
    tab = open_page(crowded)
    scrolls = "[scrollY, document.querySelector('#overview .scroll').scrollTop]"
    (cell := tab.locator("#grid tbody tr").nth(30).locator("button").first).scroll_into_view_if_needed()
    before = tab.evaluate(scrolls)
    cell.click()
    assert tab.evaluate(scrolls)[0] > before[0] + 100
    shared = tab.context.new_page()
    shared.goto(tab.url)
    assert 0 <= shared.locator("#asked").bounding_box()["y"] < 100
    tab.go_back()
    tab.wait_for_function(f"String({scrolls}) === String({before})")


def test_zoom_finds_the_evidence_and_a_step_leaves_what_was_scrolled(open_page):
    items = [f"i{at} {'needle' * (at == 85)}" for at in range(200)]
    task = task_of(Stream("s", items, [Question("q", "What?", ["needle"])]), memory_size=90)
    tab = open_page(watch(task, ["fifo"], score="evidence", progress=False))
    tab.locator("#step").fill("100")
    for _ in range(3):
        tab.get_by_label("Zoom in").click()
    bar, view = (tab.locator(name).bounding_box() for name in ("path.evidence", ".view"))
    assert view["y"] < bar["y"] < view["y"] + view["height"]

    lists, scrolls = tab.locator(".view, .slots"), "all => all.map((each) => [each.scrollLeft, each.scrollTop])"
    lists.evaluate_all("all => all.forEach((each) => each.scrollTo(0, 600))")
    before = lists.evaluate_all(scrolls)
    tab.get_by_label("One item on").click()
    assert lists.evaluate_all(scrolls) == before

    tab.locator("#evidence td button").click()
    tab.locator(".slots").get_by_text("goes at 199").click()
    expect(tab.locator(".slots .picked")).to_have_count(0)
    assert shows_whole(tab.locator(".slots .going"))


def test_on_a_phone_the_note_covers_nothing(open_page, toy):
    tab = open_page(toy, **PHONE)
    tab.locator("#evidence td button").first.tap()
    note, verdict, controls = (tab.locator(name).first.bounding_box() for name in ("#note", ".verdict", "#controls"))
    assert verdict["y"] + verdict["height"] <= note["y"] < note["y"] + note["height"] <= controls["y"]


def test_search_ignores_quotation_marks_and_the_kind_of_apostrophe(open_page):
    question = Question("q", "Who wrote \u201cMaya\u2019s Song\u201d?", ["Ada"])
    tab = open_page(watch(task_of(Stream("s", ["Ada", "b", "c"], [question])), ["fifo"], progress=False))
    for words, found in [('"maya\'s song"', 1), ("mayas", 1), ("'ada'", 1), ("maya's tune", 0)]:
        tab.get_by_label("Search").fill(words)
        expect(tab.locator("#count")).to_have_text(f"{found} of 1 questions")


def test_a_sample_is_called_one(open_page):
    tab = open_page(watch(TASK, ["fifo"], limit=1, progress=False))
    expect(tab.locator("#count")).to_have_text("1 of 1 questions, a sample of the stream's 2")


def test_a_video_has_frames_times_and_options(open_page):
    replay = watch("StreamingQA-TVQA-v0", ["fifo"], split="sample", progress=False)
    tab = open_page(replay)
    tab.locator("#step").fill("30")
    expect(tab.locator("#stream .incoming .seconds")).to_have_text("10.0 s")
    expect(tab.locator("#options li")).to_contain_text(list(replay.questions[0].text.options))
    expect(tab.locator(".slots img").last).to_have_js_property("naturalWidth", 128)
    expect(tab.locator("#clock")).to_have_text("item 30 of 240, 10.0 s of 80.0 s")
    expect(tab.locator(".axis span")).to_have_text(["0 s", "20 s", "40 s", "60 s"])
    silent = next(at for at, subtitle in enumerate(replay.items) if not subtitle)
    tab.locator("#step").fill(str(silent + replay.tracks[0].size))
    expect(tab.locator(".going .fate, .going .text")).to_have_text(["✗ evicted", ""])
    tab.locator(".decisions img").click()
    assert tab.locator("dialog img").bounding_box()["width"] > 500
    tab.keyboard.press("Escape")
    expect(tab.locator("dialog")).to_be_hidden()


def test_the_theme_follows_the_system_and_a_switch_outlasts_a_reload(open_page, toy):
    tab = open_page(toy, color_scheme="dark")
    expect(tab.locator("#overview")).to_have_css("background-color", "rgb(26, 32, 48)")
    tab.locator("#theme").click()
    expect(tab.locator("#overview")).to_have_css("background-color", "rgb(255, 255, 255)")
    tab.reload()
    expect(tab.locator("#overview")).to_have_css("background-color", "rgb(255, 255, 255)")


@pytest.mark.parametrize("in_notebook", [False, True])
def test_markup_and_escapes_show_as_text(open_page, in_notebook):
    task = task_of(Stream(NASTY, [NASTY] * 3, [Question("q", NASTY, [NASTY], category=NASTY)]))
    replay, shown = watch(task, {NASTY: "fifo"}, progress=False), NASTY.replace("\x1b", "\\x1b")
    tab = open_page(replay._repr_html_() if in_notebook else replay)
    page = tab.frame_locator("iframe") if in_notebook else tab
    page.get_by_text("Asked at the end").click()
    expect(page.locator(".slots .text, .answer")).to_have_text([shown] * 4)
    page.locator("#evidence td button").first.click()
    expect(page.locator("#note .text")).to_have_text([shown] * 2)
    page.locator("#theme").click()
    expect(page.locator("h1")).to_contain_text(shown)
    assert page.locator("img").count() + tab.locator("img").count() == 0
