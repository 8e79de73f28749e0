"""CSV files, as spreadsheets save them."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from emr_gym.errors import DataError
from emr_gym.files.storage import read_text

Row = dict[str, str]


def read_table(path: Path, *columns: str) -> list[tuple[str, Row]]:
    """Each row below the header, after the words that say where it is. Names are in lower case, and cells stripped.

    The header is the first row that has all the `columns`, between commas, semicolons or tabs.
    """
    text = read_text(path)
    lines = text.split("\n")
    for at, line in enumerate(lines):
        for delimiter in ",;\t":
            names = [name.strip().strip('"').strip().lower() for name in line.split(delimiter)]
            if set(columns) <= set(names):
                if twice := [name for name in columns if names.count(name) > 1]:
                    raise DataError(f"{path} has two columns named {twice[0]}. Remove one.")
                if rows := list(_rows(path, "\n".join(lines[at + 1 :]), delimiter, names, at + 2)):
                    return rows
                raise DataError(f"{path} has no rows below its header. Restore it from the data set.")
    cause = f"has no header with the columns {', '.join(columns)}" if text.strip() else "is empty"
    raise DataError(f"{path} {cause}. Restore it from the data set, or name its columns so.")


def _rows(path: Path, text: str, delimiter: str, names: list[str], first: int) -> Iterator[tuple[str, Row]]:
    reader, line = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True), first
    try:
        for cells in ([cell.strip() for cell in row] for row in reader):
            where, line = f"{path}, line {line}", first + reader.line_num
            if any(cells[len(names) :]):
                raise DataError(f"{where} has more cells than the header. Quote any text that holds {delimiter!r}.")
            if any(cells) and [cell.lower() for cell in cells] != names:  # Files that were joined repeat the header.
                yield where, dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
    except csv.Error as error:
        raise DataError(f"{path}, line {line} is cut off or is not CSV ({error}). Check its quotes.") from None
