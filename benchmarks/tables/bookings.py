"""The tables of the dialogues."""

from statistics import fmean

from emr_agents.evaluation.table import difference, estimate, markdown
from tables.cells import Row, caption, load, mean, name_of, rows_of

_TITLES = {
    "sgd": "`linked`, trained on SGD",
    "star": "`linked`, trained on STAR",
    "transformer": "EMR-Transformer on hand-made features",
    "shared_words": "No shared words",
    "threads": "No threads",
    "alone": "Each item alone",
}
_SETTINGS = {
    "8-200": "8, 200",
    "8-mixed": "8, 200, mixed",
    "16-200": "16, 200",
    "16-400": "16, 400",
    "32-800": "32, 800",
    "star": "STAR: 8, 200",
}
_UNLIKE = {"rough-sgd": "SGD, roughened", "rough-star": "STAR, roughened", "persona": "Persona chats"}


def _best_rule(rows: dict[str, Row]) -> str:
    return max((name for name, row in rows.items() if row["rule"]), key=lambda name: rows[name]["metrics"]["f1"])


def _labelled_and_paid(set: str) -> tuple[dict[str, Row], dict[str, Row]]:
    """The rows that learned from evidence, and those that the reader paid. Both files have the same questions."""
    assert load(f"words/f1-{set}")["data"] == load(f"solver/{set}")["data"]
    return rows_of(f"words/f1-{set}"), rows_of(f"solver/{set}")


def headline() -> str:
    body = []
    for set in ("sgd", "star"):
        labelled, paid = _labelled_and_paid(set)
        rule = _best_rule(labelled)
        rules = [mean(labelled[name], "f1") for name in ("fifo", "lifo", "uniform", rule)]
        learned = mean(paid["loss"], "f1"), difference(paid["loss"], rule, "f1"), mean(labelled[set], "f1")
        body.append([set.upper(), *rules, *learned])
    header = ["F1", "FIFO", "LIFO", "Uniform", "Best rule", "Learned", "Its lead", "Learned from evidence labels"]
    return markdown(header, body)


def _answers(row: Row) -> str:
    return f"{round(fmean(run['answers'] for run in row['training']), -2):,.0f}"


def _scores(row: Row, rule: str) -> list[str]:
    return [mean(row), estimate(row, "f1"), difference(row, rule, "f1")]


def f1() -> str:
    tables = []
    for set in ("sgd", "star"):
        labelled, paid = _labelled_and_paid(set)
        rule = _best_rule(labelled)
        body = [[name_of(row, {set: "`linked`, paid by evidence"}), *_scores(row, rule)] for row in labelled.values()]
        body.insert(list(labelled).index(set), ["**`linked`, paid by the reader**", *_scores(paid["loss"], rule)])
        tables.append(caption(f"solver/{set}") + markdown(["Policy", "Evidence", "F1", f"Over `{rule}`"], body))
    return "\n\n".join(tables)


def rewards() -> str:
    body = [
        [f"`{name.removesuffix('-short')}`", _answers(row), *_scores(row, "settled")]
        for name, row in rows_of("solver/rewards").items()
        if row["training"]
    ]
    return markdown(["Reward", "Answers", "Evidence", "F1", "Over `settled`"], body)


def _side_by_side(titles: dict[str, str]) -> str:
    columns = [rows_of(f"words/{name}") for name in titles]
    body = [
        [name_of(row, _TITLES), *(estimate(rows[name], "evidence") for rows in columns)]
        for name, row in columns[0].items()
    ]
    return markdown(["Evidence", *titles.values()], body)


def settings() -> str:
    return _side_by_side(_SETTINGS)


def unlike() -> str:
    return _side_by_side(_UNLIKE)


def ablations() -> str:
    body = [
        [name_of(row, _TITLES), estimate(row, "evidence"), difference(row, "sgd", "evidence")]
        for name, row in rows_of("words/ablations").items()
        if name not in ("settled", "sgd")
    ]
    return markdown(["Network", "Evidence", "Against the whole network"], body)
