"""Writes every table in the README and the docs, and draws the plots, from the files in `results/`.

A table stands between `<!-- table: MODULE.NAME -->` and `<!-- end -->`, and comes from that function in `tables/`.
"""

import argparse
import pkgutil
import re
from pathlib import Path

from common import RESULTS
from tables import plots

from emr_gym.files.storage import write_atomically

_TABLE = re.compile(r"(<!-- table: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def filled(match: re.Match[str]) -> str:
    return f"{match[1]}{pkgutil.resolve_name(f'tables.{match[2]}')()}\n{match[3]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", type=Path, default=Path(__file__).parents[1], help="holds the pages")
    root = parser.parse_args().root
    for page in [root / "README.md", *root.glob("docs/*.md")]:
        write_atomically(page, _TABLE.sub(filled, page.read_text("utf-8")).encode())
    plots.draw_all(pictures := root / "docs" / "pictures")
    for picture in RESULTS.glob("paper/*/*.png"):
        write_atomically(pictures / picture.name, picture.read_bytes())


if __name__ == "__main__":
    main()
