"""A dual simplex method that proposes the largest ball in a polyhedron: its Chebyshev ball.

It maximises the least distance t to the walls, over the box less a margin r. Each basis proves a bound on the
radius, and that bound is the next r. So the box's sides cost no lines, however many dimensions there are.
``regions._jit.simplex`` has the ratio test and the pivot, and explains their terms.

Variables are numbered: the coordinates, then t, then each wall's slack. The tableau has a line for each basic
variable, and under those the costs, which give t. Its columns are the nonbasic variables, then the constants.
"""

import math

from regions._base import Bits, Floats, Ints
from regions._jit.compiler import Counter, Workspace, lowest_bit, routine, tail
from regions._jit.simd import VLEN, larger, load, multiply_add, splat, store, total, where_above
from regions._jit.simplex import WORK_LINES, flipped, pivot, ratio_test
from regions._jit.vectors import clear, copy_row, dot

# What is kept for each column. Its variable is AT its LOWER or UPPER bound, or in the MIDDLE, by the sign of SIDE,
# and can go so far UP and DOWN. The margin INSETs the bounds of coordinates only. WORK is scratch.
LOWER, UPPER, MIDDLE, INSET, SIDE, AT, UP, DOWN, WORK = range(9)
FACTS = WORK + WORK_LINES

# These tolerances only steer: what the simplex method proposes is checked afterwards.
_MAY_MISS = 1e-11  # of the radius
_LEAST_PIVOT = 1e-10
_TIE_BREAK = 1e-18
_LEAST_ROOM = 1e-290  # lets a coordinate change sides even where the margin has made its bounds meet


class Balls(Workspace):
    """Polyhedra that share a box and some rows. Lines of ``walls``, ``tableau`` and ``facts`` have ``span`` floats."""

    dim: int
    span: int
    regions: int
    # A row (a, c) means ``a @ (x / scale) + c >= 0``. It has a high part, a low part, and their error in the 1-norm.
    rows: Floats
    offsets: Ints  # of each region's own rows
    shared: Floats
    shared_count: int
    scale: Floats
    box: Floats  # the lower sides, then the upper ones
    origins: Floats  # a point near each region, from which its program measures; it may be moved

    count: Counter  # of the walls in hand
    walls: Floats  # as distances
    low_walls: Floats  # what their slopes have lost by rounding
    lower: Floats
    upper: Floats
    errors: Floats  # of each wall, at any point with ``x / scale`` in the unit cube
    slope_errors: Floats  # of each entry of its normal, and of that normal's length
    extents: Floats  # how far from the origin a bound is to hold, in each coordinate; then a 0 and a 1
    weight_errors: Floats  # of the multiplier in each column
    tableau: Floats
    facts: Floats
    basic: Ints
    nonbasic: Ints

    radii: Floats
    centres: Floats  # from the origins
    supports: Bits
    most_walls: int


@routine
def line(ws: Balls, index: int) -> Floats:
    """One line of the tableau. Line ``count`` has the costs."""
    return tail(ws.tableau, index * ws.span)


@routine
def fact(ws: Balls, kind: int) -> Floats:
    """One kind of fact, for every column."""
    return tail(ws.facts, kind * ws.span)


@routine
def solve(ws: Balls, limit: float) -> float:
    """Solve the program on the walls in hand. Returns the radius, which is at most ``limit``."""
    _start(ws, limit)
    return _optimise(ws, limit)


@routine
def solve_again(ws: Balls, limit: float) -> float:
    """Likewise from the last basis, once the walls and the box are seen from another origin."""
    constant = ws.dim + 1
    values = fact(ws, WORK)  # of the nonbasic variables, where the coordinates and t are zero
    clear(values, 0, ws.span)
    for column in range(constant):
        variable = ws.nonbasic[column]
        values[column] = _value_at_origin(ws, variable)
        if variable < ws.dim:
            _make_nonbasic(ws, column, variable, int(fact(ws, SIDE)[column]))
    for i in range(ws.count + 1):
        value = _value_at_origin(ws, ws.basic[i]) if i < ws.count else 0.0
        line(ws, i)[constant] = value - dot(line(ws, i), values, ws.span)
    return _optimise(ws, limit)


@routine
def _value_at_origin(ws: Balls, variable: int) -> float:
    wall = variable - ws.dim - 1
    return ws.walls[wall * ws.span + ws.dim + 1] if wall >= 0 else 0.0


@routine
def _optimise(ws: Balls, limit: float) -> float:
    """Pivot until no basic variable is out of bounds."""
    for _ in range(20 + 10 * ws.count):
        radius = _place(ws, limit)
        leaving, gap = _choose_leaving(ws, radius)
        if leaving < 0:
            break
        column = _choose_entering(ws, radius, leaving, gap)
        if column < 0:
            break
        pivot(ws.tableau, ws.count + 1, ws.span, line(ws, leaving), column, fact(ws, WORK))
        entering = ws.nonbasic[column]
        _make_nonbasic(ws, column, ws.basic[leaving], -1 if gap > 0 else 1)
        ws.basic[leaving] = entering
    return _place(ws, limit)


@routine
def _start(ws: Balls, limit: float) -> None:
    """Write the first tableau, in which the slacks are basic and t is at its limit."""
    t = ws.dim
    constant = ws.dim + 1
    copy_row(ws.tableau, ws.walls, ws.count * ws.span)
    for i in range(ws.count):
        line(ws, i)[t] = -1.0
        ws.basic[i] = ws.dim + 1 + i

    costs = line(ws, ws.count)
    for j in range(ws.dim):
        side = int(ws.upper[j] < math.inf) - int(ws.lower[j] > -math.inf)  # its only bound, or the middle
        _make_nonbasic(ws, j, j, side)
        costs[j] = 0.0
    _make_nonbasic(ws, t, t, 1)
    fact(ws, UPPER)[t] = limit
    costs[t] = 1.0
    fact(ws, MIDDLE)[constant] = 1.0
    costs[constant] = 0.0


@routine
def _make_nonbasic(ws: Balls, column: int, variable: int, side: int) -> None:
    """Give a column to the variable, which is at its lower bound, middle or upper bound for a side of -1, 0 or 1."""
    if variable < ws.dim:
        low, high = ws.lower[variable], ws.upper[variable]
    elif variable == ws.dim:
        low, high = -math.inf, math.inf
    else:
        low, high = 0.0, math.inf
    ws.nonbasic[column] = variable
    fact(ws, LOWER)[column] = low
    fact(ws, UPPER)[column] = high
    fact(ws, MIDDLE)[column] = low / 2 + high / 2 if high - low < math.inf else 0.0
    fact(ws, SIDE)[column] = side
    fact(ws, INSET)[column] = variable < ws.dim


@routine
def _place(ws: Balls, limit: float) -> float:
    """Find the radius at which t equals the margin, move the nonbasic variables to suit it, and return it."""
    costs = line(ws, ws.count)
    at = fact(ws, AT)
    sides = fact(ws, SIDE)
    insets = fact(ws, INSET)
    zero = splat(0.0)

    # With a margin of r, t is ``height - r * fall``.
    height = zero
    fall = zero
    for j in range(0, ws.span, VLEN):
        side = load(sides, j)
        position = where_above(zero, side, load(fact(ws, LOWER), j), load(fact(ws, MIDDLE), j))
        position = where_above(side, zero, load(fact(ws, UPPER), j), position)
        store(at, j, position)
        height = multiply_add(load(costs, j), position, height)
        fall = multiply_add(load(costs, j), side * load(insets, j), fall)
    radius = min(total(height) / (1 + total(fall)), limit)

    for j in range(0, ws.span, VLEN):
        outward = load(sides, j) * load(insets, j)
        store(at, j, multiply_add(outward, splat(-radius), load(at, j)))
    return radius


@routine
def _choose_leaving(ws: Balls, radius: float) -> tuple[int, float]:
    """The line that is furthest out of bounds, by the steepest edge, and its gap. The line is -1 if there is none."""
    leaving = -1
    leaving_gap = 0.0
    worst = 0.0
    for i in range(ws.count):
        rates = line(ws, i)
        variable = ws.basic[i]
        value = dot(rates, fact(ws, AT), ws.span)
        if variable < ws.dim:
            gap = min(max(value, ws.lower[variable] + radius), ws.upper[variable] - radius) - value
        elif variable == ws.dim:
            gap = 0.0
        else:
            gap = max(0.0, -value)
        if abs(gap) > _MAY_MISS * abs(radius):
            constant = rates[ws.dim + 1]
            squared_length = abs(dot(rates, rates, ws.span) - constant**2)
            violation = gap * gap / (1 + squared_length)
            if violation > worst:
                leaving = i
                leaving_gap = gap
                worst = violation
    return leaving, leaving_gap


@routine
def _choose_entering(ws: Balls, radius: float, leaving: int, gap: float) -> int:
    """Run the ratio test and make its flips. Returns the entering column, or -1."""
    sides = fact(ws, SIDE)
    up = fact(ws, UP)
    down = fact(ws, DOWN)
    zero = splat(0.0)
    for j in range(0, ws.span, VLEN):
        at = load(fact(ws, AT), j)
        inset = splat(radius) * load(fact(ws, INSET), j)
        room_up = larger(splat(_LEAST_ROOM), load(fact(ws, UPPER), j) - at - inset)
        room_down = larger(splat(_LEAST_ROOM), at - load(fact(ws, LOWER), j) - inset)
        store(up, j, where_above(load(sides, j), zero, zero, room_up))
        store(down, j, where_above(zero, load(sides, j), zero, room_down))
    constant = ws.dim + 1
    up[constant] = 0.0
    down[constant] = 0.0

    rates = line(ws, leaving)
    costs = line(ws, ws.count)
    work = fact(ws, WORK)
    entering = ratio_test(rates, costs, up, down, ws.span, gap, _LEAST_PIVOT, _TIE_BREAK, work)
    for start in range(0, ws.span, VLEN):
        flips = flipped(work, ws.span, start)
        while flips:
            column = start + lowest_bit(flips)
            sides[column] = 1.0 if rates[column] * gap > 0 else -1.0
            flips &= flips - 1
    return entering
