"""Each stage's rows from those before it, with a bound on their rounding error."""

import math

from regions._base import Bits, Floats
from regions._enumerate.kernels.precise import compute_precisely, write_low_part
from regions._enumerate.kernels.sensitivity import tighten
from regions._enumerate.kernels.state import DOUBLES, LARGEST_NORM, PANEL, POOLING, SPARSE, RowState
from regions._jit.compiler import Kernel, Singles, lowest_bit, routine, tail
from regions._jit.simd import MANY_REGISTERS, VLEN, load, magnitude, multiply_add, splat, store, where_above
from regions._rounding import LEAST_FACTOR, SAFETY, UNDERFLOW, UNIT_ROUNDOFF, relative_error

SPARE_COLUMNS = 3  # a dense product runs this far past the last column


@routine
def _is_diagonal(ws: RowState, stage: int) -> bool:
    """An input's row has one coordinate at most, so a dense stage on the inputs only scales its weights."""
    return ws.reads_inputs[stage] != 0 and ws.storage[stage] != SPARSE


@routine
def _gather(ws: RowState, stage: int, columns: int, span: int) -> tuple[int, float]:
    """List the stage's sources, gated. Returns how many, and the relative error of a sum over them."""
    reads, places = tail(ws.reads, ws.first_read[stage]), ws.source_columns
    keeps_all = ws.storage[stage] == SPARSE
    live = 0
    for place in range(ws.first_read[stage + 1] - ws.first_read[stage]):
        node = reads[place]
        places[live] = place
        passes = (ws.on[node] != 0) | (ws.slope[node] != 0)
        live += keeps_all | (passes & (ws.norm[node] + ws.error[node] != 0))

    largest = 0.0
    for k in range(live):
        node = reads[places[k]]
        gain = 1.0 if ws.on[node] else ws.slope[node]
        for c in range(0 if _is_diagonal(ws, stage) else columns):
            ws.sources[k * span + c] = gain * ws.rows[c * ws.stride + node] if gain else 0.0
        largest = max(largest, abs(gain) * ws.norm[node])

    rounding = relative_error(min(live, ws.most_terms[stage]) + 3)
    largest_sum = (largest * ws.largest_row_sum[stage] + ws.largest_bias[stage]) * SAFETY
    if largest_sum < ws.exact_below[stage]:
        rounding = 0.0
    for k in range(live):
        node = reads[places[k]]
        gain = 1.0 if ws.on[node] else ws.slope[node]
        error = abs(gain) * (ws.error[node] + rounding * ws.norm[node])
        exact = gain == 0 or (ws.error[node] == 0 and (rounding == 0 or ws.norm[node] == 0))
        ws.source_errors[k] = 0.0 if exact else error + LEAST_FACTOR
    return live, rounding


@routine
def _multiply_dense(
    ws: RowState, stage: int, weights: Floats | Singles, live: int, columns: int, span: int
) -> None:
    """As many units by four columns as fill the registers. In the first pass the fourth column is the error."""
    fan_in = ws.first_read[stage + 1] - ws.first_read[stage]
    for unit in range(0, ws.width[stage], PANEL if MANY_REGISTERS else VLEN):
        panel = tail(weights, ws.first_weight[stage] + (unit & -PANEL) * fan_in + (unit & VLEN))
        node, column = ws.first_node[stage] + unit, 0
        while column < columns:
            a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = splat(0.0)
            source, first = tail(ws.sources, column), column == 0
            for k in range(live):
                w0 = load(panel, ws.source_columns[k] * PANEL)
                x, y, z = splat(source[0]), splat(source[1]), splat(source[2])
                e = splat(ws.source_errors[k] if first else source[3])
                a0, b0, c0 = multiply_add(w0, x, a0), multiply_add(w0, y, b0), multiply_add(w0, z, c0)
                d0 = multiply_add(magnitude(w0) if first else w0, e, d0)
                if MANY_REGISTERS:
                    w1 = load(panel, ws.source_columns[k] * PANEL + VLEN)
                    a1, b1, c1 = multiply_add(w1, x, a1), multiply_add(w1, y, b1), multiply_add(w1, z, c1)
                    d1 = multiply_add(magnitude(w1) if first else w1, e, d1)
                source = tail(source, span)
            out = tail(ws.rows, column * ws.stride + node)
            fourth = tail(ws.error, node) if first else tail(out, 3 * ws.stride)
            store(out, 0, a0)
            store(out, ws.stride, b0)
            store(out, 2 * ws.stride, c0)
            store(fourth, 0, d0)
            if MANY_REGISTERS:
                store(out, VLEN, a1)
                store(out, ws.stride + VLEN, b1)
                store(out, 2 * ws.stride + VLEN, c1)
                store(fourth, VLEN, d1)
            column += 3 if first else 4


@routine
def _multiply_inputs(ws: RowState, stage: int, weights: Floats | Singles, live: int) -> None:
    reads, fan_in = tail(ws.reads, ws.first_read[stage]), ws.first_read[stage + 1] - ws.first_read[stage]
    for unit in range(0, ws.width[stage], VLEN):
        panel = tail(weights, ws.first_weight[stage] + (unit & -PANEL) * fan_in + (unit & VLEN))
        node, constant, error = ws.first_node[stage] + unit, splat(0.0), splat(0.0)
        for k in range(live):
            place = ws.source_columns[k]
            weight, row, column = (
                load(panel, place * PANEL),
                tail(ws.rows, reads[place]),
                ws.input_columns[place],
            )
            constant = multiply_add(weight, splat(row[ws.dim * ws.stride]), constant)
            error = multiply_add(magnitude(weight), splat(ws.source_errors[k]), error)
            if column >= 0:
                store(ws.rows, column * ws.stride + node, weight * splat(row[column * ws.stride]))
        store(ws.rows, ws.dim * ws.stride + node, constant)
        store(ws.error, node, error)


@routine
def _multiply_sparse(ws: RowState, stage: int, live: int, columns: int, span: int) -> None:
    out = tail(ws.sources, live * span)
    for node in range(ws.first_node[stage], ws.first_node[stage] + ws.width[stage]):
        for c in range(0, columns, VLEN):
            row, error = splat(0.0), 0.0
            for link in range(ws.link_offsets[node], ws.link_offsets[node + 1]):
                weight, k = ws.link_weights[link], ws.link_columns[link]
                row = multiply_add(splat(weight), load(ws.sources, k * span + c), row)
                error += abs(weight) * ws.source_errors[k]
            store(out, c, row)
            ws.error[node] = error
        for c in range(columns):
            ws.rows[c * ws.stride + node] = out[c]


@routine
def _compute_in_floats(ws: RowState, stage: int) -> None:
    """Writes up to 15 nodes past the stage, which are padding or belong to a stage that is still to come."""
    columns = ws.dim + 1
    span = (columns + SPARE_COLUMNS + VLEN - 1) & -VLEN
    live, rounding = _gather(ws, stage, columns, span)
    if ws.storage[stage] == SPARSE:
        _multiply_sparse(ws, stage, live, columns, span)
    elif _is_diagonal(ws, stage):
        if ws.storage[stage] == DOUBLES:
            _multiply_inputs(ws, stage, ws.doubles, live)
        else:
            _multiply_inputs(ws, stage, ws.singles, live)
    elif ws.storage[stage] == DOUBLES:
        _multiply_dense(ws, stage, ws.doubles, live, columns, span)
    else:
        _multiply_dense(ws, stage, ws.singles, live, columns, span)

    constants, zero = tail(ws.rows, ws.dim * ws.stride), splat(0.0)
    for node in range(ws.first_node[stage], ws.first_node[stage] + ws.width[stage], VLEN):
        bias = load(ws.bias, node)
        store(constants, node, load(constants, node) + bias)
        norm = zero
        for c in range(columns):
            norm = norm + magnitude(load(ws.rows, c * ws.stride + node))
        error = multiply_add(magnitude(bias), splat(rounding), load(ws.error, node))
        error = error + load(ws.disturbance, node)
        error = multiply_add(error, splat(SAFETY), splat(ws.underflow[stage]))
        store(ws.norm, node, norm)
        store(ws.error, node, where_above(splat(LARGEST_NORM), norm + error, error, splat(math.inf)))


@routine
def compute_stage(ws: RowState, stage: int) -> None:
    if ws.precise:
        compute_precisely(ws, stage)
    else:
        _compute_in_floats(ws, stage)


@routine
def compute_margin(ws: RowState, gate: int, winner: int) -> int:
    """The node that says by how much a pool's candidate exceeds ``winner``."""
    stage = ws.stage_of[gate]
    node = ws.first_margin[stage] + gate - ws.first_node[stage]
    same = ws.twin[gate] == ws.twin[winner]
    norm = 0.0
    for c in range(ws.dim + 1):
        entry = 0.0 if same else ws.rows[c * ws.stride + gate] - ws.rows[c * ws.stride + winner]
        ws.rows[c * ws.stride + node] = entry
        norm += abs(entry)
    error = ws.error[gate] + ws.error[winner]
    if norm != 0 and not (ws.norm[gate] + ws.norm[winner]) * SAFETY < ws.exact_below[stage]:
        error += UNIT_ROUNDOFF * norm + UNDERFLOW
    ws.norm[node], ws.error[node] = norm, 0.0 if same else error * SAFETY
    ws.rival[node], ws.on[node] = winner, 0
    ws.central[node] = ws.central[gate] & ws.central[winner]
    return node


@routine
def compute_fixed(ws: RowState) -> None:
    """The rows that no gate affects, once for each workspace. The stage after the last is the polytope."""
    if ws.is_prepared == 0:
        for stage in range(ws.fixed_stages + 1):
            compute_stage(ws, stage if stage < ws.fixed_stages else ws.all_stages)
        ws.is_prepared = 1


@routine
def follow(ws: RowState, region: int, stages: int) -> None:
    """Take on a region's pattern, and recompute the stages that differ from the region before."""
    pattern: Bits = tail(ws.patterns, region * ws.pattern_bytes)
    first, byte = ws.fixed_stages, 0
    if ws.followed == region - 1:
        while byte < ws.pattern_bytes and pattern[byte] == pattern[byte - ws.pattern_bytes]:
            byte += 1
        first = stages
        if byte < ws.pattern_bytes:
            first = ws.stage_of[8 * byte + lowest_bit(pattern[byte] ^ pattern[byte - ws.pattern_bytes])] + 1
    for gate in range(8 * byte, ws.gates):
        ws.on[gate] = (pattern[gate >> 3] >> (gate & 7)) & 1
    for stage in range(first, stages):
        compute_stage(ws, stage)
    ws.followed = region


@routine
def gate_node(ws: RowState, gate: int) -> int:
    """The node whose sign keeps ``gate`` in its state. For a pool's winner, that is a row of zeros."""
    if ws.kind[ws.stage_of[gate]] != POOLING:
        return gate
    winner = ws.pool_offsets[2 * ws.pool_of[gate]]
    while ws.on[winner] == 0:
        winner += 1
    return compute_margin(ws, gate, winner)


@routine
def _tighten_row(ws: RowState, node: int) -> None:
    if ws.stage_of[node] >= 0:
        tighten(ws, node)
    else:  # a pool's margin
        tighten(ws, ws.wall[node])
        tighten(ws, ws.rival[node])
        compute_margin(ws, ws.wall[node], ws.rival[node])


@routine
def _write_row(ws: RowState, node: int, sign: float, place: int) -> None:
    if ws.wants_tight_bounds:
        _tighten_row(ws, node)
    for c in range(ws.dim + 1):
        ws.results[place * (ws.dim + 2) + c] = sign * ws.rows[c * ws.stride + node] + 0.0
    ws.results[place * (ws.dim + 2) + ws.dim + 1] = ws.error[node]
    if ws.wants_low_parts:
        write_low_part(ws, node, sign, tail(ws.low_results, place * (ws.dim + 2)))


@Kernel
def read_rows(ws: RowState) -> None:
    """For each region, the rows of its outputs, or of its walls (which are gates), signed to be >= 0.

    Each is followed by the bound on its error.
    """
    compute_fixed(ws)
    last = ws.all_stages - 1
    for region in range(ws.capacity):
        if ws.wants_maps:
            follow(ws, region, ws.all_stages)
            for unit in range(ws.width[last]):
                _write_row(ws, ws.first_node[last] + unit, 1.0, region * ws.width[last] + unit)
        else:
            follow(ws, region, ws.stages)
            for place in range(ws.wall_offsets[region], ws.wall_offsets[region + 1]):
                node = gate_node(ws, ws.walls[place])
                _write_row(ws, node, 1.0 if ws.on[node] else -1.0, place)
