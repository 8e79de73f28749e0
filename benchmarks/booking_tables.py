"""The published tables of the bookings."""

from cells import caption, difference, markdown, training_time
from reports import Row, load, rule_title

from emr_agents.evaluation.table import estimate

BEST_RULE = "settled"
_TITLES = {
    "a3c-transformer": "**EMR-Transformer, A3C**",
    "a3c-salience": "Salience, A3C",
    "a3c-independent": "EMR-Independent, A3C",
    "a3c-bigru": "EMR-biGRU, A3C",
    "ppo-transformer": "EMR-Transformer, SB3's PPO",
    "imitation-transformer": "EMR-Transformer, imitation",
}


def _rows(name: str) -> dict[str, Row]:
    return {row["policy"]: row for row in load(name)["results"]}


def _name(row: Row) -> str:
    name = _TITLES.get(row["policy"], rule_title(row["policy"]))
    return (f"`{name}`" if name.islower() else name) + (" †" if row["labels"] else "")


def _training(row: Row) -> str:
    return f"{max(run['steps'] for run in row['training']) / 1e6:.2g}M, {training_time(row)}" if row["training"] else ""


def bookings_headline() -> str:
    kept, read = _rows("bookings-evidence"), _rows("bookings")
    shown = "fifo", "lifo", "uniform", "specifics", BEST_RULE, "a3c-salience", "a3c-transformer", "all", "hindsight"
    body = [[_name(kept[n]), f"{kept[n]['metrics']['evidence']:.1f}", f"{read[n]['metrics']['f1']:.1f}"] for n in shown]
    return markdown(["Bookings, in 200 words of about 1,000", "Evidence kept", "F1"], body)


def bookings_evidence() -> str:
    rows = _rows("bookings-evidence").values()
    categories = next(iter(rows))["categories"]
    header = [
        "Policy",
        "Evidence",
        f"over `{BEST_RULE}`",
        *(f"{n} ({each['questions']:,})" for n, each in categories.items()),
    ]
    body = [
        [
            _name(row),
            estimate(row, "evidence"),
            difference(row, BEST_RULE, "evidence"),
            *(estimate(each, "evidence") for each in row["categories"].values()),
            _training(row),
        ]
        for row in rows
    ]
    return caption(load("bookings-evidence")) + markdown([*header, "Decisions, time"], body)


def bookings_f1() -> str:
    rows = [row for name, row in _rows("bookings").items() if name not in ("before", "after")]
    body = [
        [_name(row), estimate(row, "f1"), difference(row, BEST_RULE, "f1"), difference(row, "specifics", "f1")]
        for row in rows
    ]
    return caption(load("bookings")) + markdown(["Policy", "F1", f"over `{BEST_RULE}`", "over `specifics`"], body)


def bookings_comparing() -> str:
    leads = (
        difference(_rows(name)["a3c-transformer"], "a3c-salience", metric)
        for name, metric in {"bookings-evidence": "evidence", "bookings": "f1"}.items()
    )
    return markdown(["", "Evidence", "F1"], [["EMR-Transformer over Salience", *leads]])


def bookings_reader() -> str:
    before, after = (_rows("bookings")[name] for name in ("before", "after"))
    body = [
        [name, *(cell(metric) for metric in ("f1", "evidence"))]
        for name, cell in {
            "Seed 0, from evidence": lambda metric: estimate(before, metric),
            "Then from the reader's F1": lambda metric: estimate(after, metric),
            "The change": lambda metric: difference(after, "before", metric),
        }.items()
    ]
    return markdown(["", "F1", "Evidence"], body)


TABLES = {
    each.__name__: each
    for each in (bookings_headline, bookings_evidence, bookings_f1, bookings_comparing, bookings_reader)
}
