"""The range of a network's outputs, and the largest gap between two networks."""

import math
from dataclasses import dataclass

import numpy as np

from regions._api.partition import problem_of
from regions._base import Floats, InputError, non_negative, paced
from regions._complex.corner_peaks import CornerPeaks
from regions._complex.disagreement import Share, differing_share, label_sign, require_alike
from regions._complex.subdivision import Subdivision
from regions._enumerate.prepared import MAX_VERTEX_DIM, PreparedProblem
from regions._io.readers import Model, load
from regions._model import Domain, Problem
from regions._parallel import Workers, best_effort, current_deadline
from regions._verify.comparison import Comparer
from regions._verify.outputs import LOGITS, MODEL, MonotoneOutput, Outputs, keeps_classes
from regions._verify.peaks import Objectives, Peaks
from regions._verify.question import Condition, Encoding

_FIRST_TRY = (
    1.0  # seconds; labels that are soon proved equal need no share, and a share can point to a witness
)


@dataclass(frozen=True, eq=False)
class OutputRange:
    """The answer of ``output_range``. Each array has an entry, or a row, for each output.

    Attributes:
        lower, upper: no output leaves these. If ``complete``, they are its minimum and maximum, rounded outward.
        lowest, highest: the most extreme values found, rounded inward.
        argmin, argmax: the inputs that give those; NaN where there is none.
        about: "logits" if this is about the outputs before the model's ``head``, else "model".
    """

    lower: Floats
    upper: Floats
    lowest: Floats
    highest: Floats
    argmin: Floats
    argmax: Floats
    complete: bool
    about: str = MODEL


@dataclass(frozen=True, eq=False)
class Comparison:
    """The answer of ``compare``.

    Attributes:
        max_gap, witness: the largest absolute difference of any output that was found, and its input; None
            if the gap is unbounded, or the time ran out before the first.
        upper: no gap is larger. If ``complete``, it is the largest gap too.
        same_labels: whether the networks choose the same class everywhere; None if that is not known, or
            a model's ``head`` does not keep the order of its logits.
        disagreement, precision: an input where they do not, and the lowest precision in which it shows that.
        about: "logits" if the gap is before a model's ``head``, else "model".
        share: the fraction of the domain's volume on which the labels differ; None if that is not known, as on an
            unbounded domain.
        share_exact, share_interval: whether it is a sum of regions' volumes; if not, it is an estimate with this
            95% interval.
    """

    max_gap: float
    witness: Floats | None
    upper: float
    same_labels: bool | None
    disagreement: Floats | None
    precision: str | None
    complete: bool
    about: str = MODEL
    share: float | None = None
    share_interval: tuple[float, float] | None = None
    share_exact: bool = False


def output_range(
    net: Model,
    domain: Domain | None = None,
    *,
    time_limit: float | None = None,
    workers: int | None = None,
    outputs: str = LOGITS,
    tolerance: float = 0.0,
) -> OutputRange:
    """The minimum and maximum of each output on ``domain``, by default all of R^d.

    If the model has a ``head``, ``outputs`` chooses between its "logits" and the "model"'s own outputs. With a
    ``tolerance``, the search is complete once each bound is that close to a value that is attained.
    """
    problem, tolerance = problem_of(net, domain), non_negative(tolerance, "the tolerance")
    view = Outputs(problem.network, outputs)
    peaks: Peaks | CornerPeaks | None = None
    curves = [view.curve(index) for index in range(view.count)]
    threads = Workers(workers)
    with best_effort(time_limit):
        if not view.head and (peaks := CornerPeaks.if_quicker(problem, threads)):
            peaks.climb()
        else:
            (peaks := _peaks_of(problem, curves, tolerance)).climb(threads)
    heights = np.tile([math.inf, -math.inf], (2 * view.count, 1))
    points = np.full((2 * view.count, problem.dim), np.nan)
    if peaks is not None:
        heights, points = np.column_stack([peaks.bounds, peaks.attained]), peaks.points
    (lower, lowest), (upper, highest) = 0.0 - heights[::2].T, heights[1::2].T
    for k, curve in enumerate(curves if view.head else ()):
        lower[k], lowest[k] = curve.bounds(lower[k])[0], curve.bounds(lowest[k])[1]
        highest[k], upper[k] = curve.bounds(highest[k])[0], curve.bounds(upper[k])[1]
    complete = peaks is not None and peaks.complete
    return OutputRange(lower, upper, lowest, highest, points[::2], points[1::2], complete, view.about)


def _peaks_of(problem: Problem, curves: list[MonotoneOutput], tolerance: float) -> Peaks:
    encoding = Encoding(problem)
    sums = (Condition.of((encoding.y[k], sign) for k, sign in curve.rising.items()) for curve in curves)
    groups = [[side] for term in paced(sums, 20) for side in (term.opposite(), term)]
    tolerances = [min(tolerance / (curve.steepest(1.0) or 1.0), 1e300) for curve in curves for _ in range(2)]
    return Peaks(tolerances, Objectives(encoding, groups))


def compare(
    net: Model,
    other: Model,
    domain: Domain | None = None,
    *,
    time_limit: float | None = None,
    workers: int | None = None,
    outputs: str = LOGITS,
    best: str = "max",
    tolerance: float = 0.0,
    share: str = "auto",
) -> Comparison:
    """How far two networks differ on ``domain``, by default all of R^d, in their outputs and their labels.

    If a model has a ``head``, the gap is that of the logits, and ``outputs="model"`` is refused. A label is
    the index of the largest output, or with ``best="min"`` of the smallest. With a ``tolerance``, the search is
    complete once ``upper`` is that close to ``max_gap``.

    The share of the domain with different labels is exact if the two have few enough regions, and else sampled.
    ``share="exact"`` enumerates however many there are.
    """
    sign, tolerance = label_sign(best), non_negative(tolerance, "the tolerance")
    if share not in ("auto", "exact"):
        raise InputError(f'share must be "auto" or "exact", not {share!r}')
    require_alike(first := load(net), second := load(other))
    for network in (first, second):
        Outputs(network, outputs).require_linear("the gap")
    about = LOGITS if first.head or second.head else MODEL
    has_labels = keeps_classes(first) and keeps_classes(second)
    problem = problem_of(net if domain is None and isinstance(net, Subdivision) else first, domain)
    if share == "exact" and not PreparedProblem(problem).has_vertices:
        raise InputError(f"an exact share needs a bounded domain of at most {MAX_VERTEX_DIM} dimensions")
    threads, peak, witness, decided, differing = Workers(workers), None, None, False, None
    with best_effort(time_limit):
        comparer = Comparer(problem, second)
        peak = comparer.gap(tolerance)
        if has_labels:
            with best_effort(min(_FIRST_TRY, current_deadline().seconds_left / 4)):
                witness, decided = comparer.find_disagreement(sign, threads)
            if witness is not None or not decided:
                with best_effort(current_deadline().seconds_left / (2 if share == "exact" else 4)):
                    differing = differing_share(problem, second, sign, threads, share == "exact")
            if not decided and differing is not None and differing.example is not None:
                decided = (witness := comparer.confirmed(differing.example, sign)) is not None
            if not decided:
                with best_effort(current_deadline().seconds_left / 2):
                    witness, decided = comparer.find_disagreement(sign, threads)
        peak.climb(threads)
    if peak is None:
        return Comparison(0.0, None, math.inf, None, None, None, False, about)
    if decided and witness is None:
        differing = Share(0.0, (0.0, 0.0), True)
    value, interval, is_exact, _ = differing or (None, None, False, None)
    return Comparison(
        max_gap=(gap := float(peak.attained[0])),
        witness=None if gap == math.inf else peak.points[0],
        upper=float(peak.bounds[0]),
        same_labels=witness is None if decided else None,
        disagreement=None if witness is None else witness.point,
        precision=None if witness is None else witness.precision,
        complete=peak.complete and (not has_labels or (decided and (is_exact or share == "auto"))),
        about=about,
        share=value,
        share_interval=interval,
        share_exact=is_exact,
    )
