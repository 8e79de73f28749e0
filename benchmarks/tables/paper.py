"""What `emr reproduce` wrote."""

from functools import partial

from common import RESULTS

from emr_agents.reproducing import TABLES


def _written(name: str) -> str:
    """Its pictures lie with the others."""
    return (RESULTS / "paper" / name / TABLES).read_text("utf-8").replace("](", "](pictures/").strip()


babi, triviaqa, tvqa, memory_networks = (
    partial(_written, name) for name in ("babi", "triviaqa", "tvqa", "memory-networks")
)
