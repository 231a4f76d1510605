"""CSV files as people save them: with any delimiter, titles, comments, headings and units."""

import csv
import io
import re
from collections.abc import Callable
from typing import NamedTuple

from regions._base import InputError

_NUMBER = re.compile(r"[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+\u2212]?[1-9]\d{0,2},\d{3}")
_SAMPLE_CHARACTERS = 1 << 20


class Line(NamedTuple):
    number: int
    cells: list[str]


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def to_number(cell: str) -> float:
    return float(cell.replace(",", ".").replace("\u2212", "-"))


def read_lines(text: str, delimiters: str, fits: Callable[[Line], bool] = lambda line: True) -> list[Line]:
    """The lines that have content, without their empty last cells. Only a first comment is kept, less its #.

    A delimiter is preferred if it gives some line that ``fits``.
    """
    samples = {mark: _split(text[:_SAMPLE_CHARACTERS], mark) for mark in delimiters}
    delimiter = max(samples, key=lambda mark: (any(map(fits, samples[mark])), _merit(samples[mark])))
    lines = _split(text, delimiter)
    comments = {line.number for line in lines if line.cells[0].partition(" ")[0] == "#"}  # unlike #N/A
    if lines and lines[0].number in comments and not any(map(is_number, lines[0].cells)):
        number, (first, *rest) = lines[0]  # numpy.savetxt writes headings as a comment
        lines[0] = Line(number, [*filter(None, [first.lstrip("# ")]), *rest] or ["#"])
        comments.remove(number)
    lines = [line for line in lines if line.number not in comments]
    if delimiter != ";":  # which is the sign of decimal commas
        _refuse_thousands(lines)
    return lines


def _refuse_thousands(lines: list[Line]) -> None:
    commas = [(number, cell) for number, cells in lines for cell in cells if "," in cell and is_number(cell)]
    if commas and all(_THOUSANDS.fullmatch(cell) for _, cell in commas):
        raise InputError(
            f"line {commas[0][0]} has {commas[0][1]}, whose comma may mark decimals or thousands; "
            "use decimal points, and no thousands separators"
        )


def _split(text: str, delimiter: str) -> list[Line]:
    reader, lines = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), []
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if width := max((place for place, cell in enumerate(cells, start=1) if cell), default=0):
                lines.append(Line(reader.line_num, cells[:width]))
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}") from None
    return lines


def _merit(lines: list[Line]) -> tuple[bool, int, int]:
    """The right delimiter leaves the fewest cells with digits that are not numbers, and the most numbers."""
    cells = [cell for line in lines for cell in line.cells]
    numbers = sum(map(is_number, cells))
    return numbers > 0, numbers - sum(any(map(str.isdigit, cell)) for cell in cells), numbers
