"""Points from a CSV or .npy file, one a row, perhaps with a column of labels."""

import os
import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regions._base.arrays import Floats, real_array
from regions._base.errors import InputError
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
    """AffineSums of ``dim`` numbers. One more column holds labels: ``label_column`` (a heading, or an index from
    0), else the one with a heading such as "label" or with text, else the last. Without ``dim``, all are numbers.
    """
    file = Path(path)
    try:
        if file.suffix.lower() == ".npy":
            return _array_table(file, dim, label_column)
        if file.stat().st_size > _MAX_BYTES:
            raise InputError(f"a text table may have at most {_MAX_BYTES >> 20} MB; save it as .npy")
        return _text_table(file.read_text(encoding="utf-8-sig"), dim, label_column)
    except UnicodeDecodeError:
        raise InputError(f"cannot read {file}: it is not UTF-8 text; save it as CSV UTF-8 or .npy") from None
    except (OSError, InputError) as error:
        raise InputError(f"cannot read {file}: {getattr(error, 'strerror', None) or error}") from None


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
    label = _label_index(rows.shape[1], dim, label_column, [], [])
    if label is None:
        return Table(rows, None, None)
    return Table(np.delete(rows, label, axis=1), rows[:, label], None)


def _text_table(text: str, dim: int | None, label_column: str | None) -> Table:
    header, body = _split_header(read_lines(text, ";\t,| "))
    columns = list(zip(*(row.cells for row in body), strict=True))
    lines = [row.number for row in body]
    if header and header[0] in ("", "Unnamed: 0"):  # the row index that pandas and R write
        header, columns = header[1:], columns[1:]
    label, inputs = _roles(header or [], columns, dim, label_column)
    _refuse_mixed_decimal_marks([columns[index] for index in inputs], lines)
    points = np.column_stack([_numbers(columns[index], lines) for index in inputs])
    names = tuple(header[index] for index in inputs) if header else None
    if label is None:
        return Table(points, None, names)
    numeric = all(map(is_number, columns[label]))
    return Table(points, _numbers(columns[label], lines) if numeric else np.array(columns[label]), names)


def _roles(
    names: list[str], columns: list[tuple[str, ...]], dim: int | None, chosen: str | None
) -> tuple[int | None, list[int]]:
    """The column of labels, and those of the inputs. Headings such as x0, x1 pick the inputs and their order."""
    everything = range(len(columns))
    headed = [index for index, name in enumerate(names) if name.lower() in _LABEL_NAMES]
    likely = headed + [index for index in everything if not any(map(is_number, columns[index]))]
    numbered = sorted(
        (int(m[1]), index) for index, name in enumerate(names) if (m := _INPUT_NAME.fullmatch(name))
    )
    if len(numbered) == dim:
        inputs = [index for _, index in numbered]
        others = [index for index in everything if index not in inputs]
        likely = [index for index in likely if index in others] + (others if len(others) == 1 else [])
        return next(iter(likely), None) if chosen is None else _column(chosen, names, len(columns)), inputs
    label = _label_index(len(columns), dim, chosen, names, likely)
    return label, [index for index in everything if index != label]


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


def _label_index(
    width: int, dim: int | None, chosen: str | None, names: list[str], likely: list[int]
) -> int | None:
    if chosen is None and dim in (None, width):
        return None
    if dim is not None and width != dim + 1:
        raise InputError(
            f"it has {width} columns, but needs {dim} for the inputs, and one more for any labels"
        )
    return next(iter(likely), width - 1) if chosen is None else _column(chosen, names, width)


def _column(chosen: str, names: list[str], width: int) -> int:
    if chosen in names:
        return names.index(chosen)
    if chosen.isdecimal() and int(chosen) < width:
        return int(chosen)
    raise InputError(f"it has no column {chosen!r}; give a heading, or an index from 0 to {width - 1}")


def _refuse_mixed_decimal_marks(columns: list[tuple[str, ...]], lines: list[int]) -> None:
    numbers = [pair for cells in columns for pair in zip(lines, cells, strict=True)]
    comma, point = (
        next((pair for pair in numbers if m in pair[1] and is_number(pair[1])), None) for m in ",."
    )
    if comma and point:
        raise InputError(
            f"line {comma[0]} has {comma[1]} but line {point[0]} has {point[1]}, so the decimal mark is "
            "unclear; use one mark throughout, and no thousands separators"
        )


def _numbers(cells: tuple[str, ...], lines: list[int]) -> Floats:
    for line, cell in zip(lines, cells, strict=True):
        if not is_number(cell):
            raise InputError(f"line {line} has {repr(cell[:40]) if cell else 'a gap'} where a number belongs")
    return real_array([*map(to_number, cells)], "its numbers")
