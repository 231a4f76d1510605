"""Where to split each cell of a batch. Nothing here is trusted."""

import math
from collections.abc import Sequence

import numpy as np

from regions._base import Array, Ints
from regions._verify.batches.dual import Descent, Dual
from regions._verify.batches.limits import Limits
from regions._verify.batches.rows import Rows

_CANDIDATES = 4
_INPUT_WORTH = 5.0  # measured: its leverage leaves out all that passes through other gates
_FEW_INPUTS = 64  # with more, halving one does next to nothing
_LEAST_LEVERAGE, _MOST_LEVERAGE = 0.1, 2.0  # of what a bound has to fall


def choose_splits(
    layers: Sequence[Rows], limits: Limits, forms: tuple[Array, Array], found: Descent, room: Array
) -> tuple[Ints, Array]:
    """For each cell a variable, and whether the gates should then be bounded again.

    ``forms`` are the cells' objectives, and ``room`` how far each bound has to fall. A split of a gate helps at once,
    by ending its own relaxation. It also narrows the gates after it, as does a split of an input, but only new bounds
    on all of them bring that out, which costs as much as several levels of other splits.
    """
    inputs, is_open = len(limits.inputs.middle), limits.is_open
    widths = np.where(is_open, limits.high - limits.low, np.inf)
    heights = -limits.low * limits.high / widths  # of each chord above the corner of its ReLU
    pressed = np.maximum(found.factors, 0)
    at_corner = np.maximum(limits.high / widths * (found.z - limits.low) - np.maximum(found.z, 0), 0)
    scores = np.nan_to_num(pressed * (at_corner + 0.5 * heights) + 1e-9 * heights)
    gates, gains = _try_candidates(layers, limits, forms, found, np.where(is_open, scores, -1), room)

    leverage, start = np.zeros((inputs + len(heights), len(room)), np.float32), 0
    shares = (pressed * heights / widths).astype(np.float32)
    for rows in layers:
        rows.add_sizes_to(leverage, shares[start : start + len(rows)])
        start += len(rows)
    leverage[:inputs] *= _INPUT_WORTH * (inputs <= _FEW_INPUTS) * limits.inputs.radius
    leverage[inputs:] *= heights
    leverage, levels = np.nan_to_num(leverage), math.log2(2 + is_open.sum(axis=0).max())
    worth = np.minimum(leverage.max(axis=0), _MOST_LEVERAGE * room)
    is_deep = worth > np.maximum(levels * gains, _LEAST_LEVERAGE * room)
    return np.where(is_deep, leverage.argmax(axis=0), inputs + gates), is_deep


def _try_candidates(
    layers: Sequence[Rows],
    limits: Limits,
    forms: tuple[Array, Array],
    found: Descent,
    scores: Array,
    room: Array,
) -> tuple[Ints, Array]:
    """Of the gates with the best scores, the one whose halves gain most in one back-substitution; and the mean gain."""
    count, cells = min(_CANDIDATES, len(scores)), np.arange(len(room))
    candidates, twice = np.argpartition(-scores, count - 1, axis=0)[:count], np.tile(cells, 2)
    pairs, gains = limits.taken(twice), np.empty((count, len(cells)))
    for gain, gates in zip(gains, candidates, strict=True):
        held, dials = limits.held[:, twice], found.dials[:, twice]
        places = np.tile(gates, 2), np.arange(len(twice))
        held[places], dials[places] = np.repeat([1, -1], len(cells)), 0
        bounds = Dual(layers, pairs.holding(held), np.float32).substitute(
            forms[0].take(twice, 1), forms[1][twice], dials
        )
        halves = np.clip(found.bounds - bounds.reshape(2, -1), 0, room)
        gain[:] = np.where(
            scores[gates, cells] < 0, -1, np.nan_to_num(halves.mean(axis=0)) + 1e-6 * scores[gates, cells]
        )
    best = gains.argmax(axis=0)
    return candidates[best, cells], gains[best, cells]
