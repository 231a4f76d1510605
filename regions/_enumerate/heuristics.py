"""Choices that depend on the network alone. They change the speed of a run, never its result."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from regions._base.arrays import Bits
from regions._enumerate.kernels.state import RECTIFYING, UNIT

if TYPE_CHECKING:
    from regions._enumerate.flat_network import FlatNetwork

_FOLDS_PAY_FROM = 6000  # weights in a stage
_SHALLOW = 6
_TOLERABLE_ERROR = 2e-6  # beyond this, close calls cost more than rows of twice the precision


class Heuristics(NamedTuple):
    precise: bool  # keep rows as sums of two floats
    foldable: Bits  # for each stage, whether a fold may start there


def choose_heuristics(flat_net: "FlatNetwork") -> Heuristics:
    last = max((index for index, stage in enumerate(flat_net.stages) if stage.gated), default=0)
    # Small whole weights give exact rows, which settle their many ties, so nothing should disturb those.
    rounds = bool(flat_net.exact_below(0)[last] < 1)
    precise = rounds and last >= _SHALLOW and _bound_swamps_values(flat_net, last)
    return Heuristics(
        precise, foldable_stages(flat_net, last if rounds and not precise else 0, _FOLDS_PAY_FROM)
    )


@np.errstate(all="ignore")
def _bound_swamps_values(flat_net: "FlatNetwork", last: int) -> bool:
    """Whether the error bound, which grows with each layer, gets near the values at some typical inputs."""
    values = [np.random.default_rng(0).normal(size=(4, flat_net.inputs))]
    errors = [np.zeros_like(values[0])]
    for stage, terms in zip(flat_net.stages[: last + 1], flat_net.most_terms, strict=False):
        z = stage.preactivation(values)
        bounds = ((errors[k] + terms * UNIT * abs(values[k])) @ abs(matrix).T for k, matrix in stage.sources)
        error = sum(bounds, np.zeros_like(z))
        if error.sum() > _TOLERABLE_ERROR * abs(z).sum():
            return True
        gains = stage.gains(stage.states(z)) if stage.gated else np.ones(1)
        values.append(z * gains)
        errors.append(error * abs(gains))
    return False


def foldable_stages(flat_net: "FlatNetwork", last: int, least_weights: int) -> Bits:
    """The stages from which a plain chain leads to ``last``, with ``least_weights`` in one of its stages."""
    foldable, weights = np.zeros(len(flat_net.stages), dtype=np.uint8), 0
    for index in range(last, 0, -1):
        stage, nodes = flat_net.stages[index], flat_net.nodes(index)
        if stage.pools is not None or any(source != index for source, _ in stage.sources):
            break
        weights = max(weights, flat_net.link_offsets[nodes[-1] + 1] - flat_net.link_offsets[nodes[0]])
        foldable[index - 1] = flat_net.kind[index - 1] == RECTIFYING and weights >= least_weights
    return foldable
