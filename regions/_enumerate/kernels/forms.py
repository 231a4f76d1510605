"""Affine *forms* in a cell's coordinates and a fold's variables: their sums, and their ranges on the cell.

Each variable stands for a row whose norm is at most 1, so a form's error is bounded in the L1 norm, like a row's.
A form has a *head*, which is laid out like a vertex, and a *tail* with a column for each variable. Only the chunks of
a tail from the first to the last that may not be zero are stored.
"""

import math
from typing import Any

from regions._base import Floats, Ints
from regions._enumerate.kernels.state import CHUNK, Folds, VertexCells
from regions._enumerate.kernels.vertex_signs import widest_radius
from regions._jit.compiler import routine, tail
from regions._jit.simd import (
    MANY_REGISTERS,
    VLEN,
    greatest,
    larger,
    least,
    load,
    magnitude,
    multiply_add,
    smaller,
    splat,
    store,
    total,
)
from regions._rounding import SAFETY, UNDERFLOW, relative_error

_NO_START = 1 << 40  # of a form without a tail


@routine
def take_corners(ws: VertexCells, cell: int) -> None:
    """Lay the cell's vertices out with one in each lane, for ``bound``. The first fills the lanes left over."""
    folds, count = ws.folds, ws.vertex_count[cell]
    folds.corner_groups = (count + VLEN - 1) // VLEN
    for vertex in range(folds.corner_groups * VLEN):
        coordinates = tail(ws.vertices, (cell * ws.room + (vertex if vertex < count else 0)) * VLEN)
        for c in range(ws.dim):
            folds.corners[((vertex >> 3) * ws.dim + c) * VLEN + (vertex & 7)] = coordinates[c]
    folds.radius[0] = widest_radius(ws, cell)


@routine
def is_nothing(folds: Folds, form: int) -> bool:
    return folds.norms[form] + folds.errors[form] == 0


@routine
def set_head(folds: Folds, form: int, head: Any, norm: float, error: float) -> None:
    """Make a form that has no tail."""
    store(folds.heads, form * VLEN, head)
    folds.norms[form], folds.errors[form] = norm, error
    folds.starts[form], folds.ends[form] = _NO_START, 0


@routine
def take_row(ws: VertexCells, node: int) -> None:
    """Make the node's form from its row."""
    folds = ws.folds
    set_head(folds, node, splat(0.0), ws.norm[node], ws.error[node])
    for c in range(ws.dim + 1):
        folds.heads[node * VLEN + c] = ws.rows[c * ws.stride + node]


@routine
def copy_form(folds: Folds, source: int, form: int) -> None:
    """The two share a tail, which is never changed."""
    store(folds.heads, form * VLEN, load(folds.heads, source * VLEN))
    folds.norms[form], folds.errors[form] = folds.norms[source], folds.errors[source]
    folds.starts[form], folds.ends[form] = folds.starts[source], folds.ends[source]
    folds.places[form] = folds.places[source]


@routine
def add_term(folds: Folds, count: int, source: int, weight: float) -> int:
    """List a term for ``add_up``, unless it is zero. Returns how many there are."""
    folds.term_sources[count], folds.term_weights[count] = source, weight
    return count + ((weight != 0) & (folds.norms[source] + folds.errors[source] != 0))


@routine
def add_up(folds: Folds, form: int, count: int, head: Any, error: float, column: int, size: float) -> None:
    """Make the sum of the listed terms, a ``head`` that is off by ``error``, and ``size`` times one more variable.

    That is the one in this ``column``, which no term reads, or none for -1. The weights may have two roundings each.
    """
    rounding = relative_error(count + 4)
    error += rounding * (total(magnitude(head)) + size)
    start, end = _NO_START, 0
    other, tails = splat(0.0), 0
    for term in range(count):  # two sums, so that each need not wait for the product before
        source, weight = folds.term_sources[term], folds.term_weights[term]
        head, other = other, multiply_add(splat(weight), load(folds.heads, source * VLEN), head)
        error += abs(weight) * (folds.errors[source] + rounding * folds.norms[source])
        folds.term_sources[tails], folds.term_weights[tails] = source, weight
        tails += folds.ends[source] != 0
        start, end = min(start, folds.starts[source]), max(end, folds.ends[source])
    head = head + other
    if column >= 0:
        start, end = min(start, column & -CHUNK), (column & -CHUNK) + CHUNK
    if folds.arena_used + end - start > folds.arena_room:
        folds.is_full, start, end = 1, _NO_START, 0

    place = folds.arena_used - start
    norms = magnitude(head)
    for first in range(start, end, CHUNK):
        norms = norms + _add_chunk(folds, tails, first, place + first)
    if end:
        folds.arena_used += end - start
    if end and column >= 0:
        folds.arena[place + column] = size

    set_head(
        folds, form, head, total(norms) + size, error * SAFETY + UNDERFLOW * ((count > 0) | (error != 0))
    )
    folds.starts[form], folds.ends[form], folds.places[form] = start, end, place


@routine
def _add_chunk(folds: Folds, count: int, first: int, place: int) -> Any:
    """Write one chunk of a sum's tail to the arena. Returns its magnitudes, added up in each lane."""
    a = b = splat(0.0)
    for term in range(count):
        chunk, weight = _chunk_of(folds, folds.term_sources[term], first), splat(folds.term_weights[term])
        a = multiply_add(weight, load(chunk, 0), a)
        b = multiply_add(weight, load(chunk, VLEN), b)
    store(folds.arena, place, a)
    store(folds.arena, place + VLEN, b)
    return magnitude(a) + magnitude(b)


@routine
def _chunk_of(folds: Folds, form: int, column: int) -> Floats:
    """The form's tail from this column on. One that is not stored is read from the zeros that begin the arena."""
    is_stored = (folds.starts[form] <= column) & (column < folds.ends[form])
    return tail(folds.arena, (folds.places[form] + column) * is_stored)


@routine
def add_to_block(folds: Folds, forms: Ints, sources: Ints, weights: Floats, count: int) -> None:
    """Add weighted sums of the same ``count`` sources to eight forms that have no tails yet.

    Each source has eight weights in a row. This is most of a fold's work, and each source is read once for all eight.
    """
    live, start, end = 0, _NO_START, 0
    for link in range(count):
        source = sources[link]
        folds.term_sources[live], folds.term_links[live] = source, link * VLEN
        is_live = folds.norms[source] + folds.errors[source] != 0
        live += is_live
        start = min(start, folds.starts[source] if is_live else _NO_START)
        end = max(end, folds.ends[source] * is_live)
    if folds.arena_used + VLEN * (end - start) > folds.arena_room:
        folds.is_full, start, end = 1, _NO_START, 0

    tails = _add_to_heads(folds, forms, weights, live)
    place, length = folds.arena_used - start, max(end - start, 0)
    for column in range(start, end, CHUNK if MANY_REGISTERS else VLEN):
        _write_block_chunk(folds, weights, tails, column, tail(folds.arena, place + column), length)
    for lane in range(VLEN):
        form, own = forms[lane], place + lane * length
        norms = magnitude(load(folds.heads, form * VLEN))
        for column in range(start, end, VLEN):
            norms = norms + magnitude(load(folds.arena, own + column))
        folds.norms[form] = total(norms)
        folds.starts[form], folds.ends[form], folds.places[form] = start, end, own
    folds.arena_used += VLEN * length


@routine
def _add_to_heads(folds: Folds, forms: Ints, weights: Floats, count: int) -> int:
    """And complete the errors. Only the terms with tails stay listed, and their number is returned."""
    rounding = relative_error(count + 2)
    a = b = c = d = e = f = g = h = errors = sizes = splat(0.0)
    tails = 0
    for term in range(count):
        source, link = folds.term_sources[term], folds.term_links[term]
        head, w = load(folds.heads, source * VLEN), tail(weights, link)
        a, b = multiply_add(splat(w[0]), head, a), multiply_add(splat(w[1]), head, b)
        c, d = multiply_add(splat(w[2]), head, c), multiply_add(splat(w[3]), head, d)
        e, f = multiply_add(splat(w[4]), head, e), multiply_add(splat(w[5]), head, f)
        g, h = multiply_add(splat(w[6]), head, g), multiply_add(splat(w[7]), head, h)
        own = magnitude(load(w, 0))
        errors = multiply_add(own, splat(folds.errors[source] + rounding * folds.norms[source]), errors)
        sizes = sizes + own
        folds.term_sources[tails], folds.term_links[tails] = source, link
        tails += folds.ends[source] != 0

    store(folds.lanes, 0, errors)
    store(folds.lanes, VLEN, sizes)
    for lane, sums in enumerate((a, b, c, d, e, f, g, h)):
        form = forms[lane]
        head = load(folds.heads, form * VLEN)
        store(folds.heads, form * VLEN, head + sums)
        if folds.lanes[VLEN + lane] != 0:
            error = folds.errors[form] + folds.lanes[lane] + relative_error(1) * total(magnitude(head))
            folds.errors[form] = error * SAFETY + UNDERFLOW
    return tails


@routine
def _write_block_chunk(
    folds: Folds, weights: Floats, count: int, column: int, out: Floats, step: int
) -> None:
    """As many of the eight tails' columns as fill the registers. Each tail is a ``step`` after the one before."""
    a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = e0 = e1 = f0 = f1 = g0 = g1 = h0 = h1 = splat(0.0)
    for term in range(count):
        chunk, w = _chunk_of(folds, folds.term_sources[term], column), tail(weights, folds.term_links[term])
        x = load(chunk, 0)
        a0, b0 = multiply_add(splat(w[0]), x, a0), multiply_add(splat(w[1]), x, b0)
        c0, d0 = multiply_add(splat(w[2]), x, c0), multiply_add(splat(w[3]), x, d0)
        e0, f0 = multiply_add(splat(w[4]), x, e0), multiply_add(splat(w[5]), x, f0)
        g0, h0 = multiply_add(splat(w[6]), x, g0), multiply_add(splat(w[7]), x, h0)
        if MANY_REGISTERS:
            x = load(chunk, VLEN)
            a1, b1 = multiply_add(splat(w[0]), x, a1), multiply_add(splat(w[1]), x, b1)
            c1, d1 = multiply_add(splat(w[2]), x, c1), multiply_add(splat(w[3]), x, d1)
            e1, f1 = multiply_add(splat(w[4]), x, e1), multiply_add(splat(w[5]), x, f1)
            g1, h1 = multiply_add(splat(w[6]), x, g1), multiply_add(splat(w[7]), x, h1)
    for lane, sums in enumerate((a0, b0, c0, d0, e0, f0, g0, h0)):
        store(out, lane * step, sums)
    if MANY_REGISTERS:
        for lane, sums in enumerate((a1, b1, c1, d1, e1, f1, g1, h1)):
            store(out, lane * step + VLEN, sums)


@routine
def bound(ws: VertexCells, form: int) -> tuple[float, float]:
    """The least and the most that the form can be on the cell, with each variable in its range."""
    folds = ws.folds
    middle = spread = splat(0.0)
    for column in range(folds.starts[form], folds.ends[form], VLEN):
        weights, variable = load(folds.arena, folds.places[form] + column), folds.first_new + column
        middle = multiply_add(weights, load(folds.middles, variable), middle)
        spread = multiply_add(magnitude(weights), load(folds.spreads, variable), spread)

    head = tail(folds.heads, form * VLEN)
    constant = splat(head[ws.dim] + total(middle))
    low, high = splat(1e308), splat(-1e308)
    for group in range(folds.corner_groups):
        heights = constant
        for c in range(ws.dim):
            heights = multiply_add(splat(head[c]), load(folds.corners, (group * ws.dim + c) * VLEN), heights)
        low, high = smaller(low, heights), larger(high, heights)

    rounding = folds.radius[0] + relative_error(4 * folds.ends[form] + 32)
    doubt = (total(spread) + folds.errors[form] + folds.norms[form] * rounding + UNDERFLOW) * SAFETY
    if not doubt < 1e300:
        return math.nan, math.nan  # which decide nothing
    return least(low) - doubt, greatest(high) + doubt
