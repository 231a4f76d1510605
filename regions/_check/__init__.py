"""The piecewise-linear theorem, checked on one partition with no help from the engines.

Each region is judged alone (rationals.py). With the gates held as its pattern says, every margin is an affine form
(forms.py). The region's point makes each margin positive, and its inequalities are margins that imply all the
rest (signs.py). So the region is exactly where the pattern holds, the forward pass with that pattern is the
network on it, and regions with different patterns cannot overlap.

Then facets are matched. The states of the gates on a facet, with those that vanish there marked, are a property
of the network at those points, and so the same from both sides; and they fix the facet. If every facet inside
the domain has a twin, no path through the domain can leave the regions, and they cover it.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from hashlib import sha256

import numpy as np

from regions._base import Bits, InputError, Stopped, checkpoint
from regions._check.evidence import Claimed, Evidence
from regions._check.floats import FloatJudge
from regions._check.rationals import VANISHES, RationalJudge
from regions._check.report import CONTINUOUS, COVER, DISJOINT, CheckReport, Fault, verdicts
from regions._parallel import Deadline, progress, watched

MAX_DIM = 100
_ALWAYS_EXACT = 50_000  # of work; below this, rationals are quicker than starting the compiled code


def check(part: Claimed, *, exact: bool = False, time_limit: float | None = None) -> CheckReport:
    refuse_high_dimension(part.dim)
    work = len(part) * (part._problem.gate_count + 1) * (part.dim + 1) ** 3
    faults: list[Fault] = []

    @np.errstate(all="ignore")  # what overflows is judged in rationals
    def try_all() -> CheckReport:
        return _Trial(part, exact or work <= _ALWAYS_EXACT, faults).report()

    with Deadline(time_limit):
        try:
            return watched(try_all)
        except Stopped as stop:
            return CheckReport(verdicts(faults.copy(), part.complete, stop.reason), len(part), 0)


def refuse_high_dimension(dim: int) -> None:
    if dim > MAX_DIM:
        raise InputError(
            f"the check handles up to {MAX_DIM} dimensions, and this domain has {dim}; use a slice"
        )


class _Trial:
    def __init__(self, part: Claimed, exact: bool, faults: list[Fault]) -> None:
        self._part, self._evidence = part, Evidence(part)
        self._floats = None if exact else FloatJudge(self._evidence)
        self._faults = faults
        self._names: dict[int, list[bytes | None]] = {}  # of a true region's facets; None on the boundary
        self._judged: dict[int, Bits | None] = {}  # in rationals; for each facet, the gates that keep a sign

    @cached_property
    def _rationals(self) -> RationalJudge:
        return RationalJudge(self._evidence)

    def report(self) -> CheckReport:
        with progress("regions checked") as show:
            for region, facets in self._floats.passes() if self._floats else ():
                self._name(region, facets)
                show(region, len(self._part))
        self._judge(region for region in range(len(self._part)) if region not in self._names)
        self._find_repeats()
        twins, single = self._match()
        while self._part.complete and not self._faults and self._look_again(single):
            twins, single = self._match()
        self._find_gaps(single)
        self._find_jumps(twins)
        return CheckReport(verdicts(self._faults, self._part.complete), len(self._part), len(self._judged))

    def _name(self, region: int, facets: Bits) -> None:
        checkpoint()
        outer = (facets[:, self._evidence.sides] == VANISHES).any(axis=1)
        self._names[region] = [
            None if out else sha256(f).digest() for f, out in zip(facets, outer, strict=True)
        ]

    def _judge(self, regions: Iterable[int]) -> bool:
        """Judge these in rationals. False if they all had been."""
        fresh = sorted({int(region) for region in regions if region not in self._judged})
        for region in fresh:
            faults, facets = self._rationals.judge(region)
            self._faults += faults
            self._judged[region] = None
            if facets is not None:
                self._name(region, facets)
                self._judged[region] = np.packbits(facets[:, : self._evidence.gates] != VANISHES, axis=1)
        return bool(fresh)

    def _match(self) -> tuple[list[list[int]], list[int]]:
        """The pairs of twin facets, and the facets inside the domain that are in no pair."""
        named, owners = defaultdict(list), self._evidence.owners
        for region, names in self._names.items():
            for facet, name in enumerate(names, int(self._evidence.offsets[region])):
                if name is not None:
                    named[name].append(facet)
        twins, single = [], []
        for facets in named.values():
            if len(facets) == 2 and owners[facets[0]] != owners[facets[1]]:
                twins.append(facets)
            else:
                single += facets
        return twins, single

    def _look_again(self, single: list[int]) -> bool:
        """Floats may have misnamed a facet or its twin. Judge in rationals each region that could own either."""
        evidence, suspects = self._evidence, set[int]()
        if self._judge(evidence.owners[single]):
            return True
        packed = np.packbits(evidence.patterns, axis=1)
        for facet, region in zip(single, evidence.owners[single], strict=True):
            signed = self._judged[region][facet - evidence.offsets[region]]  # type: ignore[index]
            suspects.update(np.flatnonzero(~((packed ^ packed[region]) & signed).any(axis=1)))
        return self._judge(suspects)

    def _find_repeats(self) -> None:
        seen: dict[bytes, int] = {}
        for region, pattern in enumerate(np.packbits(self._evidence.patterns, axis=1)):
            if (first := seen.setdefault(pattern.tobytes(), region)) != region:
                self._faults.append(
                    Fault(DISJOINT, (first, region), f"region {region} repeats region {first}")
                )

    def _find_gaps(self, single: list[int]) -> None:
        evidence = self._evidence
        if not len(self._part):
            self._faults.append(Fault(COVER, (), "there are no regions"))
        for region, wall in zip(evidence.owners[single].tolist(), evidence.walls[single], strict=True):
            detail = f"region {region} has no neighbour across {evidence.describe(wall)}"
            self._faults.append(Fault(COVER, (region,), detail))

    def _find_jumps(self, twins: list[list[int]]) -> None:
        for facets in twins:
            checkpoint()
            region, other = pair = self._evidence.owners[facets].tolist()
            if self._floats and self._floats.joins(region, other, facets[0]):
                continue
            self._judge(pair)
            if all(self._judged[r] is not None for r in pair) and not self._rationals.joins(
                region, other, facets[0]
            ):
                detail = f"the maps of regions {region} and {other} differ on their shared facet"
                self._faults.append(Fault(CONTINUOUS, (region, other), detail))
