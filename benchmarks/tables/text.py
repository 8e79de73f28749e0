"""The tables of articles, tales and long chats."""

from functools import partial

from common import RESULTS, SETS

from emr_agents.evaluation.table import difference, estimate, markdown, reference
from tables.cells import Row, caption, load, mean, name_of, quoted, rows_of, training_time

_COMPARED = ("questions", "fingerprint", "solver", "precision", "budget", "cost")


def _setting(report: Row) -> list[object]:
    facts = report["data"] | report["arguments"] | {"questions": report["results"][0]["questions"]}
    return [facts.get(name) for name in _COMPARED]


def _joined(names: list[str]) -> list[Row]:
    """The rows of several results, best first. Of two with one name, the earlier result's stays."""
    rows: dict[str, Row] = {}
    for name in names:
        if _setting(load(name)) != _setting(load(names[0])):
            raise SystemExit(f"{name}.json has other questions or settings than {names[0]}.json. See docs/text.md.")
        rows = rows_of(name) | rows
    return sorted(rows.values(), key=lambda row: -row["metrics"]["f1"])


def _rounded(speed: float) -> str:
    return f"{float(f'{speed:.2g}'):,.0f}"


def _board(set: str) -> str:
    """Every file in the data set's folder. A lead is paired, so a file must have `pretrained` beside its own rows."""
    files = sorted((RESULTS / "leaderboard" / set).glob("*.json"), key=lambda path: path.stem != "emr-gym")
    names, speeds = [f"leaderboard/{set}/{path.stem}" for path in files], load("leaderboard/speed")["rows"][set]
    body = [
        [
            name_of(row),
            estimate(row, "f1"),
            difference(row, "pretrained", "f1"),
            estimate(row, "evidence"),
            mean(row, "retrieved"),
            _rounded(speeds[row["policy"]]) if row["policy"] in speeds else "",
        ]
        for row in _joined(names)
    ]
    header = ["Policy", "F1", "Against `pretrained`", "Evidence", "Retrieved", "Words a second"]
    return caption(names[0]) + markdown(header, body)


locomo, triviaqa, squad, fairytaleqa = (partial(_board, set) for set in SETS)


def budgets() -> str:
    """`pretrained`'s paired lead in evidence over the best rule, at each budget."""
    body = []
    for set, name in SETS.items():
        rows = load(f"budget-{set}-evidence")["results"]
        ours = [row for row in rows if row["policy"] == "pretrained"]
        rivals = [reference(rows, row["memory_size"], "evidence", row["budget"]) for row in ours]
        leads = zip(ours, rivals, strict=True)
        body.append([name, *(f"{difference(row, rival, 'evidence')} on {quoted(rival)}" for row, rival in leads)])
    return markdown(["Lead in evidence", *(f"{row['budget']:,} words" for row in ours)], body)


def linked() -> str:
    body = []
    for name in ("slots-val", "slots-dev", "budget-val", "budget-dev", "locomo"):
        report, rows = load(f"words/{name}"), rows_of(f"words/{name}")
        lead = difference(rows["linked"], "pretrained", "evidence")
        body.append([f"`{report['env']}`, `{report['data']['split']}`", estimate(rows["linked"], "evidence"), lead])
    return markdown(["Id and split", "`linked`'s evidence †", "Against `pretrained`"], body)


def in_slots() -> str:
    columns = [rows_of(f"{set}-evidence") for set in ("squad", "locomo")]
    body = [[name_of(row), *(estimate(rows[name], "evidence") for rows in columns)] for name, row in columns[0].items()]
    return markdown(["Evidence", "SQuAD, `dev`", "LoCoMo, `test`"], body)


def triviaqa_in_slots() -> str:
    titles = {"loss": "EMR-Transformer, paid by the reader alone"}
    body = [
        [name_of(row, titles), estimate(row, "f1"), difference(row, "lifo", "f1"), estimate(row, "evidence")]
        for row in _joined(["triviaqa", "solver/triviaqa"])
    ]
    return caption("triviaqa") + markdown(["Policy", "F1", "Over LIFO", "Evidence"], body)


def start() -> str:
    titles = {"delta": "A3C with `delta`, the default", "sparse": "A3C with `sparse`"}
    body = [
        [name_of(row, titles), estimate(row, "evidence"), difference(row, "novelty", "evidence"), training_time(row)]
        for row in rows_of("start").values()
    ]
    return caption("start") + markdown(["Policy", "Evidence", "Over `novelty`", "Training"], body)
