"""Which regions have exactly the same affine map, within the affine hull of the domain."""

import math

import numpy as np

from regions._base import Floats, Ints, random_for
from regions._enumerate.rebuild import float_rows
from regions._exact.residues import Residues, primes
from regions._exact.vanishing import coefficient_bits
from regions._geometry.adjacency import unpacked
from regions._geometry.reach import first_alike, gates_read_inexactly
from regions._geometry.subdivision import Subdivision
from regions._rounding import relative_error

_SUMS = 3


def map_labels(part: Subdivision) -> Ints:
    """For each region, the first region that has its map.

    Residues tell most maps apart at once. Of the rest, most are equal because their patterns differ only in
    gates that the output does not read. Others are equal if they agree modulo primes whose product is greater
    than any difference between them, by the Chinese remainder theorem.
    """
    problem, columns = part.problem, len(part.problem.free) + 1
    labels, stand_ins = np.zeros(len(part), np.int64), np.arange(len(part))
    if problem.is_disturbed:  # each residue costs a pass through a large network
        labels = _apart_in_floats(part)
        shared = _sharing(labels, stand_ins)
        stand_ins[shared] = first_alike(part, shared, problem.stages, gates_read_inexactly(problem))

    if len(shared := _sharing(labels, stand_ins)):
        _split(part, labels, shared, Residues.at_random(problem, min(columns, 2)))
    if len(shared := _sharing(labels, stand_ins)):
        alike = np.arange(len(part))
        alike[shared] = first_alike(part, shared, problem.exact_stages)
        stand_ins = alike[stand_ins]

    bits = coefficient_bits(problem)
    for prime in primes(problem):
        shared = _sharing(labels, stand_ins)
        if bits <= 0 or not len(shared):
            return labels[stand_ins]
        _split(part, labels, shared, Residues(problem, prime, np.eye(columns, dtype=np.int64)))
        bits -= math.log2(prime)
    raise AssertionError("the primes ran out")


def _sharing(labels: Ints, stand_ins: Ints) -> Ints:
    """The stand-ins that have the label of another."""
    regions = np.unique(stand_ins)
    return regions[np.bincount(labels[regions])[labels[regions]] > 1]


def _apart_in_floats(part: Subdivision) -> Ints:
    """For each region, the first of those whose maps rounding may not tell from its own, in some random sums."""
    values, slacks = [], []
    for batch in part.batches():
        rows, errors = float_rows(batch.prepared, batch.columns, maps=True)
        rows = rows.reshape(len(batch), -1)
        values.append(
            rows @ random_for("maps apart", part.problem.digest).uniform(-1, 1, (rows.shape[1], _SUMS))
        )
        rounding = relative_error(rows.shape[1]) * abs(rows).sum(axis=1)
        slacks.append(2 * (errors.reshape(len(batch), -1).sum(axis=1) + rounding))
    slack = np.concatenate(slacks)
    runs = np.column_stack(
        [_overlapping_runs(sums - slack, sums + slack) for sums in np.concatenate(values).T]
    )
    _, firsts, kinds = np.unique(runs, axis=0, return_index=True, return_inverse=True)
    return firsts[kinds.ravel()]


def _overlapping_runs(lower: Floats, upper: Floats) -> Ints:
    """A number for each interval, which it shares with those that a chain of overlaps joins it to."""
    lower = np.nan_to_num(lower, nan=-np.inf)
    upper = np.nan_to_num(upper, nan=np.inf)
    order = np.argsort(lower)
    starts_a_run = lower[order][1:] > np.maximum.accumulate(upper[order])[:-1]
    runs = np.empty(len(order), np.int64)
    runs[order] = np.append(0, np.cumsum(starts_a_run))
    return runs


def _split(part: Subdivision, labels: Ints, regions: Ints, residues: Residues) -> None:
    """Refine the labels of ``regions``, which are whole classes."""
    first: dict[tuple[int, bytes], int] = {}
    for start in range(0, len(regions), residues.batch):
        batch = regions[start : start + residues.batch]
        maps = residues.outputs(unpacked(part, batch)).astype(np.int32)
        classes = zip(batch.tolist(), labels[batch].tolist(), maps, strict=True)
        labels[batch] = [first.setdefault((label, own.tobytes()), region) for region, label, own in classes]
