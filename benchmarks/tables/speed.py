"""The tables of timings."""

from functools import partial

from timing import cells

from emr_agents.evaluation.table import markdown
from tables.cells import load


def _timings(name: str) -> str:
    result = load(name)
    return f"On {result['hardware']}.\n\n" + markdown(
        ["What", "Measured", "Against", "Ratio"], map(cells, result["rows"])
    )


steps, training, gpu, words = (partial(_timings, name) for name in ("speed", "training", "gpu", "words"))
