"""Ranks of slopes and of walls, with no threshold on singular values.

Floats bound a rank from below, and the count of units that are on bounds it from above. Where those differ it is found
modulo random primes. These never give too high a rank, and ``regions._exact.vanishing`` bounds the chance that all give
too low a one.
"""

import math
from collections.abc import Callable

import numpy as np
from flint import fmpz_mat

from regions._base import Bits, Floats, Ints, random_for
from regions._exact.residues import Residues, prime_limit
from regions._exact.unfolded import exact_weights
from regions._exact.vanishing import coefficient_bits, random_primes
from regions._model import Problem
from regions._points.bounded_rows import Flags
from regions._rounding import REPORTED_ERROR, UNDERFLOW

_CLEAR = 100 * REPORTED_ERROR  # leaves room for the rounding of the singular values themselves


@np.errstate(all="ignore")
def slope_ranks(problem: Problem, patterns: Bits, slopes: Floats) -> Ints:
    """``slopes`` has a matrix for each pattern, whose rows are accurate or zero. Floats show most to have full rank."""
    sizes = abs(slopes).sum(axis=2, keepdims=True)
    usable = (sizes > UNDERFLOW) & np.isfinite(sizes)
    rows = np.where(usable, slopes / sizes, 0.0)
    ranks = (np.linalg.svd(rows, compute_uv=False) > _CLEAR * math.sqrt(slopes.shape[1])).sum(axis=1)

    ceilings = np.full(len(ranks), min(slopes.shape[1:]))
    unsure = np.flatnonzero(ranks < ceilings)
    ceilings[unsure] = np.minimum(ceilings[unsure], _narrowest_cuts(problem, patterns[unsure]))
    if _raise(ranks, ceilings, problem, lambda residues, some: residues.outputs(patterns[some])):
        return ranks

    exact = exact_weights(problem).rows(problem.exact_hull)
    for region in np.flatnonzero(ranks < ceilings):
        exact.select(patterns[region])
        ranks[region] = fmpz_mat(exact.integers(len(problem.stages) - 1)[:, :-1].tolist()).rank()
    return ranks


def have_dependent_normals(problem: Problem, patterns: Bits, walls: Ints) -> Flags:
    """Whether each pattern's row of ``walls``, which are gates and rows of the polytope, is shown to have them."""
    places = np.where(walls < problem.gate_count, walls, walls - 2 * problem.dim)

    def normals(residues: Residues, some: Ints) -> Floats:
        gates, polytope = residues.walls(patterns[some]), residues.polytope()
        forms = np.concatenate([gates, np.broadcast_to(polytope, (len(some), *polytope.shape))], axis=2)
        return np.take_along_axis(forms, places[some, None], axis=2)

    ranks = np.zeros(len(patterns), np.int64)
    ceilings = np.full(len(patterns), walls.shape[1])
    settled = _raise(ranks, ceilings, problem, normals)
    return (ranks < ceilings) & settled


def _narrowest_cuts(problem: Problem, patterns: Bits) -> Ints:
    """For each pattern, the fewest units that pass anything on in a stage that no connection skips."""
    fewest = np.full(len(patterns), problem.dim)
    if problem.fold is not None:  # its stages leave out the units that never switch
        return fewest
    earliest_read = len(problem.stages)  # by the stages after the one in hand
    stages = zip(problem.stages, problem.stage_states(patterns), strict=True)
    for index, (stage, states) in reversed(list(enumerate(stages))):
        if earliest_read > index:
            passing = stage.width if states is None else np.count_nonzero(stage.gains(states), axis=1)
            fewest = np.minimum(fewest, passing)
        earliest_read = min([earliest_read, *(source for source, _ in stage.sources)])
    return fewest


def _raise(ranks: Ints, ceilings: Ints, problem: Problem, forms: Callable[[Residues, Ints], Floats]) -> bool:
    """Raise lower bounds to the ranks of the regions' ``forms``, in place. Returns False if primes cannot tell."""
    if (ranks >= ceilings).all():
        return True
    order = int(ceilings[ranks < ceilings].max())
    minor_bits = order * (coefficient_bits(problem) + math.log2(order))
    random = random_for("ranks", problem.digest)
    primes = random_primes(random, prime_limit(problem), minor_bits, order)
    for prime in primes:
        if not len(unsure := np.flatnonzero(ranks < ceilings)):
            break
        directions = random.integers(0, prime, (order, len(problem.free)))
        residues = Residues(problem, prime, np.pad(directions, ((0, 0), (0, 1))))
        for some in np.split(unsure, range(residues.batch, len(unsure), residues.batch)):
            ranks[some] = np.maximum(ranks[some], _eliminated(forms(residues, some), residues))
    return bool(primes)


def _eliminated(matrices: Floats, residues: Residues) -> Ints:
    """The rank of each, by elimination in all at once and without division."""
    ranks, each = np.zeros(len(matrices), np.int64), np.arange(len(matrices))
    matrices = residues.reduce(matrices)
    while matrices.shape[1]:
        first, rest = matrices[:, 0], matrices[:, 1:]
        columns = (first != 0).argmax(axis=1)
        pivots = first[each, columns]
        ranks += pivots != 0
        scaled = rest * np.where(pivots, pivots, 1.0)[:, None, None]
        matrices = residues.reduce(scaled - rest[each, :, columns][:, :, None] * first[:, None])
    return ranks
