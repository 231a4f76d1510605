"""Whether to fold a problem, and in which arithmetic."""

import math
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from regions._base import Floats, InputError, Stopped
from regions._enumerate.folding.forecast import Tangent
from regions._enumerate.folding.network import folded_network
from regions._enumerate.folding.rounded import RoundedArithmetic
from regions._enumerate.folding.sweep import Folder, TooManyOpen, Unfoldable
from regions._enumerate.frame import MAX_VERTEX_DIM, Frame
from regions._exact.fixed import FixedArithmetic
from regions._model import ARITHMETICS, Fold, Network, Problem, Slice, connections
from regions._parallel import current_deadline, inform, one_blas_thread, progress, warn

LEAST_CONNECTIONS = 1_000_000  # a smaller network is quick as it is
MOST_OPEN = 7000  # the small network has half the square of this in weights

_WEIGHTS_PER_CONNECTION = 0.5  # beyond this, the small network is no quicker than the network itself
_LONG_SECONDS, _HOPELESS_SECONDS = 900.0, 7 * 86_400.0
_SUGGESTED_REGIONS = 50_000

# Of each network. A picture asks for its window several times: for regions, for classes, and under a time limit.
_LATEST: WeakKeyDictionary[Network, tuple[Any, Fold]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Folding:
    arithmetic: str = "auto"
    threads: int = 1
    max_regions: int | None = None

    def __post_init__(self) -> None:
        if self.arithmetic not in ARITHMETICS:
            raise InputError(f"arithmetic must be one of {', '.join(ARITHMETICS)}, not {self.arithmetic!r}")

    def apply(self, problem: Problem, may_be_long: bool) -> Problem:
        """The problem to enumerate. If the deadline passes that is the one given, on which a run stops at once."""
        if problem.fold is not None or (box := window_of(problem)) is None:
            return problem
        key = _key(problem), self.is_exact(problem)
        if (latest := _LATEST.get(problem.network)) and latest[0] == key:
            return problem.folded(latest[1])
        try:
            fold = self._fold(problem, *box, may_be_long)
        except Stopped:
            return problem
        if fold is not None:
            _LATEST[problem.network] = key, fold
        return problem.folded(fold)

    def is_exact(self, problem: Problem) -> bool:
        return self.arithmetic == "exact" or (self.arithmetic == "auto" and problem.is_writable)

    def _fold(self, problem: Problem, lower: Floats, upper: Floats, may_be_long: bool) -> Fold | None:
        exact, writable = self.is_exact(problem), problem.is_writable
        tangent = Tangent(problem, lower / 2 + upper / 2)
        outlook = tangent.outlook(lower, upper)
        weights = _WEIGHTS_PER_CONNECTION * connections(problem.stages) if writable else math.inf
        most_open = int(min(MOST_OPEN, math.sqrt(2 * weights)))
        regions = min(outlook.regions, self.max_regions or math.inf)
        seconds_left = current_deadline().seconds_left
        folds = outlook.units <= most_open and not (
            writable and min(outlook.unfolded_seconds(regions), seconds_left) < outlook.fold_seconds(exact)
        )
        limited = may_be_long or self.max_regions is not None or seconds_left < math.inf
        if not folds:
            hopeless = problem.dim <= 3 and outlook.unfolded_seconds(regions) > _HOPELESS_SECONDS
            if not writable or (hopeless and not limited):
                raise _refusal(problem, outlook.cost(exact).size, lower, upper)
            return None
        cost = outlook.cost(exact)
        if cost.seconds > _HOPELESS_SECONDS and not limited:
            raise _refusal(problem, cost.size, lower, upper)
        (warn if cost.seconds > _LONG_SECONDS and not limited else inform)(str(cost))
        try:
            return fold(problem, lower, upper, exact, self.threads, most_open, gives_up=writable)
        except TooManyOpen:
            if writable:
                return None
            raise _refusal(problem, f"More than {most_open:,} units may switch", lower, upper) from None
        except Unfoldable as error:
            if writable:
                return None
            raise InputError(str(error)) from None


def fold(
    problem: Problem,
    lower: Floats,
    upper: Floats,
    exact: bool,
    threads: int,
    most_open: int,
    *,
    gives_up: bool,
) -> Fold:
    """With ``gives_up``, ties that would each cost an exact pass through the network raise Unfoldable."""
    arithmetic = FixedArithmetic(problem.stages, lower / 2 + upper / 2) if exact else RoundedArithmetic()
    with one_blas_thread(), progress("layers") as show, np.errstate(all="ignore"):
        folder = Folder(problem.stages, arithmetic, threads, most_open, show, stops_at_ties=gives_up)
        gates, readings = folder.fold(lower, upper)
    return folded_network(problem, gates, readings, abs(Frame.of(problem).input_rows()).sum(axis=1), exact)


def window_of(problem: Problem) -> tuple[Floats, Floats] | None:
    """The box that the traversal starts from, if the problem is of the kind that is folded."""
    if (
        problem.dim > MAX_VERTEX_DIM
        or not problem.gate_count
        or connections(problem.stages) < LEAST_CONNECTIONS
    ):
        return None
    frame = Frame.of(problem)
    if not frame.bounded:
        return None
    lower, upper = frame.to_inputs(np.array([frame.lower, frame.upper]))
    return lower, upper


def focus(problem: Problem, lower: Floats, upper: Floats) -> Floats:
    """A slice's origin is a real input, so it is the natural place to look. Failing that, the middle."""
    if isinstance(problem.domain, Slice) and (lower <= 0).all() and (upper >= 0).all():
        return np.zeros(problem.dim)
    return np.clip(np.nan_to_num(lower / 2 + upper / 2, posinf=0, neginf=0), lower, upper)


def box_option(lower: Floats, upper: Floats) -> str:
    return ",".join(f"{a!r}:{b!r}" for a, b in zip(lower.tolist(), upper.tolist(), strict=True))


def _key(problem: Problem) -> tuple[bytes, ...]:
    plane = (problem.domain.origin, problem.domain.directions) if isinstance(problem.domain, Slice) else ()
    return tuple(array.tobytes() for array in (problem.lower, problem.upper, problem.A, problem.b, *plane))


def _refusal(problem: Problem, size: str, lower: Floats, upper: Floats) -> InputError:
    low, high = Tangent(problem, focus(problem, lower, upper)).fitting(_SUGGESTED_REGIONS, lower, upper)
    return InputError(
        f"this window is too large to enumerate. {size}. One that fits is --box {box_option(low, high)}; "
        f"--window N, or regions.window in Python, chooses one with about N regions"
    )
