"""Programs with few variables, for a network with many inputs and a narrow first layer.

Only the image of the box under that layer matters. Inputs that move the image in much the same direction form a
group, which moves as one variable from -1 to 1. The groups reach most of the image, so ``grouped`` finds a point
of nearly every cell. ``widened`` lets them go further, to reach about all of it, so what is empty there is
probably empty. Both only propose: points and proofs are checked in the full coordinates.
"""

from regions._base import Floats
from regions._enumerate.kernels.state import TableauCells
from regions._jit.compiler import routine, tail
from regions._jit.simd import VLEN, larger, load, multiply_add, pick, smaller, splat, store, total


@routine
def project_cut(ws: TableauCells, place: int) -> None:
    """Write one of the shared cuts in terms of the groups."""
    cut, short = tail(ws.cut_rows, place * ws.span), tail(ws.grouped.cut_rows, place * ws.grouped.span)
    for j in range(0, ws.grouped.span, VLEN):
        store(short, j, splat(0.0))
    for c in range(ws.dim):
        short[ws.group_of[c]] += cut[c] * ws.group_steps[c]
    constant = splat(0.0)
    for j in range(0, ws.span, VLEN):
        constant = multiply_add(load(cut, j), load(ws.box_middle, j), constant)
    short[ws.grouped.variables + 1] = total(constant)


@routine
def lift_point(ws: TableauCells, point: Floats) -> None:
    """The point of the box that ``group_point`` stands for."""
    for j in range(0, ws.span, VLEN):
        moves = pick(ws.group_point, ws.group_of, j, ws.grouped.variables)
        moved = multiply_add(moves, load(ws.group_steps, j), load(ws.box_middle, j))
        store(point, j, smaller(larger(moved, load(ws.box_lower, j)), load(ws.box_upper, j)))
