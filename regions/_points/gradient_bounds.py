"""A bound on the length of every unit's gradient, from a few float64 passes along random directions.

The slope along a Gaussian direction is Gaussian, with the gradient's length as its deviation, so a few slopes bound
that length. But the passes round, and through many layers a running bound on that outgrows the slopes. So each
value also gets a little Gaussian noise of its own, which is far more than its rounding.

Let G be a unit's gradient with respect to the input and to all the noise, and let its slopes in the k passes be the
vector s. With no rounding, ``|s| >= q |G|``, where q is a low quantile of the chi distribution. Rounding in a value
acts as more noise there. If the rounding of value j is at most ``r[j]`` times the deviation of its noise, then by the
Cauchy-Schwarz inequality all of it moves s by at most ``|r| |G|``. Therefore ``|G| <= |s| / (q - |r|)``, at any depth,
and the gradient with respect to the input is a part of G.

The deviations are fixed before the probes are drawn, by passes of their own.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from regions._base import Bits, Floats
from regions._exact.probes import RISK, length_bounds
from regions._model import Problem, Stage, forward
from regions._points.passes import points_at_once
from regions._rounding import LEAST_FACTOR, SAFETY, factor_sizes, relative_error

_PROBES = 20
_PROBES_FOR_SUMS = (
    32  # a Euclidean length says less about the 1-norm, so more gates would need a backward pass
)
_TRIAL_PROBES = 3  # that choose the noise
_NOISE = 2.0**-16  # as a share of the sizes of a value's terms


class StageBounds(NamedTuple):
    """For each unit of a stage, bounds on the length of the gradient of its ``z``, and of all its terms together."""

    lengths: Floats
    terms: Floats


class GradientBounds:
    """For one problem, in the norm ``dual``."""

    def __init__(self, problem: Problem, dual: float) -> None:
        self._problem = problem
        self._sizes = [stage.mapped(factor_sizes) for stage in problem.stages]
        self._norm_factor = math.sqrt(problem.dim) if dual == 1 else 1.0  # the others are at most Euclidean
        self._probes = _PROBES_FOR_SUMS if dual == 1 else _PROBES
        units = sum(stage.width for stage in problem.stages)
        # This is q above. The units share the risk between them.
        self._quantile = math.sqrt(self._probes) / float(length_bounds(np.ones(self._probes), RISK / units))

    @np.errstate(all="ignore")
    def under(self, held: Sequence[Bits | None], random: np.random.Generator) -> list[StageBounds]:
        """The bounds for each stage. All of them hold, but for a chance below ``RISK``."""
        gains = [_gain_sizes(stage, states) for stage, states in zip(self._sizes, held, strict=True)]
        deviations = self._deviations(held, gains, random)
        by_probes = self._by_probes(held, gains, deviations, random)

        bounds = []
        values = [np.ones(self._problem.dim)]
        for stage, stage_gains, probed in zip(self._sizes, gains, by_probes, strict=True):
            terms = _sizes_of_terms(stage, values)
            lengths = np.fmin(terms, self._norm_factor * probed)
            bounds.append(StageBounds(lengths, terms))
            values.append(_times(stage_gains, lengths))
        return bounds

    def _deviations(
        self, held: Sequence[Bits | None], gains: list[Floats], random: np.random.Generator
    ) -> list[Floats]:
        """How much noise each stage's values get. A poor choice only makes the bounds loose."""
        directions = random.standard_normal((_TRIAL_PROBES, self._problem.dim))
        norms = [np.sqrt(_squares(directions))]
        deviations = []
        for index, step in enumerate(forward(self._problem.stages, directions, held, 0.0)):
            deviation = _NOISE * _times(gains[index], _sizes_of_terms(self._sizes[index], norms))
            _Noise(deviation).add_to(step.values, index + 1, random)
            deviations.append(deviation)
            norms.append(np.sqrt(_squares(step.values[index + 1])))
        return deviations

    def _by_probes(
        self,
        held: Sequence[Bits | None],
        gains: list[Floats],
        deviations: list[Floats],
        random: np.random.Generator,
    ) -> Iterator[Floats]:
        """For each stage, bounds on the Euclidean lengths. They are infinite or NaN where the probes show nothing."""
        (input_norms, *z_norms), largest_draw = self._probe(held, deviations, random)
        norms = [input_norms + LEAST_FACTOR]
        squared_shares = 0.0  # the square of |r| above, over the stages so far
        for stage, stage_gains, deviation, z_norm in zip(
            self._sizes, gains, deviations, z_norms, strict=True
        ):
            # Each source is a sum, which is added to the rest. A gate's slope and the noise round too.
            rounding = relative_error(sum(linear.terms + 1 for _, linear in stage.sources) + 4)
            terms = _sizes_of_terms(stage, norms)
            slopes = SAFETY * (z_norm + rounding * terms + LEAST_FACTOR * (terms != 0))
            room = self._quantile - SAFETY * math.sqrt(squared_shares)
            yield slopes * (SAFETY / room if room > self._quantile / 2 else np.inf)

            noise = deviation * (largest_draw * math.sqrt(self._probes))
            errors = rounding * (_times(stage_gains, terms) + noise)
            is_rounded = errors != 0
            squared_shares += np.square(errors[is_rounded] / deviation[is_rounded]).sum()
            norms.append(_times(stage_gains, slopes) + noise)

    def _probe(
        self, held: Sequence[Bits | None], deviations: list[Floats], random: np.random.Generator
    ) -> tuple[list[Floats], float]:
        """For the input and each stage's ``z``, the norm of its slopes in all the probes; and the largest draw."""
        problem = self._problem
        squares = [np.zeros(problem.dim), *(np.zeros(stage.width) for stage in problem.stages)]
        noises = [_Noise(deviation) for deviation in deviations]
        largest_draw = 0.0
        batch = points_at_once(problem)
        for start in range(0, self._probes, batch):
            directions = random.standard_normal((min(batch, self._probes - start), problem.dim))
            squares[0] += _squares(directions)
            for index, (_, z, _, values) in enumerate(forward(problem.stages, directions, held, 0.0)):
                squares[index + 1] += _squares(z)
                largest_draw = max(largest_draw, noises[index].add_to(values, index + 1, random))
        return [np.sqrt(total) for total in squares], largest_draw


class _Noise:
    """For one stage's values. Those behind gates that are off need none."""

    def __init__(self, deviations: Floats) -> None:
        self._units = slice(None) if deviations.all() else np.flatnonzero(deviations)
        self._deviations = deviations[self._units]

    def add_to(self, values: dict[int, Floats], value: int, random: np.random.Generator) -> float:
        """Change one of a pass's ``values``, and return the size of the largest draw, in deviations."""
        if not len(self._deviations):
            return 0.0
        draws = random.standard_normal((len(values[value]), len(self._deviations)))
        values[value][:, self._units] += draws * self._deviations
        return float(abs(draws).max())


def _squares(slopes: Floats) -> Floats:
    return np.einsum("ij,ij->j", slopes, slopes)


def _gain_sizes(stage: Stage, states: Bits | None) -> Floats:
    return np.ones(1) if states is None else stage.gains(states)


def _sizes_of_terms(stage: Stage, sizes: list[Floats]) -> Floats:
    """For a stage of magnitudes, the sums of its units' terms. There are ``sizes`` for the input and each stage."""
    terms = (linear.apply(sizes[source]) for source, linear in stage.sources)
    return SAFETY * sum(terms, np.zeros(stage.width))


def _times(gains: Floats, sizes: Floats) -> Floats:
    """Their products, which are zero behind a gate that is off, and nowhere else by underflow."""
    return np.where(gains == 0, 0.0, factor_sizes(gains * factor_sizes(sizes)))
