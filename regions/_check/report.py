"""The claims of the theorem, and the verdict on each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

NON_EMPTY, INEQUALITIES, DISJOINT, COVER, MAPS, CONTINUOUS = (
    "non-empty",
    "inequalities",
    "disjoint",
    "cover",
    "maps",
    "continuous",
)

# What each claim says, and the claims that its proof rests on.
_CLAIMS = {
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


@dataclass(frozen=True)
class Fault:
    claim: str
    regions: tuple[int, ...]
    detail: str


@dataclass(frozen=True)
class Claim:
    """``status`` is "holds", "fails" or "unknown". ``regions`` are those at fault."""

    name: str
    status: str
    detail: str
    regions: tuple[int, ...] = ()

    @property
    def ok(self) -> bool:
        return self.status == "holds"


@dataclass(frozen=True, repr=False)
class CheckReport:
    """True if every claim holds. ``in_rationals`` counts the regions that floats did not settle alone."""

    claims: tuple[Claim, ...]
    regions: int
    in_rationals: int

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
        return "\n".join(f"{claim.status:<8}{claim.name}: {claim.detail}" for claim in self.claims)


def verdicts(
    faults: Sequence[Fault], unknown: Mapping[str, str], stopped_by: str | None = None, *, facets: bool = True
) -> tuple[Claim, ...]:
    """``unknown`` gives the reason for each claim that could not be tried, and ``facets`` whether they were read."""
    claims: dict[str, Claim] = {}
    for name, (statement, premises) in _CLAIMS.items():
        found = sorted((fault for fault in faults if fault.claim == name), key=lambda fault: fault.regions)
        lacking = [premise for premise in premises if not claims[premise].ok]
        if name in unknown:
            claims[name] = Claim(name, "unknown", unknown[name])
        elif found and not (name == COVER and lacking):
            more = f" (and {len(found) - 1:,} more)" if len(found) > 1 else ""
            regions = sorted({region for fault in found for region in fault.regions})
            claims[name] = Claim(name, "fails", found[0].detail + more, tuple(regions))
        elif stopped_by:
            claims[name] = Claim(name, "unknown", f"{stopped_by} stopped the check")
        elif lacking:
            claims[name] = Claim(name, "unknown", f"this rests on the claim '{lacking[0]}'")
        else:
            claims[name] = Claim(name, "holds", statement if facets or name != INEQUALITIES else _WALLS_ONLY)
    return tuple(claims.values())
