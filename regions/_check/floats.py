"""A quick first look in floats, which the exact check does not use. What it cannot pass goes to rationals."""

from collections.abc import Iterator

import numpy as np

from regions._base import Bits, Floats
from regions._check import signs
from regions._check.evidence import Evidence
from regions._check.forms import ForwardPass
from regions._check.rationals import UNDERFLOW, VANISHES, first_flaw, in_hull

_NOISE = 2.0**-40  # of the root sum of squares of a coefficient's terms; too little only costs time
_NUMBERS_PER_BATCH = 1 << 19


class FloatJudge:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._inputs, problem = evidence, evidence.hull[None, :-1], evidence.problem
        self._forward = ForwardPass(evidence.stages, lambda numbers: numbers)
        all_on = np.ones((1, evidence.wall_count), np.uint8)
        squares = ForwardPass(evidence.stages, lambda numbers: numbers**2, 1)(self._inputs**2, all_on)
        self._noise, self._map_noise = (_NOISE * np.sqrt(s[0] + UNDERFLOW, order="C") for s in squares)
        self._planes = in_hull(-evidence.A, evidence.b, evidence.hull)
        self._maps = in_hull(evidence.weights, evidence.biases, evidence.hull)
        self._points = np.column_stack([evidence.points[:, problem.free], np.ones(len(evidence.points))])
        lower, upper = (np.append(side[problem.free], 1) for side in (problem.lower, problem.upper))
        self._centre, self._radius = (lower + upper) / 2, (upper - lower) / 2
        self._slack = self._noise @ (abs(self._centre) + self._radius)

    def passes(self) -> Iterator[tuple[int, Bits]]:
        """Each region that is right to within rounding, and the states on its facets."""
        evidence, problem = self._evidence, self._evidence.problem
        if not (np.isfinite(self._noise).all() and np.isfinite(self._map_noise).all()):
            return
        on_hull = ((evidence.points == problem.lower) | (problem.lower < problem.upper)).all(axis=1)
        step = max(1, _NUMBERS_PER_BATCH // self._noise.size)
        for start in range(0, len(on_hull), step):
            batch = slice(start, start + step)
            states = evidence.states(batch)
            margins, maps = self._forward(self._inputs, states)
            sound = on_hull[batch] & (abs(self._maps[batch] - maps) <= self._map_noise).all(axis=(1, 2))
            # In a large network most margins are zero, or positive all over the box, and need no geometry.
            middle, swing = margins @ self._centre, abs(margins) @ self._radius
            zero, positive = (middle == 0) & (swing == 0), middle - swing > self._slack
            for i in np.flatnonzero(sound).tolist():
                if (
                    facets := self._facets(start + i, states[i], margins[i], zero[i], positive[i])
                ) is not None:
                    yield start + i, facets

    def _facets(self, region: int, states: Bits, margins: Floats, zero: Bits, positive: Bits) -> Bits | None:
        facets = self._evidence.facets(region)
        walls = self._evidence.walls[facets]
        valid, may_be_zero = self._evidence.tie_rules(states, walls)
        if not (valid and (abs(self._planes[facets] - margins[walls]) <= self._noise[walls]).all()):
            return None
        settled = positive | (zero & may_be_zero)
        settled[walls] = settled[-1] = False
        rest = np.flatnonzero(~settled)
        forms, noise, places = (
            np.ascontiguousarray(margins[rest]),
            self._noise[rest],
            rest.searchsorted(walls),
        )
        if first_flaw(forms, noise, self._points[[region]], places, may_be_zero[rest]):
            return None
        marked = np.tile(np.maximum(states, zero * np.uint8(VANISHES)), (len(walls), 1))
        marked[:, rest] = np.where(signs.vanishing(forms, noise, forms[places]), VANISHES, states[rest])
        return marked

    def joins(self, region: int, other: int, facet: int) -> bool:
        jump = self._maps[region] - self._maps[other]
        return bool(signs.vanishing(jump, self._map_noise, self._planes[facet : facet + 1]).all())
