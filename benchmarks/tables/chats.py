"""The tables of the chat memory."""

from emr_agents.evaluation.table import markdown
from tables.cells import load, with_interval


def facts() -> str:
    report = load("chat")
    body = [
        [
            f"{int(budget):,}",
            name,
            with_interval(row["facts"]),
            with_interval(row["lead"], "+"),
            *(with_interval(row[what]) for what in ("corrected", "stale")),
            f"{row['cached']['mean']:.0f}",
            f"{row['add_ms']['mean']:.2f}",
        ]
        for budget, rows in report["rows"].items()
        for name, row in rows.items()
    ]
    sizes = "{chats} chats with {turns:,} messages, {facts:,} facts and {corrections} corrections".format(**report)
    header = ["Budget", "Memory", "Facts", "Over `user-only`", "Correction held", "Only the old", "Cache hits"]
    return f"Split `{report['split']}`: {sizes}. On {report['hardware']}.\n\n" + markdown([*header, "`add`, ms"], body)


def tools() -> str:
    held_out, dev = load("chat-tools"), load("chat-tools-dev")
    body = [
        [
            budget,
            name,
            with_interval(row["held"]),
            with_interval(row["lead"], "+"),
            with_interval(dev["rows"][budget][name]["held"]),
        ]
        for budget, rows in held_out["rows"].items()
        for name, row in rows.items()
    ]
    sizes = "{runs} runs of {tasks} tasks, with {values} values"
    header = ["Words", "Memory", "Held, on `test`", "Over the newest", "Held, on `dev`"]
    return f"`test` has {sizes.format(**held_out)}. `dev` has {sizes.format(**dev)}.\n\n" + markdown(header, body)


def speed() -> str:
    report = load("chat-speed")
    body = [
        [name, *(f"{row[what]:,.1f}" for what in ("median", "mean", "most", "first"))]
        for name, row in report["rows"].items()
    ]
    setting = "{messages:,} messages, in {budget:,} words. On {hardware}.".format(**report)
    table = markdown(["A call, in ms", "Median", "Mean", "Longest", "The first"], body)
    large = markdown(["A large input", "ms"], ([name, f"{each:,}"] for name, each in report["large"].items()))
    return f"{setting}\n\n{table}\n\n{large}"


def locomo() -> str:
    body = [
        [name, *(with_interval(row[what]) for what in ("evidence", "f1")), with_interval(row["lead"], "+")]
        for name, row in load("chat-locomo")["rows"].items()
    ]
    return markdown(["Policy and items", "Evidence", "F1", "`pretrained`'s lead in F1"], body)
