"""CSV files as people save them: with any delimiter, titles, comments, headings and units."""

import csv
import io
import re
from typing import NamedTuple

from regions._base import InputError

_NUMBER = re.compile(r"[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_SAMPLE_CHARACTERS = 1 << 20


class Line(NamedTuple):
    number: int
    cells: list[str]


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def to_number(cell: str) -> float:
    return float(cell.replace(",", ".").replace("\u2212", "-"))


def read_lines(text: str, delimiters: str) -> list[Line]:
    """The lines that have content, without their empty last cells. Only a first comment is kept, less its #."""
    delimiter = max(delimiters, key=lambda mark: _merit(_split(text[:_SAMPLE_CHARACTERS], mark)))
    lines = _split(text, delimiter)
    comments = {line.number for line in lines if line.cells[0].partition(" ")[0] == "#"}  # unlike #N/A
    if lines and lines[0].number in comments and not any(map(is_number, lines[0].cells)):
        number, (first, *rest) = lines[0]  # numpy.savetxt writes headings as a comment
        lines[0] = Line(number, [*filter(None, [first.lstrip("# ")]), *rest] or ["#"])
        comments.remove(number)
    return [line for line in lines if line.number not in comments]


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
