"""Depth-first branch and bound over a stack of cells."""

import math

from regions._jit.compiler import Kernel, routine, tail
from regions._model.proof import CELL, EMPTY, SPLIT
from regions._verify.kernels.bounds import clip_box, note_margin, relax
from regions._verify.kernels.descent import descend
from regions._verify.kernels.margin import TOLERANCE, best_margin
from regions._verify.kernels.record import number_children, record, record_multipliers
from regions._verify.kernels.space import (
    CROWDED,
    DOUBTFUL,
    EXHAUSTED,
    GATES,
    HELD_OFF,
    HELD_ON,
    NOTES,
    NUMBER,
    OVERFLOWED,
    PAUSED,
    PROMISE,
    PROMISING,
    ROUNDING,
    STALLS,
    UNDERFLOW,
    Space,
    add_scaled,
    clear,
    dot,
    size_of,
    whole_vectors,
)

_REFUTED, _UNDECIDED = -1, -2

_FEW_GATES = 4
_CHEAP_PROGRAM = 20  # open gates; a linear program's cost grows with their cube
_NARROW = 1e-6  # a margin that gradient steps cannot tell from zero
_INPUT_WORTH = 0.75  # halving an input against fixing a gate, at equal scores
_TIE = 1e-15


@routine
def _weigh_rows(ws: Space) -> int:
    """Add up the rows by their multipliers. If even that cannot reach zero, nothing meets the goal."""
    length, form = whole_vectors(ws.columns), ws.combined
    clear(form, 0, length)
    size = slack = soft = 0.0
    for r in range(ws.row_count):
        multiplier = ws.multipliers[r]
        if multiplier > 0:
            add_scaled(form, multiplier, tail(ws.rows, r * ws.stride), ws.row_length[r])
            size += multiplier * ws.row_size[r]
            slack += multiplier * ws.row_slack[r]
            soft += multiplier * ws.row_soft[r]
    allowance = 2 * ws.numbers[ROUNDING] * size + UNDERFLOW
    form[0] += allowance
    before = ws.step_count
    record_multipliers(ws)
    written = ws.step_count
    if not clip_box(ws, form, length):
        record(ws, EMPTY, 0, 0.0)
        return _REFUTED
    if ws.step_count == written:  # they have shown nothing
        ws.step_count = before
    room = form[0] + (size_of(form, length) - abs(form[0])) + allowance
    if soft > 0:
        note_margin(ws, room / soft * (1 + ws.numbers[ROUNDING]))
    return DOUBTFUL if size > 0 and room < 4 * (slack + 2 * allowance) else _UNDECIDED


@routine
def _try_point(ws: Space) -> bool:
    """Run the network on the inputs that the linear program chose. Do they seem to meet the goal?"""
    values, box = ws.form, tail(ws.boxes, ws.top * 2 * ws.inputs)
    clear(values, 0, whole_vectors(ws.columns))
    values[0] = 1.0
    for node in range(ws.inputs):
        x = ws.middle[node] + ws.radius[node] * ws.variables[ws.column[node]]
        ws.point[node] = min(max(x, box[node]), box[ws.inputs + node])
    for column in range(1, ws.columns):
        if column < ws.first_gate:
            values[column] = ws.variables[column]
        else:
            floor = ws.chord_row[column] + 1
            height = ws.row_slack[floor] - dot(tail(ws.rows, floor * ws.stride), values, ws.row_length[floor])
            values[column] = max(height, -1.0)
    promise, met = math.inf, True
    for r in range(ws.row_count):
        if ws.row_condition[r]:
            value = dot(tail(ws.rows, r * ws.stride), values, ws.row_length[r]) - ws.row_slack[r]
            if ws.row_soft[r]:
                promise = min(promise, value)
            met &= value > (2 * ws.row_slack[r] if ws.row_soft[r] else -TOLERANCE * ws.row_size[r])
    ws.notes[ws.top * NOTES + PROMISE] = promise
    return met


@routine
def _score_columns(ws: Space) -> None:
    """How much of the bound is owed to each gate's relaxation, and through the gates to each input."""
    clear(ws.scores, 0, whole_vectors(ws.columns))
    for column in range(ws.first_gate, ws.columns):
        node = ws.owner[column]
        widest = -2 * ws.low[node] / (ws.high[node] - ws.low[node])
        at_point = max(ws.variables[column] - ws.form[column], 0.0)
        score = ws.multipliers[ws.chord_row[column]] * (at_point + 0.2 * widest)
        score += _TIE * (at_point + 0.01 * widest)  # decides where the bound leans on no chord
        ws.scores[column] = score
        spread, whole = tail(ws.spread, column * ws.inputs), UNDERFLOW
        for j in range(ws.first_gate - 1):
            whole += spread[j]
        for j in range(ws.first_gate - 1):
            ws.scores[j + 1] += score * spread[j] / whole


@routine
def _halving_helps(ws: Space) -> bool:
    """Halving never separates gates that coincide, so it is given up once it stops closing any."""
    notes, gates = tail(ws.notes, ws.top * NOTES), ws.columns - ws.first_gate
    patience = ws.first_gate + gates // 4
    if notes[STALLS] < patience:
        notes[STALLS] = 0 if gates < notes[GATES] else notes[STALLS] + 1
    notes[GATES] = gates
    return gates > _FEW_GATES and notes[STALLS] < patience


@routine
def _choose(ws: Space, gates_only: bool) -> int:
    """The column to split. Only splits of gates are sure to end, so they get the last word."""
    _score_columns(ws)
    best, box = ws.first_gate, tail(ws.boxes, ws.top * 2 * ws.inputs)
    for column in range(ws.first_gate, ws.columns):
        if ws.scores[column] > ws.scores[best]:
            best = column
    if not _halving_helps(ws) or gates_only:
        return best
    for column in range(1, ws.first_gate):
        node = ws.owner[column]
        width = box[ws.inputs + node] - box[node]
        ws.scores[column] *= _INPUT_WORTH * width / ws.radius[node]
        if ws.scores[column] > ws.scores[best] and width > ws.finest[node]:
            best = column
    return best


@routine
def _split(ws: Space, node: int, above: bool) -> None:
    """Replace the cell by two, at an input or a gate. The part that is ``above``, or else below, goes on top."""
    for i in range(2 * ws.inputs):
        ws.boxes[(ws.top + 1) * 2 * ws.inputs + i] = ws.boxes[ws.top * 2 * ws.inputs + i]
    for i in range(ws.nodes):
        ws.signs[(ws.top + 1) * ws.nodes + i] = ws.signs[ws.top * ws.nodes + i]
    for i in range(NOTES):
        ws.notes[(ws.top + 1) * NOTES + i] = ws.notes[ws.top * NOTES + i]
    high, low = ws.top + above, ws.top + 1 - above
    middle = _middle(ws, node) if node < ws.inputs else 0.0
    record(ws, SPLIT, node, middle)
    number_children(ws, low, high)
    if node < ws.inputs:
        ws.boxes[high * 2 * ws.inputs + node] = ws.boxes[(low * 2 + 1) * ws.inputs + node] = middle
    else:
        ws.signs[high * ws.nodes + node], ws.signs[low * ws.nodes + node] = HELD_ON, HELD_OFF
    ws.top, ws.children = ws.top + 1, 2


@routine
def _middle(ws: Space, node: int) -> float:
    return 0.5 * (ws.boxes[ws.top * 2 * ws.inputs + node] + ws.boxes[(ws.top * 2 + 1) * ws.inputs + node])


@routine
def _examine(ws: Space) -> int:
    if not relax(ws):
        return CROWDED if ws.crowded else _REFUTED
    if ws.signs_only:
        return PAUSED
    for r in range(ws.row_count):
        if not ws.row_size[r] < math.inf:
            return OVERFLOWED
    margin = descend(ws)
    if margin >= 0 and (margin < _NARROW or ws.columns - ws.first_gate <= _CHEAP_PROGRAM):
        margin = best_margin(ws)
    status = _weigh_rows(ws)
    if status == _REFUTED:
        return status
    if _try_point(ws):
        return PROMISING
    return DOUBTFUL if margin < 10 * TOLERANCE or ws.columns == ws.first_gate else status


@Kernel
def explore(ws: Space) -> int:
    """Work on the cells ``0..top`` until none is left, the work limit is reached, or one needs a closer look.

    Such a cell has been replaced by its ``children``: two, or itself if it has no open gate.
    """
    while ws.top >= 0:
        if ws.work >= ws.work_limit or ws.top + 1 >= ws.slots or ws.step_count > ws.step_room:
            return PAUSED
        ws.work += ws.nodes
        record(ws, CELL, 0, ws.notes[ws.top * NOTES + NUMBER])
        status = _examine(ws)
        if status == _REFUTED:
            ws.top -= 1
            continue
        if status in (PAUSED, OVERFLOWED, CROWDED):
            number_children(ws, ws.top, ws.top)
            return status
        ws.children, is_linear = 1, ws.columns == ws.first_gate
        if not is_linear:
            column = _choose(ws, status == DOUBTFUL)
            node = ws.owner[column]
            _split(ws, node, ws.point[node] > _middle(ws, node) if node < ws.inputs else ws.form[column] > -1)
        elif ws.borderline >= 0:
            _split(ws, ws.borderline, False)
        else:
            number_children(ws, ws.top, ws.top)
        if status == DOUBTFUL and not is_linear and ws.doubts_to_skip:
            ws.doubts_to_skip -= 1
        elif status != _UNDECIDED:
            return status
    return EXHAUSTED
