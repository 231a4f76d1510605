"""Hints for the check of a finished table. They are found on demand, so a saved table needs to hold none."""

import numpy as np

from regions._base import Floats, Ints
from regions._enumerate.kernels.multipliers import find_multipliers
from regions._jit.cache import Loop
from regions._model import Problem

_MARGINS_PER_AXIS = 8  # with more, a tight box saves more programs than it costs

_find_multipliers = Loop(find_multipliers, fastmath={"reassoc", "contract"})


def advise(
    problem: Problem, margins: Floats, walls: Ints, bounds: Floats, points: Floats
) -> tuple[Floats, Ints, Ints, Floats]:
    domain = np.array([problem.lower[problem.free], problem.upper[problem.free]])
    tight = bool(problem.gate_count > _MARGINS_PER_AXIS * len(problem.free) or np.isinf(domain).any())
    return _find_multipliers(margins, walls, bounds, points, domain, tight)
