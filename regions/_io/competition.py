"""The files of VNN-COMP: lists of instances, and results."""

import math
import os
from pathlib import Path
from typing import NamedTuple

from regions._base import Floats, InputError, read_text, reading
from regions._io.csv import Line, is_number, read_lines, to_number
from regions._model.properties.text import MAX_BYTES

WORDS = {"holds": "unsat", "violated": "sat", "unknown": "timeout"}


class Instance(NamedTuple):
    """The files are named as in the list, relative to ``folder``. ``expected`` is a fourth column, or empty."""

    folder: Path
    model: str
    property: str
    timeout: float
    expected: str

    def path(self, name: str) -> Path:
        """The competition lists its files by their plain names, and ships them gzipped."""
        plain, packed = self.folder / name, self.folder / f"{name}.gz"
        return packed if not os.path.exists(plain) and os.path.exists(packed) else plain


def read_instances(path: str | Path) -> list[Instance]:
    """Rows of network, property and timeout in seconds, under an optional header."""
    text = read_text(path, MAX_BYTES)
    with reading(path):
        rows = read_lines(text, ";\t,", _is_instance)
    # A title, headings or units.
    while rows and not (_is_instance(rows[0]) or any("." in cell.strip(".") for cell in rows[0].cells[:2])):
        del rows[0]
    if not rows:
        raise InputError(
            f"{path} lists no instances; each needs a network, a property and a timeout, in that order"
        )
    instances = [_instance(Path(path), line, row) for line, row in rows]
    if {",", "."} <= {*"".join(row.cells[2] for row in rows)}:
        raise InputError(f"{path} has timeouts with a comma and with a point, so the decimal mark is unclear")
    return instances


def _is_instance(row: Line) -> bool:
    return all(row.cells[:2]) and [*map(is_number, row.cells[:3])] == [False, False, True]


def _instance(path: Path, line: int, row: list[str]) -> Instance:
    try:
        timeout = to_number(row[2])
    except (IndexError, ValueError):
        timeout = math.nan
    if not (timeout >= 0 and row[0] and row[1]):
        raise InputError(
            f"{path}, line {line}: expected a network, a property and a timeout in seconds, "
            f"but found {','.join(row)[:100]!r}"
        )
    return Instance(path.parent, row[0], row[1], timeout, "".join(row[3:4]))


def assignment(inputs: Floats, outputs: Floats) -> str:
    """What follows ``sat`` in a result file."""
    pairs = [
        f"({letter}_{index} {value!r})"
        for letter, values in (("X", inputs), ("Y", outputs))
        for index, value in enumerate(values.tolist())
    ]
    return "(" + "\n ".join(pairs) + ")\n"
