"""The stages on one box, as affine forms in the inputs and in the outputs of the gates whose sign is open there.

Most gates keep their sign on the box around an image, so this is far smaller than the network. The *variables* are
the free inputs' offsets from the centre, then relu(z) for each open gate.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regions._base import Bits, Floats, Ints
from regions._model import LinearMap, Stage
from regions._parallel import in_parallel
from regions._verify.batches.limits import Limits, Offsets
from regions._verify.batches.rows import Rows
from regions._verify.batches.tightening import gate_bounds, outward
from regions._verify.kernels.space import OFF, ON, OPEN, UNDERFLOW
from regions._verify.nodes import UNGATED, NumberedStages
from regions._verify.question import Goal
from regions._verify.workspace import require_room

_ULPS = 2.0**-49
_SPARE = 8  # times the rounding, for whoever checks a certificate
_AT_ONCE = 256  # columns of a batch


@dataclass(frozen=True, eq=False)
class Fold:
    """``gates`` and ``free`` are the nodes of the variables. ``targets`` are the units of the stage put on top."""

    free: Ints
    centre: Floats
    gates: Ints
    layers: list[Rows]
    targets: Rows
    limits: Limits
    signs: Bits


class _Forms(NamedTuple):
    """A value is ``variables @ columns + constants``, within ``slack``. None stands for the inputs' own columns.

    A slack of zero marks a value that is exactly zero.
    """

    columns: Floats | None
    constants: Floats
    slack: Floats
    sizes: Floats


def fold(network: NumberedStages, top: Stage, goal: Goal, threads: int, recording: bool) -> Fold:
    """On the goal's box, in which the first node must be 1."""
    folding = _Folding(network, top, goal, threads, recording)
    stages = (*network.stages, top)
    last_reader = {source: index for index, stage in enumerate(stages) for source, _ in stage.sources}
    for index, stage in enumerate(network.stages):
        z = folding.summed(stage)
        folding.values = {
            value: forms for value, forms in folding.values.items() if last_reader.get(value, 0) > index
        }
        folding.values[index + 1] = folding.gated(z, network.nodes(index + 1)) if stage.gated else z
    targets = folding.rows(folding.summed(top), np.arange(top.width))
    return Fold(
        folding.free, folding.centre, folding.gates, folding.layers, targets, folding.limits, folding.signs
    )


class _Folding:
    def __init__(
        self, network: NumberedStages, top: Stage, goal: Goal, threads: int, recording: bool
    ) -> None:
        self._network, self._threads, self._recording = network, threads, recording
        lower, upper, ball = goal.lower, goal.upper, goal.ball
        self.free = free = np.flatnonzero(lower < upper)
        self.centre = np.where(lower < upper, lower / 2 + upper / 2, lower)
        ball = ball and ball._replace(centre=ball.centre[free - 1] - self.centre[free])
        offsets = Offsets.covering(lower[free], upper[free], self.centre[free], ball)
        self.limits = Limits(offsets, *np.zeros((3, 0, 1)))
        self.gates, self.layers = np.empty(0, np.int64), list[Rows]()
        self.signs = np.full(network.size, OPEN, dtype=np.uint8)
        sizes = abs(self.centre)
        sizes[free] += offsets.sizes[:, 0]
        self.values = {0: _Forms(None, self.centre[1:], UNDERFLOW * (sizes[1:] != 0), sizes[1:])}
        # No sum of rows has more terms than there can be variables and gates.
        self._rounding = (2 * network.size + top.width + 16) * 2.0**-52 * (_SPARE if recording else 1)

    def summed(self, stage: Stage) -> _Forms:
        count = len(self.free) + len(self.gates)
        require_room(
            self._network.size - self._network.inputs,
            8 * (4 * count * stage.width + sum(rows.cost for rows in self.layers)),
        )
        columns, constants = np.zeros((count, stage.width)), stage.bias.copy()
        rounding = (sum(linear.terms + 1 for _, linear in stage.sources) + 4) * 2.0**-52
        rounding = self._rounding if self._recording else rounding
        slack, is_live = rounding * abs(stage.bias), stage.bias != 0
        for source, linear in stage.sources:
            forms = self.values[source]
            self._add_product(columns, linear, forms.columns)
            constants += linear.apply(forms.constants)
            slack += abs(linear).apply(forms.slack + rounding * forms.sizes)
            is_live |= abs(linear).apply(1.0 * (forms.slack != 0)) > 0
        slack = slack * (1 + rounding) + self._underflow * is_live
        return _Forms(columns, constants, slack, self._ranges @ abs(columns) + abs(constants))

    def _add_product(self, columns: Floats, linear: LinearMap, source: Floats | None) -> None:
        if source is None:
            read = linear.matrix()[:, self.free - 1]
            columns[: len(self.free)] += (read if isinstance(read, np.ndarray) else read.toarray()).T
            return

        def add(start: int) -> None:
            part = source[start : start + _AT_ONCE]
            columns[start : start + len(part)] += linear.apply(part)

        for _ in in_parallel(add, range(0, len(source), _AT_ONCE), self._threads):
            pass

    @property
    def _ranges(self) -> Floats:
        return np.append(self.limits.inputs.sizes, self.limits.high)

    @property
    def _underflow(self) -> float:
        return UNDERFLOW * (1 + float(self._ranges.sum()))

    def rows(self, z: _Forms, units: Ints) -> Rows:
        assert z.columns is not None
        blurs = z.slack[units] + self._rounding * z.sizes[units]
        return Rows(z.columns[:, units].T, z.constants[units], blurs)

    def gated(self, z: _Forms, nodes: Ints) -> _Forms:
        assert z.columns is not None
        slopes, (low, high) = self._network.slopes[nodes], self._bounds(z, nodes)
        opened = np.flatnonzero((low < 0) & (high > 0) & (slopes != UNGATED))
        self.signs[nodes] = np.where(high == 0, OFF, np.where(low == 0, ON, OPEN))
        if len(opened):
            self.layers.append(self.rows(z, opened))
        self.gates = np.append(self.gates, nodes[opened])
        more = (
            np.vstack([old, new[opened, None]])
            for old, new in zip(self.limits[1:], (low, high, 0 * slopes), strict=True)
        )
        self.limits = Limits(self.limits.inputs, *more)

        gains, count = np.where(self.signs[nodes] == ON, 1.0, slopes), len(z.columns)
        columns, sizes = np.zeros((count + len(opened), len(nodes))), abs(gains) * z.sizes
        np.multiply(z.columns, gains, out=columns[:count])
        columns[count + np.arange(len(opened)), opened] = 1 - slopes[opened]
        sizes[opened] += abs(1 - slopes[opened]) * high[opened]
        slack = (
            abs(gains) * z.slack
            + _ULPS * sizes * (slopes != 0)
            + self._underflow * ((high > 0) | (slopes != 0))
        )
        return _Forms(columns, gains * z.constants, slack, sizes)

    def _bounds(self, z: _Forms, nodes: Ints) -> tuple[Floats, Floats]:
        """Over the variables' own ranges, and where that leaves the sign open, by back-substitution."""
        assert z.columns is not None
        (middle, radius, ball), _, tops, _ = self.limits
        centres = z.constants + np.append(middle, tops / 2) @ z.columns
        reach = np.append(radius, tops / 2) @ abs(z.columns) + 2 * (z.slack + self._rounding * z.sizes)
        low, high = -outward(reach - centres), outward(centres + reach)
        unsure = np.flatnonzero((low < 0) & (high > 0) & (self._network.slopes[nodes] != UNGATED))
        if len(unsure) and (len(self.gates) or ball):
            better = gate_bounds(
                self.layers, self.limits, self.rows(z, unsure), np.arange(len(unsure)), 0, self._threads
            )
            low[unsure], high[unsure] = (
                np.maximum(low[unsure], better.low),
                np.minimum(high[unsure], better.high),
            )
        return low, high
