"""A dense dual simplex method that maximises a point's least margin to a cell's cuts.

The frame's box bounds the variables, so the basis is only as large as the number of cuts. Nothing here is
trusted: it proposes a point or a combination of cuts, and ``programs`` checks them against the rows.

Variables are numbered: the coordinates, the margin, then the slack of each cut. A cell's block of floats holds
the lines named below, then a line for each basic variable. Entry ``variables + 1`` of a line is its value.
"""

import math

from regions._base import Floats
from regions._enumerate.kernels.state import Tableaux
from regions._jit.compiler import lowest_bit, routine, tail
from regions._jit.simd import (
    VLEN,
    above,
    copy_words,
    least,
    load,
    magnitude,
    multiply_add,
    pick,
    smaller,
    splat,
    store,
    total,
    where_above,
)

AT, UP, DOWN, COSTS, HEADER = range(5)  # AT, UP, DOWN: where each nonbasic variable is, and may go
WIDE = 32  # floats in a line, from which a pivot costs more than the work around it

_NO_VARIABLE = 1 << 62
_NO_MARGIN = 1e-11
_LEAST_PIVOT = 1e-11
_SLACK_MAY_MISS, _BOX_MAY_MISS = 1 / 2, 1 / 8  # shares of the margin, which leave the point inside
_TIE_BREAK = 1e-16  # added to each cost, so that the larger pivot wins a tie
_LEAST_COST = 1e-13
_PERTURB_FROM, _PERTURB_EVERY = 3, 16  # pivots
_GOLDEN = 0.618034


@routine
def line(lp: Tableaux, cell: int, index: int) -> Floats:
    return tail(lp.blocks, (cell * (HEADER + lp.room) + index) * lp.span)


@routine
def first_slack(lp: Tableaux) -> int:
    return lp.variables + 1


@routine
def best_margin(lp: Tableaux, cell: int) -> float:
    """No point seems to have a larger one."""
    return line(lp, cell, COSTS)[lp.variables + 1]


@routine
def reset(lp: Tableaux, cell: int) -> None:
    """No cuts: the middle of the box, with the largest margin there is."""
    block, span, margin = line(lp, cell, 0), lp.span, lp.variables
    for j in range(HEADER * span):
        block[j] = 0.0
    for j in range(span):
        lp.nonbasic[cell * span + j] = j if j <= margin else _NO_VARIABLE
    for j in range(margin + 1):
        block[AT * span + j] = at = 1.0 if j == margin else (lp.lower[j] + lp.upper[j]) / 2
        block[UP * span + j], block[DOWN * span + j] = lp.upper[j] - at, at - lp.lower[j]
    block[COSTS * span + margin] = block[COSTS * span + margin + 1] = 1.0
    lp.lines[cell] = lp.offered[cell] = 0


@routine
def copy_tableau(lp: Tableaux, cell: int, target: int) -> None:
    count = lp.lines[target] = lp.lines[cell]
    if count < 0:
        return
    source, copy = line(lp, cell, 0), line(lp, target, 0)
    for j in range(0, (HEADER + count) * lp.span, VLEN):
        store(copy, j, load(source, j))
    for j in range(0, lp.span, VLEN):
        copy_words(lp.nonbasic, cell * lp.span + j, target * lp.span + j)
    for i in range(0, count, VLEN):
        copy_words(lp.basic, cell * lp.room + i, target * lp.room + i)
    lp.offered[target] = lp.offered[cell]


@routine
def append(lp: Tableaux, cell: int, place: int, factor: float, has_margin: bool) -> None:
    """Give a line to one of the shared cuts, times ``factor``."""
    count, margin, nonbasic = lp.lines[cell], lp.variables, tail(lp.nonbasic, cell * lp.span)
    cut, new, at = tail(lp.cut_rows, place * lp.span), line(lp, cell, HEADER + count), line(lp, cell, AT)
    cut[margin] = -1 / factor if has_margin else 0.0

    held, basic, rows = 0, tail(lp.basic, cell * lp.room), line(lp, cell, HEADER)
    for i in range(count):
        lp.chosen[held] = i
        held += basic[i] <= margin
    value = splat(0.0)
    for j in range(0, lp.span, VLEN):
        part = pick(cut, nonbasic, j, margin + 1)
        value = multiply_add(part, load(at, j), value)
        for k in range(held):
            part = multiply_add(splat(cut[basic[lp.chosen[k]]]), load(rows, lp.chosen[k] * lp.span + j), part)
        store(new, j, part * splat(factor))
    new[margin + 1] += factor * (cut[margin + 1] + total(value))
    cut[margin] = 0.0
    basic[count], lp.lines[cell] = first_slack(lp) + place, count + 1


@routine
def shed(lp: Tableaux, cell: int) -> None:
    """Drop the lines of the loosest cuts. With many variables, few of the cuts matter to any one program."""
    basic, values = tail(lp.basic, cell * lp.room), tail(line(lp, cell, HEADER), lp.variables + 1)
    while lp.lines[cell] > lp.most_loose:
        loose, loosest, last = 0, -1, lp.lines[cell] - 1
        for i in range(last + 1):
            if basic[i] >= first_slack(lp):
                loose += 1
                if loosest < 0 or values[i * lp.span] > values[loosest * lp.span]:
                    loosest = i
        if loose <= lp.most_loose:
            return
        for j in range(0, lp.span, VLEN):
            store(line(lp, cell, HEADER + loosest), j, load(line(lp, cell, HEADER + last), j))
        basic[loosest], lp.lines[cell] = basic[last], last


@routine
def _steepness(lp: Tableaux, cell: int, index: int) -> float:
    """The squared length of a line's rates."""
    rates, squares = line(lp, cell, HEADER + index), splat(0.0)
    value, rates[lp.variables + 1] = rates[lp.variables + 1], 0.0
    for j in range(0, lp.span, VLEN):
        squares = multiply_add(load(rates, j), load(rates, j), squares)
    rates[lp.variables + 1] = value
    return total(squares)


@routine
def _worst_line(lp: Tableaux, cell: int, margin: float) -> tuple[int, float]:
    """The basic variable furthest out of bounds and its way back, or -1 once most of the margin is real."""
    values, worst, gap, excess = tail(line(lp, cell, HEADER), lp.variables + 1), -1, 0.0, 0.0
    for i in range(lp.lines[cell]):
        variable, value = min(lp.basic[cell * lp.room + i], lp.variables + 1), values[i * lp.span]
        way = min(max(value, lp.lower[variable]), lp.upper[variable]) - value
        beyond = abs(way) - margin * (_SLACK_MAY_MISS if variable > lp.variables else _BOX_MAY_MISS)
        if lp.span >= WIDE and beyond > 0:  # by distance, which saves more pivots than it costs
            beyond = way * way / _steepness(lp, cell, i)
        better = beyond > excess
        worst, gap, excess = (i if better else worst), (way if better else gap), max(beyond, excess)
    return worst, gap


@routine
def _place(lp: Tableaux, cell: int, column: int, value: float) -> None:
    """Put a nonbasic variable at one of its bounds."""
    variable = min(lp.nonbasic[cell * lp.span + column], lp.variables + 1)
    block = tail(line(lp, cell, 0), column)
    block[AT * lp.span] = value
    block[UP * lp.span], block[DOWN * lp.span] = lp.upper[variable] - value, value - lp.lower[variable]


@routine
def _least_of(values: Floats, count: int) -> tuple[int, float]:
    """The place and size of the least value. Infinities must follow them, up to a whole vector."""
    if count <= 2:
        return int(values[1] < values[0]), min(values[0], values[1])
    lows, start = load(values, 0), 0
    for j in range(VLEN, count, VLEN):
        lows = smaller(lows, load(values, j))
    best = least(lows)
    while start + VLEN < count and above(load(values, start), splat(best)) == 255:
        start += VLEN
    return min(start + lowest_bit(~above(load(values, start), splat(best))), count - 1), best


@routine
def _enter(lp: Tableaux, cell: int, leaving: int, gap: float) -> int:
    """The ratio test. Variables that reach their other bound first just move there. Returns a column, or -1."""
    rates, costs = line(lp, cell, HEADER + leaving), line(lp, cell, COSTS)
    up, down, zero, never = line(lp, cell, UP), line(lp, cell, DOWN), splat(0.0), splat(math.inf)
    chunks, value = lp.span // VLEN, lp.variables + 1
    bests = tail(lp.ratios, lp.span)
    for chunk in range(chunks):
        j = chunk * VLEN
        rate = load(rates, j)
        size = magnitude(rate)
        room = where_above(rate * splat(gap), zero, load(up, j), load(down, j))
        ratio = (magnitude(load(costs, j)) + splat(_TIE_BREAK)) / size
        ratio = where_above(size, splat(_LEAST_PIVOT), where_above(room, zero, ratio, never), never)
        store(lp.ratios, j, ratio)
        bests[chunk] = least(ratio)
    while True:
        chunk, best = _least_of(bests, chunks)
        if not best < math.inf:
            return -1
        column = chunk * VLEN + lowest_bit(~above(load(lp.ratios, chunk * VLEN), splat(best)))
        if column > lp.variables:
            return -1  # only after a NaN
        rising = rates[column] * gap > 0
        step = up[column] if rising else -down[column]
        if not abs(step * rates[column]) < abs(gap):
            return column
        variable = lp.nonbasic[cell * lp.span + column]
        _place(lp, cell, column, lp.upper[variable] if rising else lp.lower[variable])
        gap -= step * rates[column]
        for i in range(lp.lines[cell] + 1):
            costs[i * lp.span + value] += step * costs[i * lp.span + column]
        lp.ratios[column] = math.inf
        bests[chunk] = least(load(lp.ratios, chunk * VLEN))


@routine
def _pivot(lp: Tableaux, cell: int, leaving: int, column: int, bound: float) -> None:
    pivot, costs, value = line(lp, cell, HEADER + leaving), line(lp, cell, COSTS), lp.variables + 1
    scale = 1 / pivot[column]
    step, start = (bound - pivot[value]) * scale, line(lp, cell, AT)[column]
    # What each line gains for each unit that it holds of the entering variable.
    change = lp.ratios
    for j in range(0, lp.span, VLEN):
        store(change, j, load(pivot, j) * splat(-scale))
    change[column], change[value] = scale - 1, step
    if lp.span <= 2 * VLEN:
        last = lp.span - VLEN
        head, rest = load(change, 0), load(change, last)
        for i in range(lp.lines[cell] + 1):
            row = tail(costs, i * lp.span)
            factor, old_head, old_rest = splat(row[column]), load(row, 0), load(row, last)
            store(row, 0, multiply_add(factor, head, old_head))
            store(row, last, multiply_add(factor, rest, old_rest))
    else:
        for i in range(lp.lines[cell] + 1):
            row = tail(costs, i * lp.span)
            factor = splat(row[column])
            for j in range(0, lp.span if row[column] else 0, VLEN):
                store(row, j, multiply_add(factor, load(change, j), load(row, j)))
    for j in range(0, lp.span, VLEN):
        store(pivot, j, load(change, j))
    pivot[column], pivot[value] = scale, start + step

    here, there = cell * lp.room + leaving, cell * lp.span + column
    lp.basic[here], lp.nonbasic[there] = lp.nonbasic[there], lp.basic[here]
    _place(lp, cell, column, bound)


@routine
def _perturb(lp: Tableaux, cell: int) -> None:
    """Give each variable a small cost of its own for leaving its bound.

    Cuts that depend on few units can cancel, which leaves every cost zero and the pivots without a direction.
    """
    costs, up, down = line(lp, cell, COSTS), line(lp, cell, UP), line(lp, cell, DOWN)
    for j in range(lp.variables + 1):
        cost = _LEAST_COST * (1 + j * _GOLDEN - math.floor(j * _GOLDEN))
        costs[j] = max(costs[j], cost) if up[j] == 0 else min(costs[j], -cost) if down[j] == 0 else costs[j]


@routine
def solve(lp: Tableaux, cell: int) -> bool:
    """Pivot until the point has a good margin (true), or none seems left."""
    for pivots in range(50 + 10 * lp.lines[cell]):
        margin = best_margin(lp, cell)
        if not margin > _NO_MARGIN or lp.stop[0]:
            return False
        leaving, gap = _worst_line(lp, cell, margin)
        if leaving < 0:
            return True
        if pivots % _PERTURB_EVERY == _PERTURB_FROM:
            _perturb(lp, cell)
        column = _enter(lp, cell, leaving, gap)
        if column < 0:
            return False
        variable = min(lp.basic[cell * lp.room + leaving], lp.variables + 1)
        _pivot(lp, cell, leaving, column, lp.lower[variable] if gap > 0 else lp.upper[variable])
    return False


@routine
def read_point(lp: Tableaux, cell: int, point: Floats) -> None:
    """The tableau's point, moved into the box, then a 0 and a 1."""
    at, rows, margin = line(lp, cell, AT), line(lp, cell, HEADER), lp.variables
    for j in range(margin + 1):
        point[min(lp.nonbasic[cell * lp.span + j], margin)] = at[j]
    for i in range(lp.lines[cell]):
        variable = min(lp.basic[cell * lp.room + i], margin)
        point[variable] = min(max(rows[i * lp.span + margin + 1], lp.lower[variable]), lp.upper[variable])
    point[margin], point[margin + 1] = 0.0, 1.0
