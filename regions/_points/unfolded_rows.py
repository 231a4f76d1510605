"""The rows of a folded problem's regions, from passes in fixed point through the network itself."""

from collections import deque

import numpy as np

from regions._base import Bits, Floats, Ints
from regions._enumerate.prepared import PreparedProblem
from regions._enumerate.rebuild import gate_walls
from regions._enumerate.table import Columns
from regions._exact.fixed_pass import fixed_forward
from regions._model import Problem
from regions._points.bounded_rows import BoundedRows
from regions._rounding import SAFETY, relative_error

_MORE_BITS = 48  # that may cancel


def unfolded_rows(
    prepared: PreparedProblem, columns: Columns, *, maps: bool, biased: bool = True
) -> BoundedRows:
    """Those of each region's outputs, or of its gate walls, in the frame's coordinates. There must be a region."""
    problem = prepared.chart.problem
    inputs = prepared.chart_frame.input_rows().T
    walls, offsets = gate_walls(columns, problem.gate_count)
    rows, slope_errors, constant_errors = [], [], []
    for region, pattern in enumerate(problem.unpack(columns.packed)):
        gates = None if maps else walls[offsets[region] : offsets[region + 1]]
        slopes, errors = _forms_at(problem, pattern, gates, inputs[:-1], biased=False)
        slope_errors.append(errors.sum(axis=0) * SAFETY)
        constants = errors = np.zeros((1, slopes.shape[1]))
        if biased:
            constants, errors = _forms_at(problem, pattern, gates, inputs[-1:], biased=True)
        constant_errors.append(errors[0])
        rows.append(np.vstack([slopes, constants]).T)
    return BoundedRows(np.concatenate(rows), np.concatenate(slope_errors), np.concatenate(constant_errors))


def _forms_at(
    problem: Problem, pattern: Bits, gates: Ints | None, inputs: Floats, biased: bool
) -> tuple[Floats, Floats]:
    """The values of these gates' walls, or else of the outputs, with a row for each input; and their errors."""
    stages, held = problem.exact_stages, problem.exact_states(pattern)
    steps = fixed_forward(stages, inputs, held, biased, _MORE_BITS)
    if gates is None:
        return deque(steps, maxlen=1)[0].entries()

    assert problem.fold is not None
    units = problem.fold.gates[gates]  # counted from the start of the stage in hand
    values, errors = np.zeros((2, len(inputs), len(gates)))
    for stage, states, z in zip(stages, held, steps, strict=True):
        if states is None:
            continue
        if (here := (units >= 0) & (units < stage.width)).any():
            entries, entry_errors = z.entries()
            signs = np.where(states[units[here]], 1.0, -1.0)
            values[:, here] = signs * stage.margins(entries, states)[:, units[here]] + 0.0
            errors[:, here] = stage.margins(entry_errors, states, sign=1)[:, units[here]]
        units = units - stage.width
        if (units < 0).all():
            break
    return values, errors * SAFETY + relative_error(1) * abs(values)
