"""The linear-programming engine's cells. A cell is non-empty or empty only on a checked certificate."""

import math

from regions._base import Floats, Ints
from regions._enumerate.kernels.simplex import (
    COSTS,
    HEADER,
    POINT,
    append,
    is_box_side,
    kept_sign,
    line,
    orientation,
    read_point,
    reset,
    solve,
)
from regions._enumerate.kernels.state import (
    ABOVE,
    BELOW,
    CROSSES,
    HAS_INTERIOR,
    SAFETY,
    UNIT,
    ZERO,
    TableauCells,
)
from regions._enumerate.kernels.ties import (
    distance_to_solution,
    funnels_through,
    halted,
    is_zero,
    rank_is_at_most,
)
from regions._jit.compiler import call_back, routine, tail
from regions._jit.simd import VLEN, larger, load, multiply_add, splat, store, total

_NEGLIGIBLE = 1e-9  # a smaller weight in a combination is taken for noise
_SIFT_FROM = 12  # with fewer gates to come, testing them early saves less than it costs


@routine
def write_cut(ws: TableauCells, place: int, node: int) -> bool:
    """Put the node's row, scaled to norm 1, among the shared cuts. False if there is no room."""
    if place >= ws.room:
        ws.overflow = 1
        return False
    cut, scale = tail(ws.cut_rows, place * ws.span), 1 / ws.norm[node]
    for c in range(ws.variables):
        cut[c] = ws.rows[c * ws.stride + node] * scale
    if ws.bounded:
        cut[ws.variables + 1] = ws.rows[ws.dim * ws.stride + node] * scale
    ws.cut_nodes[place] = node
    ws.cut_errors[place] = (ws.error[node] * scale + (ws.variables + 12) * UNIT) * SAFETY
    return True


@routine
def _height(ws: TableauCells, place: int, point: Floats) -> float:
    terms = splat(0.0)
    for j in range(0, ws.span, VLEN):
        terms = multiply_add(load(ws.cut_rows, place * ws.span + j), load(point, j), terms)
    return total(terms)


@routine
def clearance(ws: TableauCells, count: int, point: Floats) -> float:
    """A lower bound on the point's margin to the first ``count`` cuts; positive only if it is inside."""
    lowest = 1.0
    for place in range(count):
        margin = kept_sign(ws, ws.cut_nodes[place]) * _height(ws, place, point) - ws.cut_errors[place]
        lowest = min(lowest, margin if margin == margin else -1.0)
    return lowest


@routine
def copy_cell(ws: TableauCells, cell: int, target: int) -> None:
    count, source, copy = ws.cut_count[cell], line(ws, cell, POINT), line(ws, target, POINT)
    for j in range(0, (HEADER + count) * ws.span, VLEN):
        store(copy, j, load(source, j))
    for j in range(ws.variables + 1):
        ws.nonbasic[target * ws.span + j] = ws.nonbasic[cell * ws.span + j]
    for i in range(count):
        ws.basic[target * ws.room + i] = ws.basic[cell * ws.room + i]
    ws.cut_count[target], ws.certain[target] = count, ws.certain[cell]


@routine
def recentre(ws: TableauCells, cell: int) -> None:
    """Look for a good point of a cell that is known to have one."""
    if solve(ws, cell) != 0 or not ws.certain[cell]:
        read_point(ws, cell)
        ws.certain[cell] = clearance(ws, ws.cut_count[cell], line(ws, cell, POINT)) > 0


@routine
def start_cell(ws: TableauCells, cell: int) -> None:
    """The frame's box, or the half-space of cones in which the constant is positive."""
    reset(ws, cell)
    ws.certain[cell] = ws.bounded
    if not ws.bounded:
        write_cut(ws, 0, ws.first_side + 2 * ws.dim)
        append(ws, cell)
        recentre(ws, cell)


@routine
def _empty_in_box(ws: TableauCells, cell: int) -> bool:
    """Is the combination of cuts that the costs propose negative all over the box?"""
    costs, combined, doubt = line(ws, cell, COSTS), ws.combination, 0.0
    for j in range(0, ws.span, VLEN):
        store(combined, j, splat(0.0))
    for column in range(ws.variables + 1):
        place = ws.nonbasic[cell * ws.span + column] - ws.variables - 1
        if place >= 0 and costs[column] < 0:
            signed = -costs[column] * orientation(ws, ws.cut_nodes[place])
            doubt += abs(signed) * (ws.cut_errors[place] + 2 * (ws.cut_count[cell] + 2) * UNIT)
            weight = splat(signed)
            for j in range(0, ws.span, VLEN):
                store(
                    combined,
                    j,
                    multiply_add(weight, load(ws.cut_rows, place * ws.span + j), load(combined, j)),
                )
    highest = splat(0.0)
    for j in range(0, ws.span, VLEN):
        part = load(combined, j)
        highest = highest + larger(part * load(ws.box_lower, j), part * load(ws.box_upper, j))
    return total(highest) < -doubt * SAFETY and doubt > _NEGLIGIBLE * UNIT


@routine
def _list_support(ws: TableauCells, cell: int) -> int:
    """Put the cuts and sides in the proposed combination in ``asked``, with signed weights in ``hint``."""
    costs, count, strict = line(ws, cell, COSTS), 0, False
    for column in range(ws.variables + 1):
        variable, weight = ws.nonbasic[cell * ws.span + column], costs[column]
        if variable > ws.variables and weight < -_NEGLIGIBLE:
            node = ws.cut_nodes[variable - ws.variables - 1]
            weight *= -orientation(ws, node)
            strict |= not is_box_side(ws, node)
        elif ws.bounded and variable < ws.variables and abs(weight) > _NEGLIGIBLE:
            node = ws.first_side + 2 * variable + (weight > 0)
            weight = abs(weight) * ws.norm[node]
        else:
            continue
        ws.asked[count], ws.hint[count] = node, weight
        count += 1
    return count if strict else 0


@routine
def _cancels(ws: TableauCells, count: int) -> bool:
    """Do the asked rows add up to exactly zero, with weights of the signs in ``hint``? Then none is positive."""
    if count < 2:
        return False
    unknowns, central = count - 1, 1
    for i in range(count):
        central &= ws.central[ws.asked[i]]
    equations = ws.dim + 1 - central
    if unknowns > equations or not (
        unknowns == equations or rank_is_at_most(ws, count, unknowns) or funnels_through(ws, count, unknowns)
    ):
        return False

    span, error, missed, lightest = (unknowns + VLEN - 1) // VLEN * VLEN, 0.0, 0.0, math.inf
    for i in range(count):
        relative = ws.error[ws.asked[i]] / ws.norm[ws.asked[i]] + 2 * UNIT
        error, missed = error + relative, missed + abs(ws.hint[i]) * (relative + (count + 2) * UNIT)
        lightest = min(lightest, abs(ws.hint[i]))
    for c in range(equations):
        residual = 0.0
        store(ws.matrix, (c + 1) * span - VLEN, splat(0.0))
        for i in range(count):
            entry = ws.rows[c * ws.stride + ws.asked[i]] / ws.norm[ws.asked[i]]
            residual += entry * ws.hint[i]
            if i < unknowns:
                ws.matrix[c * span + i] = entry
        ws.equation_errors[c], ws.residuals[c] = error, abs(residual) + missed
    return distance_to_solution(ws, equations, unknowns, span, float(count)) < lightest


@routine
def has_interior(ws: TableauCells, cell: int, side: int) -> bool:
    """Whether some point satisfies every cut strictly. If ``side >= 0``, the last cut instead holds it there."""
    count, point, support = ws.cut_count[cell], line(ws, cell, POINT), 0
    for attempt in range(2):
        if attempt:  # rounding builds up in a tableau as it is handed down
            reset(ws, cell)
            for _ in range(count):
                append(ws, cell)
        if solve(ws, cell) >= 0:
            read_point(ws, cell)
            if side >= 0:
                point[side >> 1] = ws.upper[side >> 1] if side & 1 else ws.lower[side >> 1]
            ws.certain[cell] = clearance(ws, count - (side >= 0), point) > 0
            if ws.certain[cell]:
                return True
        if halted(ws) or (ws.bounded and _empty_in_box(ws, cell)):
            return False
        support = _list_support(ws, cell)
        if _cancels(ws, support):
            return False
    ws.certain[cell] = 0
    ws.asked_count, ws.asked_node, ws.asked_cuts = support, side, count - (side >= 0)
    return call_back(ws.oracle, HAS_INTERIOR) != 0


@routine
def _reaches(ws: TableauCells, cell: int, spare: int, node: int, side: int) -> bool:
    ws.on[node] = ws.far_side = side
    copy_cell(ws, cell, spare)
    append(ws, spare)
    return has_interior(ws, spare, -1)


@routine
def classify(ws: TableauCells, cell: int, spare: int, node: int) -> int:
    """How the node's row lies on the cell. If it crosses, ``spare`` is left holding one side."""
    if is_zero(ws, node):
        return ZERO
    place, was_on = ws.cut_count[cell], ws.on[node]
    if not write_cut(ws, place, node):
        return ZERO
    constant = ws.cut_rows[place * ws.span + ws.variables + 1]
    if abs(constant) > 0.5 * SAFETY + ws.cut_errors[place]:  # it outweighs the rest anywhere in the box
        return ABOVE if constant > 0 else BELOW
    height = _height(ws, place, line(ws, cell, POINT))
    near = 1 if height > 0 else 0
    ws.near_is_certain = ws.certain[cell] and abs(height) > ws.cut_errors[place]
    if not ws.near_is_certain and not _reaches(ws, cell, spare, node, near):
        verdict = BELOW if near else ABOVE
    elif _reaches(ws, cell, spare, node, 1 - near):
        verdict = CROSSES
    else:
        verdict = ABOVE if near else BELOW
    ws.on[node] = was_on
    return verdict


@routine
def divide(ws: TableauCells, cell: int, spare: int, node: int) -> int:
    """Cut along the row just classified. Returns the side left in ``cell``; ``spare`` has the other."""
    near, was_on = 1 - ws.far_side, ws.on[node]
    ws.on[node], ws.certain[cell] = near, ws.near_is_certain
    append(ws, cell)
    recentre(ws, cell)
    ws.on[node] = was_on
    return near


@routine
def sift(ws: TableauCells, cell: int, spare: int, nodes: Ints, count: int, entering: bool) -> int:
    """Set the gates that miss the cell, if that is worth doing early, and keep the rest in ``nodes``."""
    if count < _SIFT_FROM or not (entering or ws.depth % 4 == 0):
        return count
    kept = 0
    for i in range(count):
        verdict = classify(ws, cell, spare, nodes[i])
        ws.on[nodes[i]] = verdict == ABOVE
        nodes[kept] = nodes[i]
        kept += verdict == CROSSES
        if i - kept < i // 8 - 1 or halted(ws):  # nearly all cross, so leave the rest untested
            for j in range(i + 1, count):
                nodes[kept + j - i - 1] = nodes[j]
            return kept + count - i - 1
    return kept


@routine
def find_centre(ws: TableauCells, cell: int) -> None:
    point = line(ws, cell, POINT)
    for c in range(ws.dim):
        ws.centre[c] = point[c] if ws.bounded else point[c] / point[ws.dim]
    ws.centre[ws.dim] = 1.0


@routine
def describe(ws: TableauCells, cell: int) -> bool:
    """List the cell's cuts in ``asked`` and put a point in ``centre``. Is the point surely inside?"""
    find_centre(ws, cell)
    ws.asked_count = ws.cut_count[cell]
    for place in range(ws.cut_count[cell]):
        ws.asked[place] = ws.cut_nodes[place]
    margin = clearance(ws, ws.cut_count[cell], line(ws, cell, POINT))
    if ws.bounded:  # off the sides of the box, for at most half of the margin
        for c in range(ws.dim):
            ws.centre[c] += margin / 4 * ((ws.lower[c] + ws.upper[c]) / 2 - ws.centre[c])
    return margin > 64 * UNIT
