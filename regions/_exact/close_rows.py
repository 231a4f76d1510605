"""Signs on a large network that floats find too close, from one pass in fixed point.

The exact row of a late unit takes minutes. Unless there is a true tie, some 30 digits settle a sign just as well.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpq_mat

from regions._base import Bits, Floats, Ints
from regions._exact.fixed import Fixed
from regions._exact.fixed_pass import fixed_forward
from regions._exact.numbers import Rational, rational
from regions._model import Problem

_MORE_BITS = 64


class CloseRow(NamedTuple):
    """The true row is within ``error`` of these ``entries``, in the 1-norm."""

    entries: list[Rational]
    error: Rational

    def minus(self, other: "CloseRow") -> "CloseRow":
        entries = [mine - theirs for mine, theirs in zip(self.entries, other.entries, strict=True)]
        return CloseRow(entries, self.error + other.error)


def close_rows(problem: Problem, input_rows: Floats, pattern: Bits, gates: Ints) -> list[CloseRow] | None:
    """The inputs of these gates of a fold, as forms in the coordinates of ``input_rows``. None if they overflow."""
    assert problem.fold is not None
    stages, held = problem.exact_stages, problem.exact_states(pattern)
    slopes = fixed_forward(stages, input_rows[:, :-1].T, held, False, _MORE_BITS)
    constants = fixed_forward(stages, input_rows[:, -1], held, True, _MORE_BITS)

    rows = {}
    units = problem.fold.gates[gates]  # counted from the start of the stage in hand
    for stage, *parts in zip(stages, slopes, constants, strict=True):
        if not stage.gated:
            continue
        for place in np.flatnonzero((units >= 0) & (units < stage.width)).tolist():
            error = sum(len(part.exponents) * float(part.error[units[place]]) for part in parts)
            if not math.isfinite(error):
                return None
            entries = [entry for part in parts for entry in _column(part, units[place])]
            rows[place] = CloseRow(entries, 2 * rational(error))
        units = units - stage.width
        if (units < 0).all():
            break
    return [rows[place] for place in range(len(gates))]


def sign_at_vertex(planes: Sequence[CloseRow], row: CloseRow) -> int:
    """Of the row where as many planes meet as there are coordinates, by Cramer's rule. 0 if that is not certain."""
    slopes = [CloseRow(plane.entries[:-1], plane.error) for plane in planes]
    return _sign_of_determinant(slopes) * _sign_of_determinant([*planes, row])


def _sign_of_determinant(rows: Sequence[CloseRow]) -> int:
    """It is linear in each row, and at most the product of their 1-norms, which bounds what their errors can do."""
    determinant = fmpq_mat([row.entries for row in rows]).det()
    norms = [sum(map(abs, row.entries)) for row in rows]
    error = math.prod(norm + row.error for norm, row in zip(norms, rows, strict=True)) - math.prod(norms)
    return int(determinant > error) - int(determinant < -error)


def _column(matrix: Fixed, column: int) -> list[Rational]:
    """Without rounding."""
    entries = []
    for limbs, exponent in zip(matrix.limbs[:, :, column].T.tolist(), matrix.exponents.tolist(), strict=True):
        powers = (fmpq(2) ** (exponent - matrix.bits * place) for place in range(len(limbs)))
        entries.append(
            sum((int(limb) * power for limb, power in zip(limbs, powers, strict=True) if limb), fmpq(0))
        )
    return entries
