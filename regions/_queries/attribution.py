"""The mean gradient of an output along a segment, from the segment's regions.

The gradient is constant on each region, so the mean is a sum weighted by lengths. A backward pass is linear in its
seeds, so regions can share one from the stage on where their patterns agree. On a fold, the small network gives each
switching gate's share of the sum, and one pass through the network itself carries all those shares to the input.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array

from regions._base import Bits, Floats, Ints, checkpoint, ragged_offsets
from regions._enumerate.prepared import PreparedProblem
from regions._enumerate.rebuild import corners_by_vertices
from regions._enumerate.run import Run
from regions._enumerate.table import Columns
from regions._geometry.batch import RegionBatch
from regions._model import Problem, Stage

_ENTRIES_AT_ONCE = 1 << 22  # regions times units
_ROUNDED_MIDPOINTS = 2.0**-42  # of the segment's length, in all
_LOOSE_END = 2.0**-34  # of the segment's length; an end that is less certain is found in rationals
_LOOSE_PROBED_END = 2.0**-14  # the probes' bounds are a million times the real error, or more


def mean_gradient(run: Run, output: int) -> Floats:
    """Over the regions that a run on a segment finds, in the network's inputs. The run says if those were all."""
    total = np.zeros(run.prepared.problem.network.input_dim)
    for problem, packed, shares in _regions_with_shares(run):
        size = 1 + _ENTRIES_AT_ONCE // sum(stage.width for stage in problem.stages)
        for start in range(0, len(packed), size):
            some = slice(start, start + size)
            total += _weighted_gradient(problem, problem.unpack(packed[some]), shares[some], output)
    return total


def _regions_with_shares(run: Run) -> Iterator[tuple[Problem, Bits, Floats]]:
    """Packed patterns, with the problem that they refer to and each one's share of the segment."""
    whole = run.prepared.problem
    if whole.tiling is not None:
        for batch in run.by_tile():
            if batch.count and batch.columns is not None:
                tile = PreparedProblem(whole.folded(batch.fold))
                yield tile.problem, batch.columns.packed, _shares_by_ends(tile, batch.columns)
        return

    columns = run.collect().store.whole()
    if run.complete:
        shares = _shares_by_midpoints(columns.points[:, 0] / whole.upper[0])
        yield whole, columns.packed, _shares_by_ends(run.prepared, columns) if shares is None else shares


def _shares_by_midpoints(points: Floats) -> Floats | None:
    """The lengths of the intervals that have these midpoints and fill [0, 1]. None if they have other points.

    The traversal gives a region's midpoint unless its ends are in doubt. Finding the ends again costs far more.
    """
    order = np.argsort(points)
    gaps = np.diff(points[order], prepend=0.0)  # each is half of its own length and half of the one before
    signs = np.where(np.arange(len(points)) % 2, -1.0, 1.0)
    lengths = 2 * signs * np.cumsum(signs * gaps)
    miss = points[order[-1]] + lengths[-1] / 2 - 1
    if not max(abs(miss), -lengths.min()) <= _ROUNDED_MIDPOINTS:
        return None
    return lengths[np.argsort(order)]


def _shares_by_ends(prepared: PreparedProblem, columns: Columns) -> Floats:
    """Each region's share of the segment."""
    problem = prepared.problem
    found = list(corners_by_vertices(prepared, columns))
    ends = np.concatenate([corners.points for corners in found]).reshape(-1, 2)
    radii = np.concatenate([corners.radii for corners in found]).reshape(-1, 2) * prepared.frame.scale
    length = (problem.upper - problem.lower).item()

    lengths = abs(ends[:, 1] - ends[:, 0])
    loose = _LOOSE_PROBED_END if problem.arithmetic == "probabilistic" else _LOOSE_END
    batch = RegionBatch(prepared, columns)
    for region in np.flatnonzero(~(radii.max(axis=1) <= loose * length)).tolist():
        lengths[region] = batch.rational(region).volume()
    return lengths / length


def _weighted_gradient(problem: Problem, patterns: Bits, weights: Floats, output: int) -> Floats:
    """The sum of the network's gradients under these patterns of the problem, times their weights."""
    stages, fold = problem.network.stages, problem.fold
    if fold is None:
        return _backward(stages, patterns, weights, output)[0]

    # Equal units share a gate, but each has a gradient of its own. So a pass has to hold them in one state.
    is_shared = np.bincount(fold.sources, minlength=problem.gate_count) > 1
    _, groups = np.unique(patterns[:, is_shared], axis=0, return_inverse=True)
    total = np.zeros(problem.network.input_dim)
    for group in range(groups.max() + 1):
        own = np.flatnonzero(groups.ravel() == group)
        _, at_gates = _backward(problem.stages, patterns[own], weights[own], output)
        switching = np.flatnonzero((patterns[own] != patterns[own[0]]).any(axis=0))
        given = np.full(len(fold.common), np.nan)
        given[fold.gates[switching]] = at_gates[switching]
        total += _backward(
            stages, fold.patterns(patterns[own[:1]]), weights[own].sum(keepdims=True), output, given
        )[0]
    return total


def _backward(
    stages: Sequence[Stage], patterns: Bits, weights: Floats, output: int, given: Floats | None = None
) -> tuple[Floats, Floats]:
    """Weighted sums over the patterns of the output's derivatives: in the inputs, and in each gate's input.

    For one pattern, the sums at some gates may be ``given`` instead. That array is NaN at the other gates.
    """
    # Value k depends on the first ``known[k]`` gates. Each run of patterns that agree in those shares a row.
    known = ragged_offsets(np.array([stage.width * stage.gated for stage in stages]))
    differs = np.ones((len(patterns) - 1, known[-1] + 1), bool)
    np.not_equal(patterns[1:], patterns[:-1], out=differs[:, :-1])
    first_changes = np.append(-1, differs.argmax(axis=1))
    starts: list[Ints] = [np.flatnonzero(first_changes < count) for count in known]

    seeds = np.zeros((len(starts[-1]), stages[-1].width))
    seeds[:, output] = np.add.reduceat(weights, starts[-1])
    derivatives = {len(stages): seeds}
    at_gates = np.zeros(known[-1])
    for value in range(len(stages), 0, -1):
        checkpoint()
        stage, gates = stages[value - 1], slice(known[value - 1], known[value])
        rows = derivatives.pop(value, None)
        if rows is None:
            rows = np.zeros((len(starts[value]), stage.width))
        if stage.gated:
            states = patterns[starts[value], gates]
            rows = rows * (stage.gains(states) if np.any(stage.slopes) else states)
            if given is not None:
                rows = np.where(np.isnan(given[gates]), rows, given[gates])
            at_gates[gates] = rows.sum(axis=0)
        for source, linear in stage.sources:
            merged = rows
            if len(starts[source]) < len(rows):
                merged = _sums_of_runs(rows, np.searchsorted(starts[value], starts[source]))
            more = np.ascontiguousarray(linear.apply_transposed(merged))
            derivatives[source] = derivatives[source] + more if source in derivatives else more
    return np.ravel(derivatives.get(0, 0.0)), at_gates


def _sums_of_runs(rows: Floats, starts: Ints) -> Floats:
    """Like ``np.add.reduceat``, which is slow on long rows."""
    count = len(rows)
    return csr_array((np.ones(count), np.arange(count), np.append(starts, count))) @ rows
