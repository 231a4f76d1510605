"""Good multipliers for a cell's rows by gradient steps, where its linear program would cost too much.

Given weights for the conditions, and for each gate how far to lean on its lower row, back-substitution fixes
every other multiplier and a corner of the relaxation. The gradient is the value of the rows at that corner.
"""

import math

from regions._jit.compiler import routine, tail
from regions._verify.kernels.space import Space, add_scaled, clear, dot, size_of, whole_vectors

_STEPS, _FIRST_RATE, _DECAY = 16, 0.5, 0.9


@routine
def _substitute(ws: Space, length: int) -> float:
    """Fill in ``trial`` with every row's multiplier. Returns the bound that they give."""
    form = ws.combined
    clear(form, 0, length)
    for r in range(ws.row_count):
        ws.trial[r] = ws.dials[r] / ws.row_size[r] if ws.row_condition[r] else 0.0
        if ws.trial[r] > 0:
            add_scaled(form, ws.trial[r], tail(ws.rows, r * ws.stride), ws.row_length[r])
    for column in range(ws.columns - 1, ws.first_gate - 1, -1):
        factor = ws.factors[column] = form[column]
        r = ws.chord_row[column] + (factor < 0)
        ws.trial[r] = -factor * ws.dials[r] if factor < 0 else factor
        if ws.trial[r] > 0:
            add_scaled(form, ws.trial[r], tail(ws.rows, r * ws.stride), ws.row_length[r])
    return form[0] + (size_of(form, length) - abs(form[0]))


@routine
def _turn(ws: Space, r: int, gradient: float, rate: float) -> float:
    """A step with momentum, relative to the largest recent gradient so that it needs no scale."""
    ws.momentum[r] = 0.6 * ws.momentum[r] + 0.4 * gradient
    ws.steepest[r] = max(0.9 * ws.steepest[r], abs(gradient))
    return rate * ws.momentum[r] / (ws.steepest[r] + 1e-300)


@routine
def _step(ws: Space, length: int, rate: float) -> None:
    """Find the corner, in ``form``, and move the dials against their gradients."""
    corner = ws.form
    clear(corner, 0, length)
    corner[0] = 1.0
    for column in range(1, ws.first_gate):
        corner[column] = math.copysign(1.0, ws.combined[column])
    for column in range(ws.first_gate, ws.columns):
        factor = ws.factors[column]
        r = ws.chord_row[column] + (factor <= 0)
        height = dot(tail(ws.rows, r * ws.stride), corner, ws.row_length[r])
        if factor <= 0:
            lean, height = ws.dials[r], 1 - height
            ws.dials[r] = min(max(lean - _turn(ws, r, factor * height, rate), 0.0), 1.0)
            height = lean * height - 1
        corner[column] = height
    mean = soft = 0.0
    for r in range(ws.row_count):
        if ws.row_condition[r]:
            ws.trial[r] = dot(tail(ws.rows, r * ws.stride), corner, ws.row_length[r]) / ws.row_size[r]
            mean += ws.row_soft[r] * ws.dials[r] * ws.trial[r]
    for r in range(ws.row_count):
        if ws.row_condition[r]:
            change = _turn(
                ws, r, ws.trial[r] - mean * ws.row_soft[r], rate * (0.5 if ws.row_soft[r] else 0.2)
            )
            ws.dials[r] = max(ws.dials[r] - change, 1e-9 * ws.row_soft[r])
            soft += ws.row_soft[r] * ws.dials[r]
    for r in range(ws.row_count):
        if ws.row_soft[r]:
            ws.dials[r] /= soft


@routine
def descend(ws: Space) -> float:
    """Fill in ``multipliers`` with the best found, and ``variables`` with the mean corner. Returns their bound."""
    length, soft = whole_vectors(ws.columns), 0
    for r in range(ws.row_count):
        soft += ws.row_soft[r]
    for r in range(ws.row_count):
        ws.dials[r] = 1 / soft if ws.row_soft[r] else 0.0
        ws.momentum[r] = ws.steepest[r] = ws.multipliers[r] = 0.0
    for column in range(ws.first_gate, ws.columns):
        ws.dials[ws.chord_row[column] + 1] = ws.leans_on[column]
    clear(ws.variables, 0, length)
    best, rate = math.inf, _FIRST_RATE
    for step in range(_STEPS):
        bound = _substitute(ws, length)
        if bound < best:
            best = bound
            for r in range(ws.row_count):
                ws.multipliers[r] = ws.trial[r]
        if bound < 0:
            break
        _step(ws, length, rate)
        rate *= _DECAY
        for column in range(ws.columns):
            ws.variables[column] += (ws.form[column] - ws.variables[column]) * 2 / (step + 2)
        ws.work += ws.row_count * (4 + length // 16)
    return best
