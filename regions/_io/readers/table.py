"""Points from a CSV or .npy file, one a row, perhaps with a column of labels."""

import os
import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regions._base import Floats, InputError, read_text, reading, real_array
from regions._io.csv import Line, is_number, read_lines, to_number

_LABEL_NAMES = {"label", "labels", "class", "target", "category"}
_INPUT_NAME = re.compile(r"[xX]_?(\d{1,9})")
_UNIT = re.compile(r"[\[(].*[\])]|(?![xXyY]_?\d*$)(?!(?i:label|class)$)\S{0,6}")
_MAX_BYTES = 1 << 28


class Table(NamedTuple):
    """``labels`` are numbers or text. ``names`` are the headings of the columns of ``points``."""

    points: Floats
    labels: NDArray[Any] | None
    names: tuple[str, ...] | None


def read_table(
    path: str | os.PathLike[str], dim: int | None = None, label_column: str | None = None
) -> Table:
    """Rows of ``dim`` numbers. One more column holds labels: ``label_column`` (a heading, or an index from
    0), else the one with a heading such as "label" or with text, else the last. Without ``dim``, all are numbers.
    """
    text = None if Path(path).suffix.lower() == ".npy" else read_text(path, _MAX_BYTES)
    with reading(path):
        return (
            _array_table(Path(path), dim, label_column)
            if text is None
            else _text_table(text, dim, label_column)
        )


def _array_table(file: Path, dim: int | None, label_column: str | None) -> Table:
    try:
        stored = np.lib.format.open_memmap(file, mode="r")
    except ValueError as error:
        raise InputError(f"it is not a whole .npy array of numbers ({error})") from None
    if stored.size == 0:
        raise InputError("it has no rows of numbers")
    values = real_array(stored, "its contents")
    one_input = values.size == dim or (values.ndim <= 1 and dim != 1)
    rows = values.reshape(1 if one_input else len(values), -1)
    label, inputs = _roles([], [False] * rows.shape[1], dim, label_column)
    return Table(rows[:, inputs], None if label is None else rows[:, label], None)


def _text_table(text: str, dim: int | None, label_column: str | None) -> Table:
    header, body = _split_header(read_lines(text, ";\t,| "))
    columns = list(zip(*(row.cells for row in body), strict=True))
    lines = [row.number for row in body]
    if header and header[0] in ("", "Unnamed: 0"):  # the row index that pandas and R write
        header, columns = header[1:], columns[1:]
    label, inputs = _roles(
        header or [], [not any(map(is_number, cells)) for cells in columns], dim, label_column
    )
    labels = None if label is None else np.array(columns[label])
    if label is not None and all(map(is_number, columns[label])):
        labels = _numbers([columns[label]], lines)[:, 0]
    names = tuple(header[index] for index in inputs) if header else None
    return Table(_numbers([columns[index] for index in inputs], lines), labels, names)


def _roles(
    names: list[str], is_text: list[bool], dim: int | None, chosen: str | None
) -> tuple[int | None, list[int]]:
    """The column of labels, and those of the inputs. Headings such as x0, x1 pick the inputs and their order."""
    every = range(width := len(is_text))
    numbered = sorted((int(m[1]), k) for k, name in enumerate(names) if (m := _INPUT_NAME.fullmatch(name)))
    inputs = [k for _, k in numbered] if len(numbered) == dim else []
    if not inputs and chosen is None and dim in (None, width):
        return None, [*every]
    if not inputs and dim not in (None, width - 1):
        raise InputError(
            f"it has {width} columns, but needs {dim} for the inputs, and one more for any labels"
        )
    others = [k for k in every if k not in inputs]
    likely = [k for k in others if names and names[k].lower() in _LABEL_NAMES] + [
        k for k in others if is_text[k]
    ]
    label = next(iter(likely), others[-1] if not inputs or len(others) == 1 else None)
    if chosen is not None:
        label = names.index(chosen) if chosen in names else int(chosen) if chosen.isdecimal() else width
        if label >= width:
            raise InputError(
                f"it has no column {chosen!r}; give a heading, or an index from 0 to {width - 1}"
            )
    return label, inputs or [k for k in every if k != label]


def _split_header(rows: list[Line]) -> tuple[list[str] | None, list[Line]]:
    """The headings and the rows below them. Titles above the headings, and units under them, are dropped."""
    numeric = [index for index, row in enumerate(rows) if any(map(is_number, row.cells))]
    if not numeric:
        raise InputError("it has no rows of numbers")
    width = Counter(len(rows[index].cells) for index in reversed(numeric)).most_common(1)[0][0]
    start = next(
        index for index in numeric if len(rows[index].cells) == width or is_number(rows[index].cells[0])
    )
    if _counts_columns(rows[start].cells, rows[start + 1 :]):
        start += 1
    for line, cells in rows[start:]:
        if len(cells) != width:
            raise InputError(f"line {line} has {len(cells)} values, but other lines have {width}")
    full = [row for row in rows[:start] if len(row.cells) == width]
    has_units = (
        len(full) > 1 and full[-1].number == full[-2].number + 1 and all(map(_UNIT.fullmatch, full[-1].cells))
    )
    return full[-1 - has_units].cells if full else None, rows[start:]


def _counts_columns(cells: list[str], below: list[Line]) -> bool:
    """Whether this is the header 0, 1, 2... that pandas gives to an array, and not a point."""
    numbers = [cell for cell in cells if is_number(cell)]
    if not below or numbers != [str(index) for index in range(len(numbers))]:
        return False
    return not cells[0] or (len(below) > 3 and not any(row.cells[0].lstrip("-").isdigit() for row in below))


def _numbers(columns: list[tuple[str, ...]], lines: list[int]) -> Floats:
    cells = [pair for column in columns for pair in zip(lines, column, strict=True)]
    for line, cell in cells:
        if not is_number(cell):
            raise InputError(f"line {line} has {repr(cell[:40]) if cell else 'a gap'} where a number belongs")
    marks = [next((f"line {line} has {cell}" for line, cell in cells if mark in cell), "") for mark in ",."]
    if all(marks):
        advice = "use one mark throughout, and no thousands separators"
        raise InputError(f"{' but '.join(marks)}, so the decimal mark is unclear; {advice}")
    return real_array([to_number(cell) for _, cell in cells], "its numbers").reshape(len(columns), -1).T
