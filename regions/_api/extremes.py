"""The range of a network's outputs, and the largest gap between two networks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from regions._base.arrays import Floats, Ints
from regions._base.errors import InputError
from regions._io.readers import load
from regions._model.domains import Domain
from regions._model.network import Network
from regions._model.problem import Problem
from regions._model.stage import Stage
from regions._parallel.deadline import checkpoint, paced
from regions._verify.outputs import LOGITS, MODEL, Outputs, keeps_classes
from regions._verify.peaks import Peak, climb_all, first_peaks
from regions._verify.question import Condition, Encoding, beats
from regions._verify.search import Crew
from regions._verify.witness import Target, Witness, find_witness

_MOST_PAIRED_LAYERS = 4  # deeper down, bounding the change of each unit gains less than it costs
_CONDITIONS_AT_ONCE = 1 << 16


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
    """

    max_gap: float
    witness: Floats | None
    upper: float
    same_labels: bool | None
    disagreement: Floats | None
    precision: str | None
    complete: bool
    about: str = MODEL


def output_range(
    net: Any,
    domain: Domain | None = None,
    *,
    time_limit: float | None = None,
    workers: int | None = None,
    outputs: str = LOGITS,
) -> OutputRange:
    """The minimum and maximum of each output on ``domain``, by default all of R^d.

    If the model has a ``head``, ``outputs`` chooses between its "logits" and the "model"'s own outputs.
    """
    problem = Problem.of(load(net), domain)
    view, peaks = Outputs(problem.network, outputs), list[Peak]()
    curves = [view.curve(index) for index in range(view.count)]
    with Crew(time_limit, workers) as crew:
        encoding = Encoding(problem)
        sums = (Condition.of((encoding.y[k], sign) for k, sign in curve.rising.items()) for curve in curves)
        peaks = first_peaks(encoding, ([side] for term in sums for side in (term.opposite(), term)))
        climb_all(peaks, encoding.graph, crew)
    heights = np.tile([math.inf, -math.inf], (2 * view.count, 1))
    points = np.full((2 * view.count, problem.dim), np.nan)
    for index, peak in enumerate(peaks):
        heights[index], points[index] = (peak.bound, peak.attained), peak.point
    (lower, lowest), (upper, highest) = 0.0 - heights[::2].T, heights[1::2].T
    for k, curve in enumerate(curves if view.head else ()):
        lower[k], lowest[k] = curve.bounds(lower[k])[0], curve.bounds(lowest[k])[1]
        highest[k], upper[k] = curve.bounds(highest[k])[0], curve.bounds(upper[k])[1]
    complete = bool(peaks) and all(peak.complete for peak in peaks)
    return OutputRange(lower, upper, lowest, highest, points[::2], points[1::2], complete, view.about)


def compare(
    net: Any,
    other: Any,
    domain: Domain | None = None,
    *,
    time_limit: float | None = None,
    workers: int | None = None,
    outputs: str = LOGITS,
) -> Comparison:
    """How far two networks differ on ``domain``, by default all of R^d, in their outputs and their labels.

    If a model has a ``head``, the gap is that of the logits, and ``outputs="model"`` is refused.
    """
    first, second = load(net), load(other)
    if (first.input_dim, first.output_dim) != (second.input_dim, second.output_dim):
        raise InputError(f"the networks differ in their inputs or outputs: {first!r} and {second!r}")
    for network in (first, second):
        Outputs(network, outputs).require_linear("the gap")
    about = LOGITS if first.head or second.head else MODEL
    has_labels = keeps_classes(first) and keeps_classes(second)
    problem, peak, witness, decided = Problem.of(first, domain), None, None, False
    with Crew(time_limit, workers) as crew:
        encoding = Encoding(problem)
        if _are_alike(first, second):
            known = encoding.layers[-1 - len(first._stages) :]
            theirs = encoding.builder.add_beside(second._stages, first._stages, known)[-1]
        else:
            theirs = encoding.builder.add(second._stages, encoding.x)[-1]
        pairs = paced(zip(encoding.y, theirs, strict=True), 20)
        (peak,) = first_peaks(
            encoding, [[Condition.of([(a, s), (b, -s)]) for a, b in pairs for s in (1, -1)]]
        )
        if has_labels:
            with Crew(crew.seconds_left / 2, workers) as half:
                witness, decided = _find_disagreement(encoding, theirs, half)
        climb_all([peak], encoding.graph, crew)
    if peak is None:
        return Comparison(0.0, None, math.inf, None, None, None, False, about)
    return Comparison(
        max_gap=peak.attained,
        witness=None if peak.infinite else peak.point,
        upper=peak.bound,
        same_labels=witness is None if decided else None,
        disagreement=None if witness is None else witness.point,
        precision=None if witness is None else witness.precision,
        complete=peak.complete and (decided or not has_labels),
        about=about,
    )


def _find_disagreement(encoding: Encoding, theirs: Ints, crew: Crew) -> tuple[Witness | None, bool]:
    """The pairs of classes are taken in batches, since with many outputs they do not fit in memory."""
    classes = range(max(2, len(theirs)))

    def splits() -> Iterator[Target]:
        for label in classes:
            rivals = [j for j in classes if j != label]
            wins = [beats(encoding.y, label, j) for j in paced(rivals, 10)]
            yield from (Target([*wins, beats(theirs, rival, label)]) for rival in rivals)

    targets = splits()
    while batch := list(islice(targets, 1 + _CONDITIONS_AT_ONCE // len(classes))):
        checkpoint()
        witness, decided = find_witness(encoding, batch, crew)
        if witness is not None or not decided:
            return witness, decided
    return None, True


def _are_alike(first: Network, second: Network) -> bool:
    """Whether they are shallow ReLU networks of one shape, with weights that are close."""

    def layout(stage: Stage) -> tuple[Any, ...]:
        return stage.width, stage.gated, [source for source, _ in stage.sources]

    if len(first.widths) > _MOST_PAIRED_LAYERS or [*map(layout, first._stages)] != [
        *map(layout, second._stages)
    ]:
        return False
    if any(s.pools is not None or np.any(s.slopes) for s in (*first._stages, *second._stages)):
        return False
    blocks = (
        [matrix for stage in network._stages for _, matrix in stage.sources] for network in (first, second)
    )
    return all(abs(a - b).sum() <= abs(a).sum() / 2 for a, b in zip(*blocks, strict=True))
