"""Choices that depend on the network alone. They change the speed of a run, never its result."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regions._base import Floats, Ints, random_for
from regions._jit.simd import padded
from regions._model import Stage, forward
from regions._rounding import relative_error

_SHALLOW = 6
_GROUPS_FOR_A_UNIT, _INPUTS_FOR_A_GROUP, _REGROUPINGS = 2, 4, 4
_TOLERABLE_ERROR = 2e-6  # beyond this, close calls cost more than rows of twice the precision


class Heuristics(NamedTuple):
    precise: bool  # keep rows as sums of two floats
    may_fold: bool  # no fold would blur rows that are exact, or have two floats


def choose_heuristics(
    stages: Sequence[Stage], dim: int, terms: Sequence[int], exact_below: Floats
) -> Heuristics:
    """``terms`` has, for each stage, the most weights of any of its units."""
    # Small whole weights give exact rows, which settle their many ties, so nothing should disturb those.
    rounds = bool(exact_below[_last_gated(stages)] < 1)
    precise = rounds and needs_two_floats(stages, dim, terms)
    return Heuristics(precise, may_fold=rounds and not precise)


def needs_two_floats(stages: Sequence[Stage], dim: int, terms: Sequence[int] | None = None) -> bool:
    """Whether the network is so deep that rows of one float would leave many signs in doubt."""
    last = _last_gated(stages)
    if terms is None:
        terms = [sum(linear.terms for _, linear in stage.sources) for stage in stages]
    return last >= _SHALLOW and _bound_swamps_values(stages[: last + 1], dim, terms)


def _last_gated(stages: Sequence[Stage]) -> int:
    return max((index for index, stage in enumerate(stages) if stage.gated), default=0)


@np.errstate(all="ignore")
def _bound_swamps_values(stages: Sequence[Stage], dim: int, terms: Sequence[int]) -> bool:
    """Whether the error bound, which grows with each layer, gets near the values at some typical inputs."""
    inputs = random_for("typical inputs", stages[-1].bias).normal(size=(4, dim))
    steps = forward(stages, inputs)
    errors = [np.zeros(inputs.shape)]
    for (stage, z, states, values), count in zip(steps, terms, strict=False):
        rounding = relative_error(count)
        bounds = (abs(linear).apply(errors[k] + rounding * abs(values[k])) for k, linear in stage.sources)
        error = sum(bounds, np.zeros(z.shape))
        if error.sum() > _TOLERABLE_ERROR * abs(z).sum():
            return True
        errors.append(error if states is None else error * abs(stage.gains(states)))
    return False


@np.errstate(all="ignore")
def group_inputs(stages: Sequence[Stage], axes: Ints) -> tuple[int, Ints, Floats] | None:
    """If few units read these inputs, cluster the inputs by the direction in which they move the units.

    Returns the number of groups, the group of each input, and the sign with which it joins.
    """
    blocks = [linear for stage in stages for source, linear in stage.sources if source == 0]
    count = padded(_GROUPS_FOR_A_UNIT * sum(linear.shape[0] for linear in blocks) + 2) - 2
    if not blocks or count * _INPUTS_FOR_A_GROUP > len(axes):
        return None
    weights = np.vstack([linear.apply_transposed(np.eye(linear.shape[0])) for linear in blocks])[:, axes]
    # Only the span of the rows matters, so no direction in it may count for more than another.
    moves = np.linalg.qr(np.nan_to_num(weights / abs(weights).max(axis=1, keepdims=True)).T)[0]
    centres = moves[np.argsort(-abs(moves).sum(axis=1))[:count]]
    for _ in range(_REGROUPINGS):
        likeness = moves @ np.nan_to_num(centres / np.linalg.norm(centres, axis=1, keepdims=True)).T
        groups = abs(likeness).argmax(axis=1)
        signs = np.copysign(1.0, likeness[np.arange(len(axes)), groups])
        centres = ((groups == np.arange(count)[:, None]) * signs) @ moves
    return count, groups, signs
