"""Whether a cell has an interior. The answer rests on a checked point or a checked proof, or else on rationals."""

import math

from regions._enumerate.kernels.cuts import cell_point, clearance, is_box_side, orientation
from regions._enumerate.kernels.emptiness import proves_empty
from regions._enumerate.kernels.groups import lift_point
from regions._enumerate.kernels.simplex import (
    append,
    best_margin,
    first_slack,
    read_point,
    reset,
    shed,
    solve,
)
from regions._enumerate.kernels.state import HAS_INTERIOR, TableauCells, Tableaux
from regions._enumerate.kernels.ties import halted
from regions._jit.compiler import call_back, routine

_FAIR_SHARE = 1 / 16  # of the best margin
_RESTORED_AT_ONCE = 4


@routine
def _hold(ws: TableauCells, lp: Tableaux, cell: int, place: int) -> None:
    node = ws.cut_nodes[place]
    append(lp, cell, place, orientation(ws, node), not is_box_side(ws, node))


@routine
def _solves(ws: TableauCells, lp: Tableaux, cell: int) -> bool:
    """Bring the tableau up to date with the cell's cuts. Does it then seem to have a margin?"""
    if lp.lines[cell] < 0:
        reset(lp, cell)
    for place in range(lp.offered[cell], ws.cut_count[cell]):
        _hold(ws, lp, cell, place)
    lp.offered[cell] = ws.cut_count[cell]
    return solve(lp, cell)


@routine
def catch_up(ws: TableauCells, cell: int) -> None:
    """Make the pivots that the cell's latest cuts call for, once for all the copies to come."""
    lp = ws.grouped if ws.grouped.lines[cell] >= 0 else ws.full
    if lp.offered[cell] < ws.cut_count[cell] or lp.lines[cell] < 0:
        _solves(ws, lp, cell)
        shed(lp, cell)


@routine
def _restore_cuts(ws: TableauCells, cell: int, count: int) -> bool:
    """Give lines back to the cuts that the point just tested missed by most. False if there are none."""
    lp, restored = ws.full, 0
    for i in range(lp.lines[cell] + lp.variables + 1):
        j = i - lp.lines[cell]
        variable = lp.basic[cell * lp.room + i] if j < 0 else lp.nonbasic[cell * lp.span + j]
        if variable >= first_slack(lp):
            ws.heights[variable - first_slack(lp)] = math.inf
    while restored < _RESTORED_AT_ONCE:
        worst, lowest = -1, best_margin(lp, cell) / 2
        for place in range(count):
            if ws.heights[place] < lowest:
                worst, lowest = place, ws.heights[place]
        if worst < 0:
            break
        _hold(ws, lp, cell, worst)
        ws.heights[worst], restored = math.inf, restored + 1
    return restored > 0


@routine
def _finds_in_full(ws: TableauCells, cell: int, side: int) -> bool:
    lp, point, count = ws.full, cell_point(ws, cell), ws.cut_count[cell] - (side >= 0)
    while _solves(ws, lp, cell):
        read_point(lp, cell, point)
        if side >= 0:
            point[side >> 1] = ws.upper[side >> 1] if side & 1 else ws.lower[side >> 1]
        margin = ws.margins[cell] = clearance(ws, count, point)
        settled = lp.lines[cell] == ws.cut_count[cell] or margin > _FAIR_SHARE * best_margin(lp, cell)
        if settled or not _restore_cuts(ws, cell, count):
            if margin > 0:
                shed(lp, cell)
            return margin > 0
    return False


@routine
def _finds_in_groups(ws: TableauCells, cell: int) -> bool:
    if not _solves(ws, ws.grouped, cell):
        return False
    read_point(ws.grouped, cell, ws.group_point)
    lift_point(ws, cell_point(ws, cell))
    ws.margins[cell] = clearance(ws, ws.cut_count[cell], cell_point(ws, cell))
    return ws.margins[cell] > 0


@routine
def _search(ws: TableauCells, cell: int, side: int, may_be_empty: bool) -> int:
    """1 if it finds a point, -1 if it proves that there is none, and otherwise 0."""
    if ws.grouped.lines[cell] >= 0:
        if _finds_in_groups(ws, cell):
            return 1
        ws.grouped.lines[cell] = -1  # ``widened`` has the same memory
        empty = may_be_empty and not _solves(ws, ws.widened, cell) and proves_empty(ws, ws.widened, cell)
        ws.grouped.lines[cell] = -1
        if empty:
            return -1
    for attempt in range(2):
        if attempt:  # rounding builds up in a tableau as it is handed down
            reset(ws.full, cell)
        if _finds_in_full(ws, cell, side):
            return 1
        if halted(ws) or (may_be_empty and proves_empty(ws, ws.full, cell)):
            return -1
    return 0


@routine
def recentre(ws: TableauCells, cell: int) -> None:
    """Look for a good point of a cell that is known to have one."""
    _search(ws, cell, -1, False)


@routine
def has_interior(ws: TableauCells, cell: int, side: int) -> bool:
    """Whether some point satisfies every cut strictly. If ``side >= 0``, the last cut instead holds it there."""
    ws.margins[cell], ws.support_count = 0.0, -1
    found = _search(ws, cell, side, True)
    if found:
        return found > 0
    ws.asked_node, ws.asked_cuts, ws.support_count = side, ws.cut_count[cell] - (side >= 0), -1
    return call_back(ws.oracle, HAS_INTERIOR) != 0
