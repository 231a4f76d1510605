"""Questions about a network's derivatives: its Lipschitz constant, and monotonicity."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regions._base.arguments import whole_number
from regions._base.arrays import Bits, Floats
from regions._base.errors import InputError
from regions._complex.cell import Region
from regions._complex.pruning import PrunedTraversal
from regions._complex.subdivision import Partition
from regions._enumerate.frame import Frame
from regions._enumerate.prepared import PreparedProblem
from regions._enumerate.rebuild import float_rows
from regions._enumerate.table import Columns
from regions._exact.numbers import Rational, float_above, float_below, rational, unscaled
from regions._exact.rows import ExactRows
from regions._io.readers import load
from regions._model.domains import Domain
from regions._model.problem import Problem
from regions._parallel.deadline import Stopped, checkpoint
from regions._verify.intervals import SlopeIntervals
from regions._verify.outputs import LOGITS, MODEL, Outputs
from regions._verify.question import Encoding, norm_order
from regions._verify.search import Crew

_CLOSE = 1e-10  # slopes that differ by less than this share are not told apart
_BLURRED = 1e-3  # with errors of this share, too many regions would need rationals to be ranked


@dataclass(frozen=True, eq=False)
class Lipschitz:
    """The answer of ``lipschitz``.

    Attributes:
        value, region: the steepest region found and its slope rounded down, which is the constant if
            ``complete``. The region is None if the time ran out before the first.
        upper: the constant is at most this, rounding included.
        about: "logits" if this is about the outputs before the model's ``head``, else "model".
    """

    value: float
    region: Region | None
    upper: float
    complete: bool
    about: str = MODEL


@dataclass(frozen=True, eq=False)
class Monotonicity:
    """The answer of ``monotonicity``.

    Attributes:
        status: "increasing" (it never falls), "decreasing" (it never rises), "constant", "neither" or "unknown".
        rising, falling: a region on which the output does so, or None.
        lower, upper: every slope lies between these.
        about: "logits" if this is about the outputs before the model's ``head``, else "model".
    """

    status: str
    rising: Region | None
    falling: Region | None
    lower: float
    upper: float
    about: str = MODEL


def lipschitz(
    net: Any,
    domain: Domain | None = None,
    norm: float | str = 2,
    *,
    time_limit: float | None = None,
    workers: int | None = None,
    outputs: str = LOGITS,
) -> Lipschitz:
    """The least L with ``|f(a) - f(b)| <= L |a - b|`` on ``domain``, with one norm (1, 2 or "inf") on both sides.

    If the model has a ``head``, f gives the logits, and ``outputs="model"`` is refused.
    """
    order, problem = norm_order(norm), Problem.of(load(net), domain)
    view, steepest, sweep = Outputs(problem.network, outputs), _Steepest(order), None
    view.require_linear("the Lipschitz constant")
    with Crew(time_limit, workers) as crew:
        encoding, seeds = Encoding(problem), problem.hull[:, :-1].T
        intervals = SlopeIntervals(encoding)

        def bound(lower: Floats, upper: Floats, signs: Bits) -> float:
            low, high = intervals.on_box(seeds, signs)
            return float(_norms(np.maximum(-low, high).T[None], order)[0])

        sweep = PrunedTraversal(encoding, crew, bound, -math.inf)
        for part in sweep:
            steepest.consider(sweep.prepared, part)
            sweep.floor = steepest.value
    if sweep is None:
        return Lipschitz(0.0, None, math.inf, False, view.about)
    value = max(steepest.value, 0.0)
    return Lipschitz(
        value, steepest.region, max(value, steepest.upper, sweep.remaining), sweep.complete, view.about
    )


@np.errstate(over="ignore")
def _norms(matrices: Floats, order: float) -> Floats:
    """Upper bounds, which are zero for a matrix of zeros."""
    if not matrices.size:
        return np.zeros(len(matrices))
    finite = np.logical_and.reduce(np.isfinite(matrices), axis=(1, 2))
    norms = np.linalg.norm(np.where(finite[:, None, None], matrices, 0), order, axis=(1, 2))
    norms *= 1 + (sum(matrices.shape[1:]) + 8) * 2.0**-50
    return np.where(finite, np.where(norms > 0, np.nextafter(norms, np.inf), 0), np.inf)


class _Steepest:
    """Of the regions considered, ``region`` is at least as steep as ``value``, and none is steeper than ``upper``."""

    def __init__(self, order: float) -> None:
        self._order, self.value, self.upper = order, -math.inf, 0.0
        self.region: Region | None = None

    @np.errstate(over="ignore", invalid="ignore")
    def consider(self, prepared: PreparedProblem, part: Partition) -> None:
        problem, shape = prepared.problem, (len(part), prepared.problem.network.output_dim, -1)
        along = replace(prepared, frame=Frame.along(problem.free, problem.dim))
        rows, errors = float_rows(along, part._columns, maps=True, biased=False)
        if errors.max() > _BLURRED * abs(rows).max() and (sharp := along.sharpened()):
            rows, errors = float_rows(sharp, part._columns, maps=True, biased=False)
        slopes, doubts = rows.reshape(shape)[:, :, :-1], errors.reshape(shape).sum(axis=(1, 2))
        tops = np.nan_to_num(_norms(slopes, self._order) + 2 * doubts, nan=np.inf, posinf=np.inf)
        for index in np.argsort(-tops, kind="stable").tolist():
            matrix, top, pattern = slopes[index], float(tops[index]), part.patterns[index]
            if top <= self.value * (1 + _CLOSE):
                self.upper = max(self.upper, top)
                return
            if not 8 * doubts[index] <= _CLOSE * top < math.inf:
                matrix, top = self._exactly(prepared, pattern)
            self.upper = max(self.upper, top)
            if (value := self._attained(prepared, pattern, matrix)) > self.value:
                self.value, self.region = value, _uncut(prepared, part, index)

    def _exactly(self, prepared: PreparedProblem, pattern: Bits) -> tuple[Floats, float]:
        """A multiple of the region's slopes, and a bound on their norm."""
        rows = ExactRows(prepared.flat_net.exact, prepared.problem.hull)
        rows.select(pattern)
        whole = rows.integers(last := len(prepared.problem.stages) - 1)[:, :-1]
        largest = abs(whole).max(initial=0)
        matrix = (whole / max(largest, 1)).astype(np.float64)
        (unit,) = unscaled([largest], rows.exponents[last])
        return matrix, float_above(unit * rational(float(_norms(matrix[None], self._order)[0])))

    def _attained(self, prepared: PreparedProblem, pattern: Bits, matrix: Floats) -> float:
        """The region's exact slope, rounded down, in the direction in which ``matrix`` is steepest."""
        if not matrix.any():
            return 0.0
        root = np.zeros((prepared.problem.dim, 2))
        root[prepared.problem.free, 0] = _steepest_direction(matrix, self._order)
        rows = ExactRows(prepared.flat_net.exact, root)
        rows.select(pattern)
        rise, run = (
            [row[0] for row in rows.rationals(len(prepared.problem.stages) - 1)],
            [*map(rational, root[:, 0].tolist())],
        )
        if self._order == 2:
            return _root_below(sum(y * y for y in rise) / sum(x * x for x in run))
        total = sum if self._order == 1 else max
        return float_below(total(map(abs, rise)) / total(map(abs, run)))


def _steepest_direction(matrix: Floats, order: float) -> Floats:
    matrix = np.ldexp(matrix, -np.frexp(abs(matrix).max())[1])
    if order == 1:
        return np.eye(1, matrix.shape[1], int(abs(matrix).sum(axis=0).argmax()))[0]
    if order == 2:  # through the outputs, so that it is exact when there is one
        mix = np.linalg.svd(matrix, full_matrices=False)[0][:, 0]
        return mix / abs(mix).max() @ matrix
    return np.sign(matrix[abs(matrix).sum(axis=1).argmax()])


def _root_below(square: Rational) -> float:
    shift = 1100 + int(square.q).bit_length()
    return float_below(rational(math.isqrt(int((square * 4**shift).floor()))) / 2**shift)


def monotonicity(
    net: Any,
    domain: Domain | None = None,
    input: int = 0,
    output: int = 0,
    *,
    time_limit: float | None = None,
    workers: int | None = None,
    outputs: str = LOGITS,
) -> Monotonicity:
    """Whether an output only rises, or only falls, as one input grows and the others stay as they are.

    If the model has a ``head``, ``outputs`` chooses between its "logits" and the "model"'s own outputs.
    """
    problem = Problem.of(load(net), domain)
    view = Outputs(problem.network, outputs)
    for what, index, size in (("input", input, problem.dim), ("output", output, view.count)):
        if whole_number(index, f"the {what}", 0) >= size:
            raise InputError(f"there is no {what} {index}: the last is {size - 1}")
    if input not in problem.free:
        raise InputError(f"the domain holds input {input} fixed, so it cannot grow")
    curve, axis = view.curve(output), np.eye(1, problem.dim, input)
    rising, upper, falling, drop = None, math.inf, None, math.inf
    with Crew(time_limit, workers) as crew:
        encoding = Encoding(problem)
        rising, upper = _find_rise(encoding, crew, axis, curve.rising)
        falling, drop = _find_rise(encoding, crew, -axis, curve.rising)
    if (rising is None and upper > 0) or (falling is None and drop > 0):
        status = "unknown"
    else:
        status = ("constant", "increasing", "decreasing", "neither")[(upper > 0) + 2 * (drop > 0)]
    return Monotonicity(
        status, rising, falling, 0.0 - curve.steepest(drop), curve.steepest(upper), view.about
    )


def _find_rise(
    encoding: Encoding, crew: Crew, direction: Floats, signs: dict[int, int]
) -> tuple[Region | None, float]:
    """A region where this sum of outputs rises along ``direction``, and a bound on that slope: 0 if it never does."""
    intervals, outputs = SlopeIntervals(encoding), np.array([*signs], dtype=np.int64)

    @np.errstate(over="ignore", invalid="ignore")
    def highest(low: Floats, high: Floats) -> Floats:
        total = sum((high[:, k] if sign > 0 else -low[:, k] for k, sign in signs.items()), np.zeros(len(low)))
        return np.where(total > 0, np.nextafter(total, np.inf), total)

    sweep = PrunedTraversal(
        encoding, crew, lambda _, __, known: highest(*intervals.on_box(direction, known))[0], 0.0
    )
    exact = ExactRows(sweep.prepared.flat_net.exact, np.column_stack([direction[0], 0 * direction[0]]))
    last = len(encoding.problem.stages) - 1
    with suppress(Stopped):
        for part in sweep:
            low, high = intervals.on_regions(direction, part.patterns)
            least, most = -highest(-high, -low), highest(low, high)
            for index in sorted(np.flatnonzero(~(most <= 0)).tolist(), key=lambda index: -least[index]):
                exact.select(part.patterns[index])
                if exact.integers(last, outputs)[:, 0] @ np.array([*signs.values()], dtype=object) > 0:
                    return _uncut(sweep.prepared, part, index), float(sweep.remaining)
                checkpoint()
    return None, 0.0 if sweep.complete else float(sweep.remaining)


def _uncut(prepared: PreparedProblem, part: Partition, index: int) -> Region:
    """The whole region, of which ``part[index]`` is the share in one box."""
    walls = np.arange(prepared.problem.gate_count, dtype=np.int32)
    packed, points = part._packed[[index]], part.points[[index]]
    return Partition(prepared, Columns(packed, points, walls, np.array([0, len(walls)]), False), False)[0]
