"""A dense dual simplex method that maximises a point's least margin to a cell's cuts.

The frame's box bounds the variables, so the basis is only as large as the number of cuts. Nothing here is
trusted: it proposes a point or a combination of cuts, and ``tableau_cells`` checks them against the rows.

Variables are numbered: the coordinates, the margin, then the slack of each cut. A cell's block of floats holds
the lines named below, then a line for each basic variable. Kernel ``variables + 1`` of a line is its value.
"""

import math

from regions._base import Floats
from regions._enumerate.kernels.state import TableauCells
from regions._jit.compiler import lowest_bit, routine, tail
from regions._jit.simd import VLEN, above, least, load, magnitude, multiply_add, splat, store, where_above

POINT, AT, UP, DOWN, COSTS, HEADER = range(6)  # AT, UP, DOWN: where each nonbasic variable is, and may go

_NO_MARGIN = 1e-11
_LEAST_PIVOT = 1e-11
_TIE_BREAK = 1e-13  # added to each cost, so that the larger pivot wins a tie


@routine
def line(ws: TableauCells, cell: int, index: int) -> Floats:
    return tail(ws.tableaux, (cell * (HEADER + ws.room) + index) * ws.span)


@routine
def reset(ws: TableauCells, cell: int) -> None:
    """No cuts: the middle of the box, with the largest margin there is."""
    block, span, margin = line(ws, cell, POINT), ws.span, ws.variables
    for j in range(HEADER * span):
        block[j] = 0.0
    for j in range(margin + 1):
        at = 1.0 if j == margin else (ws.lower[j] + ws.upper[j]) / 2
        block[POINT * span + j] = block[AT * span + j] = at
        block[UP * span + j], block[DOWN * span + j] = ws.upper[j] - at, at - ws.lower[j]
        ws.nonbasic[cell * span + j] = j
    block[POINT * span + margin], block[POINT * span + margin + 1] = 0.0, 1.0
    block[COSTS * span + margin] = block[COSTS * span + margin + 1] = 1.0
    ws.cut_count[cell] = 0


@routine
def is_box_side(ws: TableauCells, node: int) -> bool:
    """A side of the box is a cut only to ask whether a cell reaches it, for which it needs no margin."""
    return ws.bounded != 0 and ws.first_side <= node < ws.first_side + 2 * ws.dim


@routine
def kept_sign(ws: TableauCells, node: int) -> float:
    """The sign of the node's row on the side that its cut keeps."""
    return 2.0 * (ws.on[node] ^ (node == ws.crossed)) - 1.0


@routine
def orientation(ws: TableauCells, node: int) -> float:
    """What the tableau multiplies a cut's row by. A side is steep, so that the point ends close to it."""
    return kept_sign(ws, node) * (8.0 if is_box_side(ws, node) else 1.0)


@routine
def append(ws: TableauCells, cell: int) -> None:
    """Add the next of the shared cuts, on the side that its node is set to."""
    count, margin = ws.cut_count[cell], ws.variables
    cut, new, at = tail(ws.cut_rows, count * ws.span), line(ws, cell, HEADER + count), line(ws, cell, AT)
    node = ws.cut_nodes[count]
    sign = orientation(ws, node)
    cut[margin] = 0.0 if is_box_side(ws, node) else -sign

    for j in range(0, ws.span, VLEN):
        store(new, j, splat(0.0))
    value = cut[margin + 1]
    for j in range(margin + 1):
        variable = ws.nonbasic[cell * ws.span + j]
        rate = cut[min(variable, margin)] if variable <= margin else 0.0
        new[j] = sign * rate
        value += rate * at[j]
    new[margin + 1] = sign * value

    held = 0
    for i in range(count):
        ws.chosen[held] = i
        held += ws.basic[cell * ws.room + i] <= margin
    rows = line(ws, cell, HEADER)
    for j in range(0, ws.span, VLEN):
        part = load(new, j)
        for k in range(held):
            rate = sign * cut[ws.basic[cell * ws.room + ws.chosen[k]]]
            part = multiply_add(splat(rate), load(rows, ws.chosen[k] * ws.span + j), part)
        store(new, j, part)
    cut[margin] = 0.0
    ws.basic[cell * ws.room + count] = margin + 1 + count
    ws.cut_count[cell] = count + 1


@routine
def _worst_line(ws: TableauCells, cell: int, margin: float) -> tuple[int, float]:
    """The basic variable furthest out of bounds and its way back, or -1 once most of the margin is real."""
    values, worst, gap, excess = tail(line(ws, cell, HEADER), ws.variables + 1), -1, 0.0, 0.0
    for i in range(ws.cut_count[cell]):
        variable, value = min(ws.basic[cell * ws.room + i], ws.variables + 1), values[i * ws.span]
        way = min(max(value, ws.lower[variable]), ws.upper[variable]) - value
        beyond = abs(way) - margin * (0.5 if variable > ws.variables else 0.125)
        better = beyond > excess
        worst, gap, excess = (i if better else worst), (way if better else gap), max(beyond, excess)
    return worst, gap


@routine
def _place(ws: TableauCells, cell: int, column: int, value: float) -> None:
    """Put a nonbasic variable at one of its bounds."""
    variable = min(ws.nonbasic[cell * ws.span + column], ws.variables + 1)
    block = tail(line(ws, cell, POINT), column)
    block[AT * ws.span] = value
    block[UP * ws.span], block[DOWN * ws.span] = ws.upper[variable] - value, value - ws.lower[variable]


@routine
def _enter(ws: TableauCells, cell: int, leaving: int, gap: float) -> int:
    """The ratio test. Variables that reach their other bound first just move there. Returns a column, or -1."""
    rates, costs = line(ws, cell, HEADER + leaving), line(ws, cell, COSTS)
    up, down, zero, never = line(ws, cell, UP), line(ws, cell, DOWN), splat(0.0), splat(math.inf)
    chunks, value = ws.span // VLEN, ws.variables + 1
    bests = tail(ws.ratios, ws.span)
    for chunk in range(chunks):
        j = chunk * VLEN
        rate = load(rates, j)
        size = magnitude(rate)
        room = where_above(rate * splat(gap), zero, load(up, j), load(down, j))
        ratio = (magnitude(load(costs, j)) + splat(_TIE_BREAK)) / size
        ratio = where_above(size, splat(_LEAST_PIVOT), where_above(room, zero, ratio, never), never)
        store(ws.ratios, j, ratio)
        bests[chunk] = least(ratio)
    while True:
        chunk, best = 0, bests[0]
        for other in range(1, chunks):
            chunk, best = (other if bests[other] < best else chunk), min(best, bests[other])
        if not best < math.inf:
            return -1
        column = chunk * VLEN + lowest_bit(~above(load(ws.ratios, chunk * VLEN), splat(best)))
        if column > ws.variables:
            return -1  # only after a NaN
        rising = rates[column] * gap > 0
        step = up[column] if rising else -down[column]
        if not abs(step * rates[column]) < abs(gap):
            return column
        variable = ws.nonbasic[cell * ws.span + column]
        _place(ws, cell, column, ws.upper[variable] if rising else ws.lower[variable])
        gap -= step * rates[column]
        for i in range(ws.cut_count[cell] + 1):
            costs[i * ws.span + value] += step * costs[i * ws.span + column]
        ws.ratios[column] = math.inf
        bests[chunk] = least(load(ws.ratios, chunk * VLEN))


@routine
def _pivot(ws: TableauCells, cell: int, leaving: int, column: int, bound: float) -> None:
    pivot, costs, value = line(ws, cell, HEADER + leaving), line(ws, cell, COSTS), ws.variables + 1
    scale = 1 / pivot[column]
    step, start = (bound - pivot[value]) * scale, line(ws, cell, AT)[column]
    # What each line gains for each unit that it holds of the entering variable.
    change = ws.ratios
    for j in range(0, ws.span, VLEN):
        store(change, j, load(pivot, j) * splat(-scale))
    change[column], change[value] = scale - 1, step
    if ws.span <= 2 * VLEN:
        last = ws.span - VLEN
        head, rest = load(change, 0), load(change, last)
        for i in range(ws.cut_count[cell] + 1):
            row = tail(costs, i * ws.span)
            factor, old_head, old_rest = splat(row[column]), load(row, 0), load(row, last)
            store(row, 0, multiply_add(factor, head, old_head))
            store(row, last, multiply_add(factor, rest, old_rest))
    else:
        for i in range(ws.cut_count[cell] + 1):
            row = tail(costs, i * ws.span)
            factor = splat(row[column])
            for j in range(0, ws.span if row[column] else 0, VLEN):
                store(row, j, multiply_add(factor, load(change, j), load(row, j)))
    for j in range(0, ws.span, VLEN):
        store(pivot, j, load(change, j))
    pivot[column], pivot[value] = scale, start + step

    here, there = cell * ws.room + leaving, cell * ws.span + column
    ws.basic[here], ws.nonbasic[there] = ws.nonbasic[there], ws.basic[here]
    _place(ws, cell, column, bound)


@routine
def solve(ws: TableauCells, cell: int) -> int:
    """Pivot until the point has a good margin, or none seems left (-1). Otherwise returns the pivots made."""
    costs = line(ws, cell, COSTS)
    for pivots in range(50 + 10 * ws.cut_count[cell]):
        margin = costs[ws.variables + 1]
        if not margin > _NO_MARGIN or ws.stop[0]:
            return -1
        leaving, gap = _worst_line(ws, cell, margin)
        if leaving < 0:
            return pivots
        column = _enter(ws, cell, leaving, gap)
        if column < 0:
            return -1
        variable = min(ws.basic[cell * ws.room + leaving], ws.variables + 1)
        _pivot(ws, cell, leaving, column, ws.lower[variable] if gap > 0 else ws.upper[variable])
    return -1


@routine
def read_point(ws: TableauCells, cell: int) -> None:
    """Copy the tableau's point, moved into the box, to the cell's POINT line."""
    point, at, rows, margin = line(ws, cell, POINT), line(ws, cell, AT), line(ws, cell, HEADER), ws.variables
    for j in range(margin + 1):
        point[min(ws.nonbasic[cell * ws.span + j], margin)] = at[j]
    for i in range(ws.cut_count[cell]):
        variable = min(ws.basic[cell * ws.room + i], margin)
        point[variable] = min(max(rows[i * ws.span + margin + 1], ws.lower[variable]), ws.upper[variable])
    point[margin] = 0.0
