"""A bound on the length of every unit's gradient, from a few float64 passes along random directions.

The slope along a Gaussian direction is Gaussian, with the gradient's length as its deviation, so a few slopes bound
that length. But the passes round, and through many layers a running bound on that outgrows the slopes. So each
gate's output also gets a little Gaussian noise of its own, which is far more than its rounding.

Let G be a unit's gradient with respect to the input and to all the noise, and let its slopes in the k passes be the
vector s. With no rounding, ``|s| >= q |G|``, where q is a low quantile of the chi distribution. Rounding in a value
acts as more noise there. If the rounding of value j is at most ``r[j]`` times the deviation of its noise, then by the
Cauchy-Schwarz inequality all of it moves s by at most ``|r| |G|``. Therefore ``|G| <= |s| / (q - |r|)``, at any depth,
and the gradient with respect to the input is a part of G.

An affine stage counts as a part of the sums that read it, so its rounding is theirs. The deviations are fixed before
the probes are drawn, by passes of their own.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from regions._base import Bits, Floats, checkpoint
from regions._exact.probes import length_bounds
from regions._model import Problem, Stage, forward
from regions._points.passes import points_at_once
from regions._rounding import LEAST_FACTOR, SAFETY, factor_sizes, relative_error

_TRIAL_PROBES = 3  # that choose the noise
_NOISE = 2.0**-16  # as a share of the sizes of a value's terms


class StageBounds(NamedTuple):
    """For each unit of a stage, bounds on the length of the gradient of its ``z``, and of all its terms together."""

    lengths: Floats
    terms: Floats


class GradientBounds:
    """For one pattern, in the norm ``dual``. ``sizes`` are the problem's stages, mapped by ``factor_sizes``."""

    def __init__(
        self,
        problem: Problem,
        sizes: Sequence[Stage],
        held: Sequence[Bits | None],
        dual: float,
        random: np.random.Generator,
    ) -> None:
        self._problem = problem
        self._sizes = sizes
        self._held = held
        self._random = random
        self._norm_factor = math.sqrt(problem.dim) if dual == 1 else 1.0  # the others are at most Euclidean
        self._gains = [_gain_sizes(stage, states) for stage, states in zip(sizes, held, strict=True)]
        self._deviations = self._choose_deviations()

    @np.errstate(all="ignore")
    def from_probes(self, probes: int, risk: float) -> list[StageBounds]:
        """The bounds for each stage, from so many new probes. All of them hold, but for a chance below ``risk``."""
        bounds = []
        values = [np.ones(self._problem.dim)]
        for stage, gains, euclidean in zip(
            self._sizes, self._gains, self._euclidean(probes, risk), strict=True
        ):
            terms = _sizes_of_terms(stage, values)
            lengths = np.fmin(terms, self._norm_factor * euclidean)
            bounds.append(StageBounds(lengths, terms))
            values.append(_times(gains, lengths))
        return bounds

    @np.errstate(all="ignore")
    def _choose_deviations(self) -> list[Floats]:
        """How much noise each stage's values get. A poor choice only makes the bounds loose."""
        directions = self._random.standard_normal((_TRIAL_PROBES, self._problem.dim))
        norms = [np.sqrt(_squares(directions))]
        deviations = []
        for index, step in enumerate(forward(self._problem.stages, directions, self._held, 0.0)):
            terms = _times(self._gains[index], _sizes_of_terms(self._sizes[index], norms))
            if step.states is None:
                deviations.append(np.zeros(1))
                norms.append(terms)
            else:
                deviations.append(_NOISE * terms)
                _Noise(deviations[index]).add_to(step.values[index + 1], self._random)
                norms.append(np.sqrt(_squares(step.values[index + 1])))
        return deviations

    def _euclidean(self, probes: int, risk: float) -> Iterator[Floats]:
        """For each stage, bounds on the Euclidean lengths. They are infinite or NaN where the probes show nothing."""
        units = sum(stage.width for stage in self._sizes)
        quantile = math.sqrt(probes) / float(length_bounds(np.ones(probes), risk / units))  # q above
        (input_norms, *z_norms), largest_draw = self._probe(probes)
        norms = [input_norms + LEAST_FACTOR]
        roundings_in = [0]  # for each value, how often its terms were rounded since the last noise
        squared_shares = 0.0  # the square of |r| above, over the stages so far

        for stage, gains, deviations, z_norm in zip(
            self._sizes, self._gains, self._deviations, z_norms, strict=True
        ):
            # Each source is a sum, which is added to the rest. A gate's slope and the noise round too.
            roundings = sum(linear.terms + 1 for _, linear in stage.sources) + 4
            roundings += max((roundings_in[source] for source, _ in stage.sources), default=0)
            rounding = relative_error(roundings)
            terms = _sizes_of_terms(stage, norms)
            slopes = SAFETY * (z_norm + rounding * terms + LEAST_FACTOR * (terms != 0))
            room = quantile - SAFETY * math.sqrt(squared_shares)
            yield slopes * (SAFETY / room if room > quantile / 2 else np.inf)

            if not stage.gated:
                roundings_in.append(roundings)
                norms.append(factor_sizes(terms))
                continue
            noise = deviations * (largest_draw * math.sqrt(probes))
            errors = rounding * (_times(gains, terms) + noise)
            is_rounded = errors != 0
            squared_shares += np.square(errors[is_rounded] / deviations[is_rounded]).sum()
            roundings_in.append(0)
            norms.append(_times(gains, slopes) + noise)

    def _probe(self, probes: int) -> tuple[list[Floats], float]:
        """For the input and each stage's ``z``, the norm of its slopes in all the probes; and the largest draw."""
        problem = self._problem
        squares = [np.zeros(problem.dim), *(np.zeros(stage.width) for stage in problem.stages)]
        noises = [_Noise(deviations) for deviations in self._deviations]
        largest_draw = 0.0
        batch = points_at_once(problem)
        for start in range(0, probes, batch):
            checkpoint()
            directions = self._random.standard_normal((min(batch, probes - start), problem.dim))
            squares[0] += _squares(directions)
            for index, (_, z, _, values) in enumerate(forward(problem.stages, directions, self._held, 0.0)):
                squares[index + 1] += _squares(z)
                largest_draw = max(largest_draw, noises[index].add_to(values[index + 1], self._random))
        return [np.sqrt(total) for total in squares], largest_draw


class _Noise:
    """For one stage's values. Those behind gates that are off need none."""

    def __init__(self, deviations: Floats) -> None:
        self._units = slice(None) if deviations.all() else np.flatnonzero(deviations)
        self._deviations = deviations[self._units]

    def add_to(self, values: Floats, random: np.random.Generator) -> float:
        """Change the ``values`` of a pass in place, and return the size of the largest draw, in deviations."""
        if not len(self._deviations):
            return 0.0
        draws = random.standard_normal((len(values), len(self._deviations)))
        values[:, self._units] += draws * self._deviations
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
