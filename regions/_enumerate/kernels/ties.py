"""Proofs that cost more than a dot product and less than rational arithmetic.

Each either proves its claim or fails; none is ever taken for a disproof.
"""

import math

from regions._enumerate.kernels.state import IS_ZERO, Cells
from regions._jit.compiler import call_back, lowest_bit, routine, tail
from regions._jit.simd import VLEN, load, magnitude, multiply_add, splat, store, total
from regions._rounding import SAFETY, UNDERFLOW, relative_error

PRIME_BITS = 30  # each of ``primes`` is between 2**30 and 2**31
PRIME_COUNT = 24


@routine
def halted(ws: Cells) -> bool:
    """Once this is true, answers may be arbitrary and nothing more is recorded."""
    return ws.stop[0] != 0 or ws.overflow != 0


@routine
def is_zero(ws: Cells, node: int) -> bool:
    """Whether the true row is all zeros."""
    if ws.norm[node] > ws.error[node] * SAFETY:
        return False
    if ws.error[node] == 0:
        return True
    ws.asked_node = node
    return call_back(ws.oracle, IS_ZERO) != 0


@routine
def ancestor(ws: Cells, node: int) -> int:
    """A node of whose row this node's is a multiple, found from the connections alone."""
    if ws.rival[node] >= 0:
        gate, winner = ws.wall[node], ws.rival[node]
        if ws.norm[winner] + ws.error[winner] == 0:
            node = gate
        elif ws.norm[gate] + ws.error[gate] == 0:
            node = winner
    while True:
        node = ws.twin[node] >> 1
        if ws.stage_of[node] < 0 or ws.bias[node] != 0 or ws.disturbance[node] != 0:
            return node
        reads, only = tail(ws.reads, ws.first_read[ws.stage_of[node]]), -1
        for link in range(ws.link_offsets[node], ws.link_offsets[node + 1]):
            source = reads[ws.link_columns[link]]
            if (ws.on[source] or ws.slope[source] != 0) and ws.norm[source] + ws.error[source] != 0:
                if only >= 0 and ws.twin[only] >> 1 != ws.twin[source] >> 1:
                    return node
                only = source
        if only < 0:
            return node
        node = only


@routine
def _value_at_vertex(ws: Cells, gate: int, count: int) -> int:
    """A name for the gate's input where the first ``count`` asked rows vanish. That of zero is -1."""
    if ws.norm[gate] + ws.error[gate] == 0:
        return -1
    source = ancestor(ws, gate)
    for i in range(count):
        if ancestor(ws, ws.asked[i]) == source:
            return -1
    return ws.twin[gate]


@routine
def is_chained(ws: Cells, count: int, margin: int) -> bool:
    """Whether a pool's margin vanishes where the first ``count`` asked rows do, because they chain its two candidates.

    Each asked margin says that two values are equal. Overlapping pools compare the same two, and three candidates
    meet in a point.
    """
    names = ws.residues  # those of the two values in each asked margin, and last in this one
    size = 0
    for i in range(count + 1):
        node = ws.asked[i] if i < count else margin
        if ws.rival[node] >= 0:
            names[size] = _value_at_vertex(ws, ws.wall[node], count)
            names[size + 1] = _value_at_vertex(ws, ws.rival[node], count)
            size += 2
    for pair in range(0, size - 2, 2):
        old, new = names[pair], names[pair + 1]
        for later in range(pair + 2, size):
            if names[later] == old:
                names[later] = new
    return names[size - 2] == names[size - 1]


@routine
def _mark(ws: Cells, node: int) -> int:
    first = ws.twin[node] >> 1
    fresh = ws.spanning[first] == 0 and ws.norm[node] + ws.error[node] != 0
    ws.spanning[first] |= fresh
    return int(fresh)


@routine
def funnels_through(ws: Cells, count: int, rank: int) -> bool:
    """Whether the connections shows that the first ``count`` asked rows are combinations of at most ``rank`` rows.

    Behind a layer with few units on, they all are. Stage by stage, rows are replaced by those of their sources.
    """
    constant, size = ws.first_side + 2 * ws.dim, 0
    for node in range(constant + 1):
        ws.spanning[node] = 0
    for i in range(count):
        node = ws.asked[i]
        size += (
            _mark(ws, node) if ws.rival[node] < 0 else _mark(ws, ws.wall[node]) + _mark(ws, ws.rival[node])
        )
    for stage in range(ws.stages - 1, -1, -1):
        if size <= rank:
            break
        reads = tail(ws.reads, ws.first_read[stage])
        for node in range(ws.first_node[stage], ws.first_node[stage] + ws.width[stage]):
            if ws.spanning[node] and ws.disturbance[node] == 0:
                size += (_mark(ws, constant) if ws.bias[node] else 0) - 1
                for link in range(ws.link_offsets[node], ws.link_offsets[node + 1]):
                    source = reads[ws.link_columns[link]]
                    size += _mark(ws, source) if ws.on[source] or ws.slope[source] else 0
    return size <= rank


@routine
def _whole_row(ws: Cells, node: int, place: int) -> int:
    """Write a multiple of an exact row as integers. Returns how many bits they need, or -1."""
    if ws.error[node] != 0 or not ws.norm[node] > UNDERFLOW:
        return -1
    scale, used = 61 - math.frexp(ws.norm[node])[1], 1 << 61
    for c in range(ws.dim + 1):
        entry = ws.rows[c * ws.stride + node]
        whole = int(math.ldexp(entry, scale))
        if math.ldexp(float(whole), -scale) != entry:
            return -1
        ws.residues[place + c] = whole
        used |= whole
    spare = lowest_bit(used)
    for c in range(ws.dim + 1):
        ws.residues[place + c] >>= spare
    return 62 - spare


@routine
def rank_is_at_most(ws: Cells, count: int, rank: int) -> bool:
    """For the first ``count`` asked rows, if floats hold them exactly.

    A minor is an integer below the product of its rows' norms. If it vanishes modulo primes whose product is
    larger, it is zero.
    """
    size, bits = ws.dim + 1, 0
    for i in range(count):
        needed = _whole_row(ws, ws.asked[i], i * size)
        if needed < 0:
            return False
        bits = max(bits, needed)
    rounds = (rank + 1) * bits // PRIME_BITS + 1
    if rounds > PRIME_COUNT:
        return False
    work = tail(ws.residues, count * size)
    for attempt in range(rounds):
        prime, found = ws.primes[attempt], 0
        for i in range(count * size):
            work[i] = ws.residues[i] % prime
        for i in range(count):
            lead = 0
            while lead < size and work[i * size + lead] == 0:
                lead += 1
            if lead == size:
                continue
            found += 1
            for j in range(i + 1, count):
                pivot, factor = work[i * size + lead], work[j * size + lead]
                for c in range(size if factor else 0):
                    work[j * size + c] = (work[j * size + c] * pivot - work[i * size + c] * factor) % prime
        if found > rank:
            return False
    return True


@routine
def _invert(ws: Cells, equations: int, unknowns: int, span: int) -> bool:
    """Choose independent equations by Gauss-Jordan elimination; their inverse is right of ``span``."""
    work = ws.inverse
    for i in range(equations):
        ws.chosen[i] = i
        for c in range(0, span, VLEN):
            store(work, 2 * i * span + c, load(ws.matrix, i * span + c))
            store(work, (2 * i + 1) * span + c, splat(0.0))
    for column in range(unknowns):
        best, height = column, 0.0
        for i in range(column, equations):
            if abs(work[2 * ws.chosen[i] * span + column]) > height:
                best, height = i, abs(work[2 * ws.chosen[i] * span + column])
        if height == 0:
            return False
        ws.chosen[column], ws.chosen[best] = ws.chosen[best], ws.chosen[column]
        pivot = tail(work, 2 * ws.chosen[column] * span)
        pivot[span + column] = 1.0
        scale = splat(1 / pivot[column])
        for c in range(0, 2 * span, VLEN):
            store(pivot, c, load(pivot, c) * scale)
        for i in range(equations):
            if i != ws.chosen[column]:
                row = tail(work, 2 * i * span)
                factor = splat(-row[column])
                for c in range(0, 2 * span, VLEN):
                    store(row, c, multiply_add(factor, load(pivot, c), load(row, c)))
    return True


@routine
def distance_to_solution(ws: Cells, equations: int, unknowns: int, span: int, largest_norm: float) -> float:
    """How far a guess is from the true solution of ``unknowns`` independent equations, or infinity.

    Row i of ``matrix`` (zero-padded to ``span``) is within ``equation_errors[i]`` of the true one, in L1, and
    the guess misses the true equation by at most ``residuals[i]``. With R a float inverse and
    ``|I - R A| <= alpha < 1``, the distance is at most ``|R r| / (1 - alpha)``.
    """
    if not _invert(ws, equations, unknowns, span):
        return math.inf
    rounding, distance, alpha = relative_error(unknowns + 4) * largest_norm, 0.0, 0.0
    product = tail(ws.inverse, 2 * equations * span)
    for i in range(unknowns):
        inverse = tail(ws.inverse, (2 * ws.chosen[i] + 1) * span)
        for c in range(0, span, VLEN):
            row = splat(0.0)
            for k in range(unknowns):
                row = multiply_add(splat(inverse[k]), load(ws.matrix, ws.chosen[k] * span + c), row)
            store(product, c, row)
        product[i] -= 1.0
        defect, reach = 0.0, 0.0
        for c in range(0, span, VLEN):
            defect += total(magnitude(load(product, c)))
        for k in range(unknowns):
            defect += abs(inverse[k]) * (ws.equation_errors[ws.chosen[k]] + rounding)
            reach += abs(inverse[k]) * ws.residuals[ws.chosen[k]]
        if not (defect < 0.5 and reach < math.inf):
            return math.inf
        alpha, distance = max(alpha, defect), max(distance, reach)
    return distance / (1 - alpha) * SAFETY
