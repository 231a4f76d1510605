"""The linear program on a cell's rows: how far above zero can the soft rows all be?

A dense dual simplex. Nothing trusts it: it only proposes a point, and multipliers for the rows. Variable 0 is
the margin, those below ``columns`` are the forms' own, and ``columns + r`` is the value of row ``r``.
"""

from regions._jit.compiler import routine, tail
from regions._jit.simd import VLEN, load, multiply_add, splat, store, total
from regions._verify.kernels.space import Space, clear, copy_scaled, dot, whole_vectors

TOLERANCE = 1e-10
_CLEARLY_NEGATIVE = -1e-7
_SMALLEST_PIVOT = 1e-11
_TIE = 1e-14  # among equal ratios, this prefers the larger pivot


@routine
def _load_tableau(ws: Space, width: int) -> None:
    """Each basic variable in terms of the nonbasic ones, and last the margin that is maximised."""
    clear(ws.nonbasic_values, 0, width)
    for column in range(ws.columns):
        ws.nonbasic[column] = column
        ws.nonbasic_values[column] = 1.0 if column == 0 else (-1.0 if column >= ws.first_gate else 0.0)
    for r in range(ws.row_count):
        line = tail(ws.tableau, r * width)
        copy_scaled(line, 1 / ws.row_size[r], tail(ws.rows, r * ws.stride), ws.row_length[r])
        clear(line, ws.row_length[r], width)
        ws.basic[r], ws.basic_values[r] = (
            ws.columns + r,
            dot(line, ws.nonbasic_values, width) - ws.row_soft[r],
        )
        line[0] = -1.0 * ws.row_soft[r]
        ws.norms[r] = 1.0 if ws.row_soft[r] else 1e30  # so that a soft row leaves first
    costs = tail(ws.tableau, ws.row_count * width)
    clear(costs, 0, width)
    costs[0] = ws.basic_values[ws.row_count] = 1.0


@routine
def _gap(ws: Space, r: int) -> float:
    """The change that would bring a basic variable back within its bounds."""
    value = ws.basic_values[r]
    if ws.basic[r] >= ws.columns:
        return max(-value, 0.0)
    return min(max(value, -1.0), 1.0) - value


@routine
def _leaving(ws: Space) -> int:
    chosen, best = -1, 0.0
    for r in range(ws.row_count):
        gap = _gap(ws, r)
        if abs(gap) > TOLERANCE and gap * gap > best * ws.norms[r]:
            chosen, best = r, gap * gap / ws.norms[r]
    return chosen


@routine
def _move(ws: Space, width: int, column: int, step: float) -> None:
    ws.nonbasic_values[column] += step
    for r in range(ws.row_count + 1):
        ws.basic_values[r] += step * ws.tableau[r * width + column]


@routine
def _entering(ws: Space, width: int, r: int) -> int:
    """Repair row ``r`` with the cheapest variables. Returns the last one moved, or -1 if they cannot."""
    line, costs, gap = tail(ws.tableau, r * width), tail(ws.tableau, ws.row_count * width), _gap(ws, r)
    count, sign = 0, 1.0 if gap > 0 else -1.0
    for column in range(ws.columns):
        rate = sign * line[column]
        end = ws.nonbasic_values[column] if ws.nonbasic[column] < ws.columns else -1.0
        ws.picked[count], ws.ratios[count] = column, (abs(costs[column]) + _TIE) / abs(rate)
        count += (abs(rate) > _SMALLEST_PIVOT) & (rate * end < abs(rate))
    while count:
        best = 0
        for i in range(1, count):
            if ws.ratios[i] < ws.ratios[best]:
                best = i
        column, count = ws.picked[best], count - 1
        ws.picked[best], ws.ratios[best] = ws.picked[count], ws.ratios[count]
        step = gap / line[column]
        end = 1.0 if step > 0 else -1.0
        room = end - ws.nonbasic_values[column]
        if ws.nonbasic[column] >= ws.columns or abs(step) <= abs(room) + TOLERANCE:
            _move(ws, width, column, step)
            return column
        _move(ws, width, column, room)
        ws.nonbasic_values[column] = end
        gap -= room * line[column]
    return -1


@routine
def _exchange(ws: Space, width: int, r: int, column: int, all_norms: bool) -> None:
    line = tail(ws.tableau, r * width)
    inverse = 1 / line[column]
    copy_scaled(line, -inverse, line, width)
    line[column] = inverse
    for other in range(ws.row_count + 1):
        target = tail(ws.tableau, other * width)
        factor = target[column] if other != r else 0.0
        if factor != 0 or all_norms or other == r:
            kept, squares = target[column], splat(0.0)
            for c in range(0, width, VLEN):
                entries = multiply_add(splat(factor), load(line, c), load(target, c))
                store(target, c, entries)
                squares = multiply_add(entries, entries, squares)
            target[column] = kept if other == r else factor * inverse
            ws.norms[other] = total(squares) + TOLERANCE
            ws.work += width // VLEN
    leaving = ws.basic[r]
    ws.basic[r], ws.nonbasic[column] = ws.nonbasic[column], leaving
    bound = 0.0 if leaving >= ws.columns else (1.0 if ws.basic_values[r] > 0 else -1.0)
    ws.basic_values[r], ws.nonbasic_values[column] = ws.nonbasic_values[column], bound


@routine
def _read_solution(ws: Space, width: int, r: int, sign: float) -> None:
    """The point, and the multipliers that show how far ``sign`` times tableau row ``r`` can rise."""
    clear(ws.variables, 0, width)
    for i in range(ws.row_count):
        ws.multipliers[i] = 0.0
        if ws.basic[i] < ws.columns:
            ws.variables[ws.basic[i]] = min(max(ws.basic_values[i], -1.0), 1.0)
    for column in range(ws.columns):
        row = ws.nonbasic[column] - ws.columns
        if row < 0:
            ws.variables[ws.nonbasic[column]] = ws.nonbasic_values[column]
        else:
            ws.multipliers[row] = max(-sign * ws.tableau[r * width + column], 0.0) / ws.row_size[row]
    if r < ws.row_count and ws.basic[r] >= ws.columns:
        ws.multipliers[ws.basic[r] - ws.columns] = 1 / ws.row_size[ws.basic[r] - ws.columns]


@routine
def best_margin(ws: Space) -> float:
    """Fill in ``variables`` and ``multipliers``. The margin is relative to the size of each soft row."""
    width, objective = whole_vectors(ws.columns), ws.row_count
    _load_tableau(ws, width)
    for pivots in range(10 * (ws.columns + ws.row_count)):
        r = _leaving(ws)
        if r < 0 or not ws.basic_values[objective] > _CLEARLY_NEGATIVE:
            break
        sign = 1.0 if _gap(ws, r) > 0 else -1.0
        column = _entering(ws, width, r)
        if column < 0:
            _read_solution(ws, width, r, sign)
            return -1.0
        _exchange(ws, width, r, column, pivots == 0)
        ws.work += 2 * (ws.columns + ws.row_count)
    _read_solution(ws, width, objective, 1.0)
    return ws.basic_values[objective]
