"""Rows as sums of two floats, for networks so deep that one float's error bound would swamp them.

What the high parts lose in a sum is caught, so only the sum of those losses is rounded. A sparse stage catches it by
Knuth's two-sum. A dense stage has a cheaper way: each sum starts from an *offset* of four times the size S of its
terms. Every partial sum is then between 3 S and 5 S, so the difference of two is exact, and one fused multiply-add
gives what a step has lost. That is at most 5 u S for each term and each column, so adding up n losses rounds
away less than 3 (n + 3)**2 u**2 S.
"""

import math
from typing import Any

from regions._base import Floats
from regions._enumerate.kernels.state import DOUBLES, LARGEST_NORM, PANEL, SPARSE, RowState
from regions._jit.compiler import Singles, routine, tail
from regions._jit.simd import VLEN, fused, load, magnitude, multiply_add, splat, store, where_above
from regions._jit.vectors import two_sum, whole_vectors
from regions._rounding import LEAST_FACTOR, SAFETY, UNDERFLOW, relative_error

_BLURRED = 1e-6  # only steers: rows with errors of this share are refreshed from rationals


@routine
def stage_rounding(ws: RowState, stage: int, terms: int) -> float:
    """The share of their size by which a sum of so many of the stage's terms is off, in the 1-norm."""
    squared = relative_error(terms + 3) ** 2
    return 4 * squared if ws.storage[stage] == SPARSE else 3 * (ws.dim + 1) * squared


@routine
def _list_sources(ws: RowState, stage: int) -> int:
    """List in ``source_columns`` the sources that are not exactly zero, and count them. The rest get no error."""
    reads = tail(ws.reads, ws.first_read[stage])
    live = 0
    for k in range(ws.first_read[stage + 1] - ws.first_read[stage]):
        node = reads[k]
        passes = (ws.on[node] != 0) | (ws.slope[node] != 0)
        ws.source_errors[k] = 0.0
        ws.source_columns[live] = k
        live += passes & (ws.norm[node] + ws.error[node] != 0)
    return live


@routine
def _gather(ws: RowState, stage: int, live: int, span: int, rounding: float) -> None:
    """Write each listed source's gated row: its high part, that part's norm, and after ``span`` floats its low part."""
    reads = tail(ws.reads, ws.first_read[stage])
    for place in range(live):
        k = ws.source_columns[place]
        node = reads[k]
        source = tail(ws.sources, 2 * k * span)
        gain = 1.0 if ws.on[node] else ws.slope[node]
        ws.source_errors[k] = abs(gain) * (ws.fine_error[node] + rounding * ws.norm[node]) + LEAST_FACTOR
        for c in range(ws.dim + 1):
            source[c] = ws.rows[c * ws.stride + node]
            source[span + c] = ws.low_rows[c * ws.stride + node]
        for c in range(0, span if gain != 1 else 0, VLEN):
            high, factor = load(source, c), splat(gain)
            lost = fused(factor, high, splat(0.0) - factor * high)
            store(source, c, factor * high)
            store(source, span + c, multiply_add(factor, load(source, span + c), lost))
        source[ws.dim + 1] = abs(gain) * ws.norm[node]


@routine
def _multiply_sparse(ws: RowState, stage: int, span: int) -> None:
    """One unit at a time, with its columns in a vector."""
    out = tail(ws.sources, 2 * (ws.first_read[stage + 1] - ws.first_read[stage]) * span)
    for node in range(ws.first_node[stage], ws.first_node[stage] + ws.width[stage]):
        for c in range(0, ws.dim + 1, VLEN):
            high = low = splat(0.0)
            error = 0.0
            for link in range(ws.link_offsets[node], ws.link_offsets[node + 1]):
                k = ws.link_columns[link]
                if ws.source_errors[k] != 0:
                    weight, source = splat(ws.link_weights[link]), tail(ws.sources, 2 * k * span + c)
                    product = weight * load(source, 0)
                    lost = fused(weight, load(source, 0), splat(0.0) - product)
                    high, lost_in_sum = two_sum(high, product)
                    low = low + (multiply_add(weight, load(source, span), lost) + lost_in_sum)
                    error += abs(ws.link_weights[link]) * ws.source_errors[k]
            store(out, c, high)
            store(out, span + c, low)
            ws.fine_error[node] = error
        for c in range(ws.dim + 1):
            ws.rows[c * ws.stride + node] = out[c]
            ws.low_rows[c * ws.stride + node] = out[span + c]


@routine
def _multiply_dense(ws: RowState, stage: int, weights: Floats | Singles, live: int, span: int) -> None:
    """A vector of units by three columns at a time."""
    fan_in = ws.first_read[stage + 1] - ws.first_read[stage]
    for unit in range(0, ws.width[stage], VLEN):
        panel = tail(weights, ws.first_weight[stage] + (unit & -PANEL) * fan_in + (unit & VLEN))
        node = ws.first_node[stage] + unit
        size = error = splat(0.0)
        for place in range(live):
            k = ws.source_columns[place]
            weight = magnitude(load(panel, k * PANEL))
            size = multiply_add(weight, splat(ws.sources[2 * k * span + ws.dim + 1]), size)
            error = multiply_add(weight, splat(ws.source_errors[k]), error)
        store(ws.fine_error, node, error)

        offset = splat(4.0) * size
        for column in range(0, ws.dim + 1, 3):
            high_a = high_b = high_c = offset
            low_a = low_b = low_c = splat(0.0)
            for place in range(live):
                k = ws.source_columns[place]
                weight = load(panel, k * PANEL)
                source = tail(ws.sources, 2 * k * span + column)
                high_a, low_a = _add_product(high_a, low_a, weight, source[0], source[span])
                high_b, low_b = _add_product(high_b, low_b, weight, source[1], source[span + 1])
                high_c, low_c = _add_product(high_c, low_c, weight, source[2], source[span + 2])
            at = column * ws.stride + node
            store(ws.rows, at, high_a - offset)
            store(ws.rows, at + ws.stride, high_b - offset)
            store(ws.rows, at + 2 * ws.stride, high_c - offset)
            store(ws.low_rows, at, low_a)
            store(ws.low_rows, at + ws.stride, low_b)
            store(ws.low_rows, at + 2 * ws.stride, low_c)


@routine
def _add_product(high: Any, low: Any, weight: Any, high_factor: float, low_factor: float) -> tuple[Any, Any]:
    """The two parts of a sum with an offset, after one more term."""
    total = fused(weight, splat(high_factor), high)
    lost = fused(weight, splat(high_factor), high - total)
    return total, low + multiply_add(weight, splat(low_factor), lost)


@routine
def _finish(ws: RowState, stage: int, rounding: float) -> None:
    """Add the biases, make each high part the float nearest to its sum, and complete the bounds."""
    zero = splat(0.0)
    for node in range(ws.first_node[stage], ws.first_node[stage] + ws.width[stage], VLEN):
        bias = load(ws.bias, node)
        norm = rest = zero
        for c in range(ws.dim + 1):
            at = c * ws.stride + node
            high, lost = two_sum(load(ws.rows, at), bias if c == ws.dim else zero)
            high, low = two_sum(high, load(ws.low_rows, at) + lost)
            store(ws.rows, at, high)
            store(ws.low_rows, at, low)
            norm = norm + magnitude(high)
            rest = rest + magnitude(low)

        # A bias alone is exact. With other terms, the sources' errors have allowed for underflow.
        error = load(ws.fine_error, node)
        error = where_above(error, zero, multiply_add(magnitude(bias), splat(rounding), error), error)
        error = multiply_add(error, splat(SAFETY), splat(ws.underflow[stage]))
        error = where_above(splat(LARGEST_NORM), norm + error, error, splat(math.inf))
        store(ws.norm, node, norm)
        store(ws.fine_error, node, error)
        store(ws.error, node, (error + rest) * splat(SAFETY))


@routine
def compute_precisely(ws: RowState, stage: int) -> None:
    """Writes up to 7 nodes past the stage, which are padding or belong to a stage that is still to come."""
    span = whole_vectors(ws.dim + 2)
    live = _list_sources(ws, stage)
    rounding = stage_rounding(ws, stage, min(live, ws.most_terms[stage]))
    _gather(ws, stage, live, span, rounding)
    if ws.storage[stage] == SPARSE:
        _multiply_sparse(ws, stage, span)
    elif ws.storage[stage] == DOUBLES:
        _multiply_dense(ws, stage, ws.doubles, live, span)
    else:
        _multiply_dense(ws, stage, ws.singles, live, span)
    _finish(ws, stage, rounding)


@routine
def write_low_part(ws: RowState, node: int, sign: float, out: Floats) -> None:
    """Write what a node's row lacks, times ``sign``, and then a bound on what the two parts together lack."""
    if not ws.precise or ws.error[node] == 0:
        for c in range(ws.dim + 1):
            out[c] = 0.0
        out[ws.dim + 1] = ws.error[node]
    elif ws.stage_of[node] >= 0:
        for c in range(ws.dim + 1):
            out[c] = sign * ws.low_rows[c * ws.stride + node]
        out[ws.dim + 1] = ws.fine_error[node]
    else:  # a pool's margin, which is the rounded difference of two high parts
        gate, winner = ws.wall[node], ws.rival[node]
        for c in range(ws.dim + 1):
            at = c * ws.stride
            _, lost = two_sum(ws.rows[at + gate], -ws.rows[at + winner])
            out[c] = sign * (lost + (ws.low_rows[at + gate] - ws.low_rows[at + winner]))
        rounding = relative_error(2) ** 2 * (ws.norm[gate] + ws.norm[winner])
        out[ws.dim + 1] = (ws.fine_error[gate] + ws.fine_error[winner] + rounding) * SAFETY + UNDERFLOW


@routine
def is_blurred(ws: RowState, stage: int) -> bool:
    """Whether even two floats have left the stage's rows too uncertain to be worth going on with."""
    norm = error = 0.0
    for node in range(ws.first_node[stage], ws.first_node[stage] + ws.width[stage]):
        norm, error = norm + ws.norm[node], error + ws.error[node]
    return _BLURRED * norm < error < math.inf
