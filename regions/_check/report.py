"""The claims of the theorem, and the verdict on each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from regions._base import Arithmetic, counted

FOLD = "fold"
NON_EMPTY = "non-empty"
INEQUALITIES = "inequalities"
DISJOINT = "disjoint"
COVER = "cover"
MAPS = "maps"
CONTINUOUS = "continuous"

# What each claim says, and the claims that its proof rests on.
Statements = dict[str, tuple[str, tuple[str, ...]]]

_CLAIMS: Statements = {
    NON_EMPTY: ("each region has an interior point", ()),
    INEQUALITIES: ("each region's inequalities are exactly where its pattern holds", ()),
    DISJOINT: ("no two regions share an interior point", (NON_EMPTY, INEQUALITIES)),
    COVER: ("each input of the domain lies in a region", (DISJOINT,)),
    MAPS: ("each region's affine map equals the network on it", (NON_EMPTY, INEQUALITIES)),
    CONTINUOUS: ("neighbouring maps agree on their shared facet", (MAPS,)),
}
_WALLS_ONLY = (
    "each region's stored walls are exactly where its pattern holds (an exact check also reads its facets)"
)
_TRUSTED_OF_EXACT_FOLD = (
    "that on the rest of the domain too, the units that the fold leaves out never switch, and the others are within "
    "the fold's error bounds"
)
_TRUSTED_OF_FLOAT64_FOLD = (
    "that the fold is the network. It was rounded in float64 with no bound on its error, so the claims are about the "
    "fold, and nothing is proved about the network"
)


@dataclass(frozen=True)
class Fault:
    """Unless it ``is_certain``, a fold's errors could explain it, and it leaves its claim unknown."""

    claim: str
    regions: tuple[int, ...]
    detail: str
    is_certain: bool = True


@dataclass(frozen=True)
class Claim:
    """``status`` is "holds", "fails" or "unknown". ``regions`` are those at fault."""

    name: str
    status: Literal["holds", "fails", "unknown"]
    detail: str
    regions: tuple[int, ...] = ()

    @property
    def ok(self) -> bool:
        return self.status == "holds"


@dataclass(frozen=True, repr=False)
class CheckReport:
    """True if every claim holds.

    Attributes:
        regions, in_rationals: how many regions were checked, and how many of those floats did not settle alone.
        complete: false if the partition is incomplete, the check was stopped, or it left the verdict open.
        arithmetic: the partition's.
        trusted: what was taken from a fold without proof. It is empty if the network itself was checked.
    """

    claims: tuple[Claim, ...]
    regions: int
    in_rationals: int
    complete: bool
    arithmetic: Arithmetic
    trusted: tuple[str, ...]

    @property
    def ok(self) -> bool:
        return all(claim.ok for claim in self.claims)

    @property
    def failed(self) -> bool:
        return any(claim.status == "fails" for claim in self.claims)

    @property
    def exact(self) -> bool:
        return self.in_rationals == self.regions

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        lines = [f"{claim.status:<8}{claim.name}: {claim.detail}" for claim in self.claims]
        return "\n".join([*lines, *self.provisos])

    @property
    def provisos(self) -> list[str]:
        """Sentences that must go wherever the claims are shown."""
        if self.arithmetic == "float64" and not self.trusted:
            return [
                "The regions were found in float64 arithmetic, and then checked against the network itself."
            ]
        return [f"Taken on trust: {assumption}." for assumption in self.trusted]


def trusted_of_fold(is_exact: bool) -> tuple[str, ...]:
    return (_TRUSTED_OF_EXACT_FOLD if is_exact else _TRUSTED_OF_FLOAT64_FOLD,)


def statements(read_facets: bool, fold_points: int | None) -> Statements:
    """The claims of one check. With a fold, which was tried at ``fold_points``, all the others rest on that."""
    made = dict(_CLAIMS)
    if not read_facets:
        made[INEQUALITIES] = (_WALLS_ONLY, ())
    if fold_points is None:
        return made
    made[MAPS] = ("each region's affine map equals the fold on it", made[MAPS][1])
    tested = f"the fold agrees with the network at {counted(fold_points, 'point')} (a test, not a proof)"
    return {FOLD: (tested, ())} | {
        name: (text, premises or (FOLD,)) for name, (text, premises) in made.items()
    }


def verdicts(
    made: Statements, faults: Sequence[Fault], unknown: Mapping[str, str], stopped_by: str | None = None
) -> tuple[Claim, ...]:
    """``unknown`` gives the reason for each claim that could not be tried."""
    claims: dict[str, Claim] = {}
    for name, (statement, premises) in made.items():
        lacking = [premise for premise in premises if not claims[premise].ok]
        found = sorted((fault for fault in faults if fault.claim == name), key=lambda fault: fault.regions)
        if name == COVER and lacking:
            found = []  # a wrong region also seems to leave gaps
        certain = [fault for fault in found if fault.is_certain]
        if name in unknown:
            claims[name] = Claim(name, "unknown", unknown[name])
        elif certain:
            claims[name] = Claim(name, "fails", *_summary(certain))
        elif found:
            claims[name] = Claim(name, "unknown", *_summary(found))
        elif stopped_by:
            claims[name] = Claim(name, "unknown", f"{stopped_by} stopped the check")
        elif lacking:
            claims[name] = Claim(name, "unknown", f"this rests on the claim '{lacking[0]}'")
        else:
            claims[name] = Claim(name, "holds", statement)
    return tuple(claims.values())


def _summary(faults: Sequence[Fault]) -> tuple[str, tuple[int, ...]]:
    """The first fault in words, and all the regions at fault."""
    detail = faults[0].detail
    if len(faults) > 1:
        detail += f" (and {len(faults) - 1:,} more)"
    return detail, tuple(sorted({region for fault in faults for region in fault.regions}))
