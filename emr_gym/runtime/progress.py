"""Progress bars, on standard error."""

import sys

from tqdm import tqdm


def progress_bar(total: int, label: str, unit: str, show: bool = True, done: int = 0, leave: bool = False) -> tqdm:
    """In a log file it is redrawn only now and then."""
    terminal = sys.stderr.isatty()
    return tqdm(
        total=total,
        initial=done,
        desc=label,
        unit=unit,
        unit_scale=total >= 10_000,
        disable=not show,
        leave=leave,
        mininterval=0.2 if terminal else 10.0,
        maxinterval=60.0,
        delay=0.0 if terminal or leave else 1.0,
    )
