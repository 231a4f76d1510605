"""Which regions have exactly the same affine map, within the affine hull of the domain."""

import math

import numpy as np

from regions._base import Ints, random_for
from regions._enumerate.rebuild import float_rows
from regions._exact.residues import Residues, primes
from regions._exact.vanishing import coefficient_bits
from regions._geometry.adjacency import unpacked
from regions._geometry.subdivision import Subdivision
from regions._rounding import relative_error


def map_labels(part: Subdivision) -> Ints:
    """For each region, the first region that has its map.

    Residues tell most maps apart at once. Of the rest, most are equal because their patterns differ only in
    gates that the output does not read. Others are equal if they agree modulo primes whose product is greater
    than any difference between them, by the Chinese remainder theorem.
    """
    problem, columns = part.problem, len(part.problem.free) + 1
    labels, stand_ins = np.zeros(len(part), np.int64), np.arange(len(part))
    residues = Residues.at_random(problem, min(columns, 2))
    if problem.noise:  # each residue costs a pass through a large network
        labels = _apart_in_floats(part)
    _split(part, labels, np.flatnonzero(np.bincount(labels)[labels] > 1), residues)
    shared = np.flatnonzero(np.bincount(labels)[labels] > 1)
    if not len(shared):
        return labels
    stand_ins[shared] = _first_alike(part, shared, residues.batch)
    shared, bits = np.unique(stand_ins[shared]), coefficient_bits(problem)
    for prime in primes(problem):
        shared = shared[np.bincount(labels[shared])[labels[shared]] > 1]
        if bits <= 0 or not len(shared):
            return labels[stand_ins]
        _split(part, labels, shared, Residues(problem, prime, np.eye(columns, dtype=np.int64)))
        bits -= math.log2(prime)
    raise AssertionError("the primes ran out")


def _apart_in_floats(part: Subdivision) -> Ints:
    """For each region, the first of those whose maps rounding may not tell from its own."""
    lower, upper = [], []
    for batch in part.batches():
        rows, errors = float_rows(batch.prepared, batch.columns, maps=True)
        rows = rows.reshape(len(batch), -1)
        values = rows @ random_for("maps apart", part.problem.digest).uniform(-1, 1, rows.shape[1])
        slack = 2 * (
            errors.reshape(len(batch), -1).sum(axis=1) + relative_error(rows.shape[1]) * abs(rows).sum(axis=1)
        )
        lower.append(np.nan_to_num(values - slack, nan=-np.inf))
        upper.append(np.nan_to_num(values + slack, nan=np.inf))
    order = np.argsort(starts := np.concatenate(lower))
    runs = np.empty(len(part), np.int64)
    runs[order] = np.append(
        0, np.cumsum(starts[order][1:] > np.maximum.accumulate(np.concatenate(upper)[order])[:-1])
    )
    return np.unique(runs, return_index=True)[1][runs]


def _first_alike(part: Subdivision, regions: Ints, step: int) -> list[int]:
    """For each region, the first of these whose pattern is the same in every gate that reaches the output."""
    stages, found = part.problem.exact_stages, []
    links = [
        [(source, linear.mapped(lambda w: (w != 0) * 1.0)) for source, linear in stage.sources]
        for stage in stages
    ]
    first: dict[bytes, int] = {}
    for start in range(0, len(regions), step):
        batch = regions[start : start + step]
        read = [
            np.zeros((width, len(batch)), bool) for width in (part.problem.dim, *(s.width for s in stages))
        ]
        read[-1][:], bits = True, []
        for index, states in reversed(list(enumerate(part.problem.exact_states(unpacked(part, batch))))):
            passing = read[index + 1]
            if states is not None:
                bits.append(passing & (states.T == 1))
                passing = passing & (stages[index].gains(states).T != 0)
            for source, link in links[index]:
                read[source] |= link.apply_transposed(passing.T * 1.0).T > 0
        keys = np.packbits(np.vstack(bits), axis=0).T
        found += [first.setdefault(key.tobytes(), i) for key, i in zip(keys, batch.tolist(), strict=True)]
    return found


def _split(part: Subdivision, labels: Ints, regions: Ints, residues: Residues) -> None:
    """Refine the labels of ``regions``, which are whole classes."""
    first: dict[tuple[int, bytes], int] = {}
    for start in range(0, len(regions), residues.batch):
        batch = regions[start : start + residues.batch]
        maps = residues.outputs(unpacked(part, batch)).astype(np.int32)
        classes = zip(batch.tolist(), labels[batch].tolist(), maps, strict=True)
        labels[batch] = [first.setdefault((label, own.tobytes()), region) for region, label, own in classes]
