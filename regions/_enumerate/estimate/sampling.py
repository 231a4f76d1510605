"""A first guess at the number of regions on a box, from forward passes alone. It needs no kernel."""

import numpy as np

from regions._base import Bits, Floats
from regions._model import Problem, forward

_POINTS, _STOPS = 256, 32  # in the box, and on a line across it


@np.errstate(all="ignore")
def guess_regions(problem: Problem) -> float:
    """Good to a factor of about 30. If sampled patterns repeat, it is only their number."""
    random, dim = np.random.default_rng(0), problem.dim

    def patterns(shares: Floats) -> Bits:
        points = problem.lower * (1 - shares) + problem.upper * shares
        return np.hstack([step.states for step in forward(problem.stages, points) if step.states is not None])

    distinct = len({pattern.tobytes() for pattern in patterns(random.random((_POINTS, dim)))})
    if distinct < _POINTS - 1:
        return distinct
    lines = np.where(np.eye(dim)[:, None], np.linspace(0, 1, _STOPS)[:, None], random.random((dim, 1, dim)))
    states = patterns(lines.reshape(-1, dim)).reshape(dim, _STOPS, -1)
    crossings = np.sort((states[:, 1:] != states[:, :-1]).sum(axis=(1, 2)))[::-1]
    # As many planes in general position make about this many regions.
    return float(np.cumprod(crossings / np.arange(1, dim + 1)).max())
