"""One pass over the nodes: forms, bounds by back-substitution, and the rows of the relaxation.

Every test that discards something is written so that NaN fails it.
"""

import math

from regions._base import Floats
from regions._jit.compiler import routine, tail
from regions._jit.simd import VLEN, load, multiply_add, splat, store
from regions._model.proof import EMPTY, LOWER, UPPER, WEIGHT
from regions._verify.kernels.record import coarser, record, record_row
from regions._verify.kernels.space import (
    BOUND,
    GOAL,
    HELD_ON,
    LEVEL,
    NOTES,
    OFF,
    ON,
    OPEN,
    ROUNDING,
    UNDERFLOW,
    Space,
    add_scaled,
    clear,
    copy_scaled,
    size_of,
    whole_vectors,
)

_ULPS = 2.0**-49
_SPARE = 2.0**-24  # left for the rounding of whoever checks a certificate


@routine
def _start(ws: Space) -> None:
    box = tail(ws.boxes, ws.top * 2 * ws.inputs)
    ws.columns, ws.row_count, ws.borderline, ws.crowded = 1, 0, -1, False
    for node in range(ws.inputs):
        low, high = box[node], box[ws.inputs + node]
        middle, radius, column = low, 0.0, 0
        if low < high:
            middle, column = 0.5 * (low + high), ws.columns
            radius = max(high - middle, middle - low) * (1 + _ULPS)
            ws.owner[column] = node
            ws.columns += 1
        ws.middle[node], ws.radius[node], ws.column[node], ws.form_length[node] = middle, radius, column, 0
        ws.slack[node] = ws.numbers[ROUNDING] * (abs(middle) + radius) + UNDERFLOW * (low != 0 or high != 0)
    ws.first_gate = ws.columns
    ws.numbers[LEVEL] = ws.levels[int(ws.notes[ws.top * NOTES + GOAL])]


@routine
def _sum_links(ws: Space, node: int, form: Floats, length: int) -> float:
    """Write the form of a node's weighted sum, and return a bound on its error: zero if it has no terms."""
    clear(form, 0, length)
    count, constant, error, underflow = 0, 0.0, 0.0, 0.0
    for link in range(ws.offsets[node], ws.offsets[node + 1]):
        source = ws.sources[link]
        if ws.slack[source] != 0:
            weight, underflow = ws.weights[link], UNDERFLOW
            error += abs(weight) * ws.slack[source]
            if ws.column[source] >= 0:
                constant += weight * ws.middle[source]
                form[ws.column[source]] += weight * ws.radius[source]
            ws.picked[count] = link
            count += ws.form_length[source] > 0
    form[0] += constant
    for c in range(0, length, VLEN):
        sums = load(form, c)
        for i in range(count):
            link = ws.picked[i]
            source = ws.sources[link]
            if c < ws.form_length[source]:
                sums = multiply_add(splat(ws.weights[link]), load(ws.forms, source * ws.stride + c), sums)
        store(form, c, sums)
    ws.work += ws.offsets[node + 1] - ws.offsets[node] + count * length // VLEN
    return error * (1 + ws.numbers[ROUNDING]) + underflow


@routine
def _highest(ws: Space, form: Floats, reach: int, error: float) -> float:
    """An upper bound on a form in ``reach`` columns. It is overwritten, with gates replaced by their rows."""
    length = whole_vectors(reach)
    size = size_of(form, length)
    plain = form[0] + (size - abs(form[0])) + ws.numbers[ROUNDING] * size
    for column in range(reach - 1, ws.first_gate - 1, -1):
        factor = form[column]
        if factor > 0 or (factor < 0 and ws.leans_on[column]):
            row = ws.chord_row[column] + (factor < 0)
            add_scaled(form, abs(factor), tail(ws.rows, row * ws.stride), ws.row_length[row])
            size += abs(factor) * ws.row_size[row]
    ws.work += (reach - ws.first_gate) * (2 + length // (2 * VLEN))
    substituted = form[0] + (size_of(form, length) - abs(form[0])) + ws.numbers[ROUNDING] * size
    form[0] += error + ws.numbers[ROUNDING] * size
    return min(plain, substituted) + error * (1 + _ULPS)


@routine
def clip_box(ws: Space, form: Floats, length: int) -> bool:
    """Shrink the box to where ``form`` can be >= 0. False if that is nowhere."""
    box, size = tail(ws.boxes, ws.top * 2 * ws.inputs), size_of(form, length)
    room = form[0] + (size - abs(form[0])) + ws.numbers[ROUNDING] * size
    if room < 0:
        return False
    ample = room + _SPARE * size if ws.step_room else room
    for column in range(1, ws.first_gate):
        if ample < 2 * abs(form[column]) and form[column] != 0:
            node = ws.owner[column]
            middle, radius = ws.middle[node], ws.radius[node]
            reach = radius * (1 - ample / abs(form[column])) - _ULPS * (abs(middle) + radius) - UNDERFLOW
            if form[column] > 0 and middle + reach > box[node]:
                box[node] = middle + reach
                record(ws, LOWER, node, box[node])
            elif form[column] < 0 and middle - reach < box[ws.inputs + node]:
                box[ws.inputs + node] = middle - reach
                record(ws, UPPER, node, box[ws.inputs + node])
            if box[node] > box[ws.inputs + node]:
                return False
    return True


@routine
def _add_row(
    ws: Space, node: int, factor: float, form: Floats, length: int, constant: float, slack: float
) -> Floats:
    """Append ``factor * form + constant + slack``."""
    index, full = ws.row_count, whole_vectors(ws.columns)
    row = tail(ws.rows, index * ws.stride)
    copy_scaled(row, factor, form, length)
    clear(row, length, full)
    row[0] += constant + slack
    ws.row_length[index], ws.row_size[index], ws.row_slack[index] = full, size_of(row, full), slack
    ws.row_sum[index], ws.row_factor[index] = node, factor
    ws.row_soft[index] = ws.row_condition[index] = False
    ws.row_count += 1
    return row


@routine
def _require(ws: Space, node: int, sign: float, form: Floats, reach: int, error: float) -> float:
    """Add the row ``sign * form >= 0``. Returns a bound on that, which is negative if it cannot hold."""
    length = whole_vectors(reach)
    row = _add_row(ws, node, sign, form, length, 0.0, error + ws.numbers[ROUNDING] * size_of(form, length))
    ws.row_condition[ws.row_count - 1] = True
    copy_scaled(ws.combined, 1.0, row, length)
    bound = _highest(ws, ws.combined, reach, 0.0)
    before = ws.step_count
    record_row(ws, ws.row_count - 1, 1.0)
    if not clip_box(ws, ws.combined, length) or bound < 0:
        record(ws, EMPTY, 0, 0.0)
        return -1.0
    if ws.step_count == before + 1:  # the row has shown nothing
        ws.step_count = before
    return bound


@routine
def _give_column(ws: Space, node: int, form: Floats, length: int, slack: float) -> None:
    """Give relu(z) a variable, below the chord over z's bounds and above z."""
    low, high, column = ws.low[node], ws.high[node], ws.columns
    ws.columns += 1
    ws.owner[column], ws.chord_row[column], ws.leans_on[column] = node, ws.row_count, high > -low
    steepness = 2 / (high - low)
    _add_row(ws, node, steepness, form, length, -steepness * low - 1, steepness * slack)[column] = -1.0
    _add_row(ws, node, -2 / high, form, length, 1.0, 2 / high * slack)[column] = 1.0
    ws.row_size[ws.row_count - 2] += 1
    ws.row_size[ws.row_count - 1] += 1
    ws.column[node] = column
    ws.middle[node] = ws.radius[node] = 0.5 * high * (1 - ws.slopes[node])
    ws.slack[node] = 2 * ws.numbers[ROUNDING] * abs(ws.radius[node]) + UNDERFLOW


@routine
def _proved_sign(ws: Space, node: int, form: Floats, reach: int, error: float) -> int:
    """The sign that the bounds show. If it is OPEN, they are in ``low`` and ``high``."""
    length, sign = whole_vectors(reach), 1.0 if form[0] < 0 else -1.0
    if size_of(form, length) * (1 + ws.numbers[ROUNDING]) + 2 * error < 2 * abs(form[0]):
        return OFF if sign > 0 else ON
    spread = tail(ws.spread, ws.columns * ws.inputs)
    for side in range(2):
        copy_scaled(ws.combined, sign, form, length)
        bound = _highest(ws, ws.combined, reach, error)
        if bound <= 0:
            return OFF if sign > 0 else ON
        bound = coarser(bound) if ws.step_room else bound
        if sign > 0:
            ws.high[node] = bound
        else:
            ws.low[node] = -bound
        for column in range(1, ws.first_gate):
            spread[column - 1] = abs(ws.combined[column]) + (spread[column - 1] if side else 0.0)
        sign = -sign
    return OPEN


@routine
def _open_gain(ws: Space, node: int, form: Floats, length: int, error: float) -> float:
    """The multiple of z in an open gate's value. One that only rounding may keep open gets slack, not a column."""
    low, high, slope = ws.low[node], ws.high[node], ws.slopes[node]
    slack = error + ws.numbers[ROUNDING] * (size_of(form, length) + high - low)
    if min(high, -low) < 4 * slack < math.inf:
        ws.borderline = node if ws.borderline < 0 else ws.borderline
        ws.slack[node] = min(high, -low) * abs(1 - slope) * (1 + _ULPS) + UNDERFLOW
        return slope if high < -low else 1.0
    _give_column(ws, node, form, length, slack)
    return slope


@routine
def _pass_node(ws: Space, node: int, reach: int) -> bool:
    signs, form = tail(ws.signs, ws.top * ws.nodes), tail(ws.forms, node * ws.stride)
    length, slope, sign = whole_vectors(reach), ws.slopes[node], int(signs[node])
    ws.column[node], ws.form_length[node], ws.slack[node] = -1, 0, 0.0
    if sign == OFF and slope == 0:
        return True
    error = _sum_links(ws, node, form, length)
    if error == 0:
        if sign != OFF and slope != 1:
            record(ws, UPPER, node, 0.0)
        signs[node] = OFF
        return True
    if slope != 1 and sign != OFF and sign != ON:
        proved = _proved_sign(ws, node, form, reach, error)
        if sign == OPEN and proved != OFF:
            record(ws, LOWER, node, ws.low[node] if proved == OPEN else 0.0)
        if sign == OPEN and proved != ON:
            record(ws, UPPER, node, ws.high[node] if proved == OPEN else 0.0)
        if sign == OPEN or proved == (ON if sign == HELD_ON else OFF):
            signs[node] = sign = proved
        elif _require(ws, node, 1.0 if sign == HELD_ON else -1.0, form, reach, error) < 0:
            return False
    gain = 1.0 if sign in (ON, HELD_ON) else slope
    if slope != 1 and sign == OPEN:
        gain = _open_gain(ws, node, form, length, error)
    if gain != 0:
        if gain != 1:
            copy_scaled(form, gain, form, length)
        ws.form_length[node] = length
        ws.slack[node] += abs(gain) * error + ws.numbers[ROUNDING] * size_of(form, length) + UNDERFLOW
    return True


@routine
def note_margin(ws: Space, margin: float) -> None:
    """Record that no input of the cell puts all soft conditions more than ``margin`` above the level."""
    rise = margin / ws.boxes[ws.top * 2 * ws.inputs] if margin != 0 else 0.0
    bound = ws.numbers[LEVEL] + rise + _ULPS * (abs(ws.numbers[LEVEL]) + rise)
    if bound < ws.notes[ws.top * NOTES + BOUND]:
        ws.notes[ws.top * NOTES + BOUND] = bound


@routine
def relax(ws: Space) -> bool:
    """Build the rows of the cell on top of the stack. False if no input of it meets its goal, or if ``crowded``."""
    _start(ws)
    reach = ws.columns
    for node in range(ws.inputs, ws.nodes):
        if ws.opens_level[node]:
            reach = ws.columns
        ws.crowded = ws.row_count + 2 > 2 * ws.most_gates
        if ws.crowded or not _pass_node(ws, node, reach):
            return False
    goal, level = int(ws.notes[ws.top * NOTES + GOAL]), ws.numbers[LEVEL]
    for condition in range(ws.goal_offsets[goal], ws.goal_offsets[goal + 1]):
        error = _sum_links(ws, condition, ws.form, whole_vectors(ws.columns))
        if error == 0 and ws.strict[condition] and (level == 0 or not ws.soft[condition]):
            record(ws, WEIGHT, condition - ws.goal_offsets[goal], 1.0)
            record(ws, EMPTY, 0, 0.0)
            return False
        if ws.soft[condition]:
            ws.form[0] -= level * ws.middle[0]
            ws.form[ws.column[0]] -= level * ws.radius[0]
            error += abs(level) * ws.slack[0]
        bound = _require(ws, condition, 1.0, ws.form, ws.columns, error + UNDERFLOW)
        if bound < 0:
            return False
        if ws.soft[condition]:
            ws.row_soft[ws.row_count - 1] = True
            note_margin(ws, bound)
    return True
