"""The inputs that meet a condition, as polyhedra."""

import math
from dataclasses import dataclass
from functools import cache, partial

from regions._api.subjects import answered, problem_with_fold
from regions._base import (
    Arithmetic,
    ArithmeticChoice,
    Method,
    OutputKind,
    Result,
)
from regions._exact.equalities import with_hull
from regions._heads.outputs import MODEL, Outputs
from regions._io.readers import Model
from regions._model import Box, Domain, Polytope, Problem
from regions._model.properties import formula as f
from regions._model.properties.property import Property
from regions._parallel import Workers, best_effort
from regions._queries.preimage import PreimageParts, domain_volume
from regions._queries.stand_in import StandIn

_VOLUME_ERROR = 1e-9  # allowed for in the bounds of a stopped run, as a share of a volume
# A result is complete if no more than this is left undecided: at an irrational threshold, and on a fold.
_UNSEEN_SHARE = 1e-16
_SHARE_WITHIN_MARGINS = 1e-6


@dataclass(frozen=True, eq=False)
class Preimage(Result):
    """The answer of ``preimage``.

    Attributes:
        polyhedra: closed, of full dimension and with disjoint interiors. If ``complete`` they make up the
            preimage, except for its parts of lower dimension.
        share: their volume as a share of the domain's; None if the domain is unbounded.
        lower, upper: the preimage's share is between these. ``lower`` is ``share``, and if ``complete`` so is
            ``upper``, but for a fold's margins.
        about: "logits" if this is about the outputs before the model's ``head``, else "model".
        arithmetic: "exact", or for a large network that of its fold, as for ``analyze``.
    """

    polyhedra: tuple[Polytope, ...]
    share: float | None
    upper: float | None
    complete: bool
    about: OutputKind = MODEL
    arithmetic: Arithmetic = "exact"

    _instead_of_bool = "read its .polyhedra, or its .share"

    @property
    def lower(self) -> float | None:
        return self.share


def preimage(
    net: Model,
    domain: Domain | None,
    condition: str | Box | Polytope,
    *,
    time_limit: float | None = None,
    workers: int | None = None,
    outputs: OutputKind = MODEL,
    method: Method = "auto",
    arithmetic: ArithmeticChoice = "auto",
) -> Preimage:
    """The inputs in ``domain`` that meet ``condition``, which is text or a set of outputs, as for a ``Property``.

    y is the model's own output, after any ``head``. With ``outputs="logits"`` it is the value before that.
    ``method`` and ``arithmetic`` are as for ``verify``.
    """
    stated = Property(domain, condition)
    problem = with_hull(problem_with_fold(net, domain))
    view = Outputs(problem.network, outputs)
    wanted = f.negate(stated.fitted(problem.network, view.count).unsafe)
    ask = partial(_preimage, problem, wanted, view, arithmetic, Workers(workers))
    return answered(ask, problem, method, time_limit)


def _preimage(
    problem: Problem,
    wanted: f.Formula,
    view: Outputs,
    arithmetic: ArithmeticChoice,
    threads: Workers,
    method: Method,
) -> Preimage:
    bracket = cache(view.bracket)
    is_irrational = any(bracket(atom).inner != bracket(atom).outer for atom in f.atoms(wanted))

    stand_in, parts, whole, covered = StandIn.unfolded(problem), None, None, False
    with best_effort(None):
        stand_in = StandIn.of(problem, method, arithmetic, threads)
        wanted = stand_in.in_own_coordinates(wanted)
        inner = f.replaced(wanted, lambda atom: stand_in.shifted(bracket(atom).inner, -1))
        outer = f.replaced(wanted, lambda atom: stand_in.shifted(bracket(atom).outer, 1))
        whole = domain_volume(stand_in.problem)
        if whole == math.inf and is_irrational:
            raise view.refusal("the preimage of an irrational threshold needs a bounded domain")
        parts = PreimageParts(inner, outer)
        covered = parts.find(stand_in.problem, threads, measured=whole < math.inf, method=method)

    if parts is None or whole is None:
        return Preimage((), 0.0, 1.0, False, view.about, stand_in.arithmetic)
    polyhedra = tuple(map(stand_in.polytope_in_original, parts.polyhedra))
    if whole == math.inf:
        return Preimage(polyhedra, None, None, covered, view.about, stand_in.arithmetic)

    inside, outside = math.fsum(parts.inside), math.fsum(parts.outside)
    negligible = _UNSEEN_SHARE if stand_in.margins is None else _SHARE_WITHIN_MARGINS
    if covered and math.fsum(parts.between) <= negligible * whole:
        between = 0.0 if stand_in.margins is None else math.fsum(parts.between)
        total = inside + between + outside
        return Preimage(
            polyhedra, inside / total, (inside + between) / total, True, view.about, stand_in.arithmetic
        )
    lower = inside / whole * (1 - _VOLUME_ERROR)
    upper = min(1.0, math.nextafter(1 - outside / whole * (1 - _VOLUME_ERROR), 2))
    return Preimage(polyhedra, lower, upper, False, view.about, stand_in.arithmetic)
