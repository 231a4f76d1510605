"""One region against the network, in rationals. Nothing else may accuse a region."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from regions._base import Bits, Floats, Ints, RegionsError, Stopped
from regions._check import signs
from regions._check.evidence import Evidence
from regions._check.forms import ForwardPass, Numbers, rationals, whole
from regions._check.report import INEQUALITIES, MAPS, NON_EMPTY, Fault

VANISHES = 2  # beside a gate's states 0 and 1
UNDERFLOW = 1e-290  # covers the digits that tiny floats lose


class Judgement(NamedTuple):
    """``facets`` has the states of the walls on each facet. It is None unless the region is a true one."""

    faults: list[Fault]
    facets: Bits | None = None


def _fault(claim: str, region: int, detail: str) -> Fault:
    return Fault(claim, (region,), f"region {region} {detail}")


def first_flaw(
    margins: Numbers, noise: Numbers, point: Numbers, walls: Ints, may_be_zero: Bits
) -> tuple[str, int] | None:
    """The claim that fails and the margin that shows it. The last margin must be ``1 >= 0``."""
    if (margin := signs.first_not_positive(margins, noise, point, may_be_zero)) != signs.NONE:
        return NON_EMPTY, margin
    if (margin := signs.first_not_implied(margins, noise, np.append(walls, len(margins) - 1))) != signs.NONE:
        return INEQUALITIES, margin
    return None


def in_hull(weights: Numbers, constants: Numbers, hull: Numbers) -> Numbers:
    """Weights and constants as forms in the coordinates that ``hull`` leaves."""
    return np.concatenate([weights, constants[..., None]], axis=-1) @ hull


class RationalJudge:
    """Holds ``Region.exact()`` to the network without any tolerance, and the float columns to their rounding."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence, problem = evidence, evidence.problem
        self._forward = ForwardPass(evidence.stages, rationals)
        self._sizes = ForwardPass(evidence.stages, abs, 1)
        self._hull = rationals(evidence.hull)
        # In any order, a sum of n products is off by at most n roundings of the sum of their sizes.
        terms = (np.diff(linear.rows()[0]).max() for stage in problem.stages for _, linear in stage.sources)
        self._rounding = 2.0**-53 * sum(count + 3 for count in terms)
        self._planes: dict[int, Numbers] = {}
        self._maps: dict[int, Numbers] = {}

    def judge(self, region: int) -> Judgement:
        evidence, walls = self._evidence, self._evidence.walls[self._evidence.facets(region)]
        states = evidence.states(slice(region, region + 1))
        valid, may_be_zero = evidence.tie_rules(states[0], walls)
        if not valid:
            return Judgement([_fault(NON_EMPTY, region, "has a pool without a single winner")])
        try:
            told = evidence.part[region].exact()
        except Stopped:
            raise
        except RegionsError:
            return Judgement([_fault(NON_EMPTY, region, "is empty: no input has its pattern")])
        (margins,), (outputs,) = self._forward(self._hull[None, :-1], states)
        forms, point = whole(margins), whole(rationals([[*told.point[evidence.problem.free], 1]]))
        if flaw := first_flaw(forms, None, point, walls, may_be_zero):
            verb = "has its point" if flaw[0] == NON_EMPTY else "reaches"
            return Judgement([_fault(flaw[0], region, f"{verb} beyond {evidence.describe(flaw[1])}")])

        self._planes[region] = in_hull(-rationals(told.A), rationals(told.b), self._hull)
        self._maps[region] = in_hull(rationals(told.weight), rationals(told.bias), self._hull)
        faults = list(self._misreports(region, states, margins[walls], outputs))
        if any(fault.claim == INEQUALITIES for fault in faults):
            return Judgement(faults)
        vanishes = signs.vanishing(forms, None, forms[walls])
        return Judgement(faults, np.where(vanishes, np.uint8(VANISHES), states))

    def _misreports(self, region: int, states: Bits, planes: Numbers, outputs: Numbers) -> Iterator[Fault]:
        """Where the numbers given for a true region are not the network's."""
        evidence, facets = self._evidence, self._evidence.facets(region)
        (margin_sizes,), (output_sizes,) = self._sizes(abs(evidence.hull[None, :-1]), states)
        stored_planes = -evidence.A[facets], evidence.b[facets], margin_sizes[evidence.walls[facets]]
        stored_map = evidence.weights[region], evidence.biases[region], output_sizes
        if not self._nearly_inside(evidence.points[region], planes):
            yield _fault(NON_EMPTY, region, "does not hold its point")
        if not (np.array_equal(self._planes[region], planes) and self._rounded(planes, *stored_planes)):
            yield _fault(INEQUALITIES, region, "has an inequality that is not its unit's")
        if not (np.array_equal(self._maps[region], outputs) and self._rounded(outputs, *stored_map)):
            yield _fault(MAPS, region, "has a map that differs from the network")

    def joins(self, region: int, other: int, facet: int) -> bool:
        plane = self._planes[region][facet - self._evidence.offsets[region]]
        jump = self._maps[region] - self._maps[other]
        return bool(signs.vanishing(whole(jump), None, whole(plane[None])).all())

    def _rounded(self, true: Numbers, weights: Floats, constants: Floats, sizes: Floats) -> bool:
        """Whether rounding explains how the stored forms differ from the true ones, where floats can hold them."""
        held = np.isfinite(sizes).all(axis=1)
        if not (np.isfinite(weights[held]).all() and np.isfinite(constants[held]).all()):
            return False
        stored = in_hull(rationals(weights[held]), rationals(constants[held]), self._hull)
        return bool((abs(stored - true[held]) <= rationals(self._rounding * sizes[held] + UNDERFLOW)).all())

    def _nearly_inside(self, stored: Floats, planes: Numbers) -> bool:
        """Whether the point is in the region or, since that may hold no float, within two floats of it."""
        problem = self._evidence.problem
        if not np.isfinite(stored).all() or (stored != problem.lower)[problem.lower == problem.upper].any():
            return False
        point = np.append(stored[problem.free], 1)
        leeway = abs(planes) @ rationals(2 * np.spacing(abs(point)))
        return bool((planes @ rationals(point) >= -leeway).all())
