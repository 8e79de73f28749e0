"""The tables of the simulated worlds."""

from emr_agents.evaluation.table import difference, estimate, markdown
from tables.cells import caption, load, name_of, rows_of, with_interval

_WORLDS = {"babi": "bAbI", "noisy": "Noisy, generated", "simworld": "SimWorld, generated"}


def accuracy() -> str:
    columns = list(map(rows_of, _WORLDS))
    body = [[name_of(row), *(estimate(rows[name], "accuracy") for rows in columns)] for name, row in columns[0].items()]
    floor = ["No memory", *(estimate(load(name)["floor"], "accuracy") for name in _WORLDS)]
    return markdown(["Accuracy", *_WORLDS.values()], [*body, floor])


def babi_tasks() -> str:
    body = [[row["task"], *map(with_interval, row["accuracy"].values())] for row in load("babi-tasks")["rows"]]
    return markdown(["Task", "Whole story", "FIFO", "Learned †", "`hindsight` †"], body)


def algorithms() -> str:
    body = [
        [name_of(row), estimate(row, "accuracy"), difference(row, "fifo", "accuracy")]
        for row in rows_of("algorithms").values()
        if row["training"]
    ]
    return caption("algorithms") + markdown(["`--algo`", "Accuracy", "Over FIFO"], body)
