"""The fold of a window with few coordinates, whose gates a zonotope closes.

The variables are the coordinates, the constant 1, and then the outputs of each stage's open gates or pools.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from regions._base import Arithmetic, Bits, Floats, random_for
from regions._exact.fixed import FixedArithmetic
from regions._fold.arithmetic import Float64Arithmetic, FoldArithmetic
from regions._fold.audit import Audit, ProbeAudit, Refuted, probing_weights
from regions._fold.gates import GateInputs, Gates, PoolBounds, RectifierBounds
from regions._fold.network import SmallNetwork
from regions._fold.sweep import Passage, StageSums, StageSweep
from regions._fold.true_values import FixedWeights
from regions._fold.variables import Spread
from regions._fold.zonotope import Enclosure
from regions._model import Fold, Stage

MEMORY_BUDGET = 3 << 29  # bytes of coefficients

_MOST_ROWS = 32  # in a block


class TooManyOpen(Exception):
    """More gates may switch than the caller allowed."""


class Unfoldable(Exception):
    """The numbers of a fold cannot describe this network."""


class _PrefixIsDone(Exception):
    """The sweep need go no further."""


@dataclass(frozen=True)
class HeldWindow:
    """A box, on which the first gates in pattern order are ``held`` in these states, whatever their inputs.

    A pool is held only if all its candidates are.
    """

    lower: Floats
    upper: Floats
    held: Bits = field(default_factory=lambda: np.empty(0, np.uint8))


class Prefix(NamedTuple):
    """A fold with the open gates before the ``end``-th of the network. It says nothing of the later ones."""

    fold: Fold
    end: int


class WindowFolder:
    """Folds these stages on any number of windows, from any thread.

    A probabilistic fold is wrong with a chance below ``risk``, and the ``digest`` seeds its probes. If they do not
    confirm it, it is made again in exact arithmetic.
    """

    def __init__(
        self,
        stages: Sequence[Stage],
        digest: Callable[[], bytes],
        arithmetic: Arithmetic,
        risk: float,
        threads: int = 1,
        show: Callable[[int, int], None] = lambda done, total: None,
    ) -> None:
        self._stages = stages
        self._digest = digest
        self._arithmetic = arithmetic
        self._risk = risk
        self._threads = threads
        self._show = show
        # Any precision gives true bounds, so that which suits the first window serves for all.
        self._exact_numbers: FixedArithmetic | None = None
        self._probing_weights: FixedWeights | None = None

    def fold(self, window: HeldWindow, most_open: int, most_bytes: float) -> Fold:
        """Raises TooManyOpen beyond so many gates, and OverBudget beyond so many bytes of coefficients."""
        with suppress(Refuted):
            return self._sweep(window, self._arithmetic, most_open, most_bytes, is_prefix=False).fold
        return self._sweep(window, "exact", most_open, most_bytes, is_prefix=False).fold

    def prefix(self, window: HeldWindow, most_open: int) -> Prefix:
        """About so many of the first open gates, all of one stage. So their inputs are affine in the coordinates.

        It has so few variables that exact numbers cost less than probes.
        """
        arithmetic: Arithmetic = "float64" if self._arithmetic == "float64" else "exact"
        return self._sweep(window, arithmetic, most_open, np.inf, is_prefix=True)

    @np.errstate(all="ignore")
    def _sweep(
        self, window: HeldWindow, arithmetic: Arithmetic, most_open: int, most_bytes: float, is_prefix: bool
    ) -> Prefix:
        lower, upper = window.lower, window.upper
        numbers: FoldArithmetic = Float64Arithmetic()
        if arithmetic == "exact":
            self._exact_numbers = self._exact_numbers or FixedArithmetic(self._stages, lower / 2 + upper / 2)
            numbers = self._exact_numbers
        spread = Spread.of_window(lower, upper)
        audit = Audit()
        if arithmetic == "probabilistic":
            random = random_for("fold", self._digest(), lower, upper, window.held)
            self._probing_weights = self._probing_weights or probing_weights(self._stages, spread)
            audit = ProbeAudit(self._probing_weights, spread, random, self._risk)

        small = SmallNetwork(self._stages, spread, audit)
        rule = _ZonotopeRule(self._stages, window, small, audit, most_open, is_prefix, self._show)
        sweep = StageSweep(self._stages, numbers, self._threads, _MOST_ROWS)
        rows = np.eye(len(lower) + 1)
        with suppress(_PrefixIsDone):
            sweep.run([sweep.input_block(0, rows[:, :-1], rows[:, -1])], rule, most_bytes)
        return Prefix(small.fold(arithmetic), rule.gates_passed)


class _ZonotopeRule:
    """It closes the gates that cannot switch while the variables are in the zonotope, and adds the others to it."""

    def __init__(
        self,
        stages: Sequence[Stage],
        window: HeldWindow,
        small: SmallNetwork,
        audit: Audit,
        most_open: int,
        is_prefix: bool,
        show: Callable[[int, int], None],
    ) -> None:
        self.gates_passed = 0
        self._stages = stages
        self._held = window.held
        self._variables = Enclosure.of_window(window.lower, window.upper)
        self._small = small
        self._audit = audit
        self._most_open = most_open
        self._is_prefix = is_prefix
        self._show = show

    def decide(self, index: int, z: StageSums) -> Passage | None:
        stage, small = self._stages[index], self._small
        inputs = GateInputs(z, *small.enter(), self._variables)
        if not stage.gated:
            small.pass_affine(inputs.forms)
            return None

        held = self._held[self.gates_passed : self.gates_passed + stage.width] != 0
        if len(held) == stage.width:
            self.gates_passed += stage.width
            distinct = small.distinct(Gates(on=held, off=~held))
            return small.pass_gates(distinct, inputs.forms(distinct.units))

        if not np.isfinite(inputs.ranges.sizes).all():
            raise Unfoldable("the network's values on this window are beyond the range of floats")
        self._audit.confirm(z, small.spread)
        bounds = RectifierBounds(stage, inputs) if stage.pools is None else PoolBounds(stage, inputs)
        gates = bounds.gates.starting_with(stage, held)
        if self._is_prefix and len(gates.open):
            self._end_prefix(stage, gates, inputs)

        self.gates_passed += stage.width
        distinct = small.distinct(gates)
        if small.gate_count + len(distinct.units) > self._most_open:
            raise TooManyOpen  # before the zonotope grows by the square of their number

        forms = inputs.forms(distinct.units)
        self._variables = self._variables.joined(partial(bounds.outputs, distinct, forms))
        self._show(index, len(self._stages))
        return small.pass_gates(distinct, forms)

    def _end_prefix(self, stage: Stage, gates: Gates, inputs: GateInputs) -> None:
        end = stage.width
        if len(gates.open) > self._most_open:
            end = int(gates.open[self._most_open])
            if stage.pools is not None:
                end = int(stage.pools[np.searchsorted(stage.pools, end)])
        self.gates_passed += end

        is_before = np.arange(stage.width) < end
        distinct = self._small.distinct(Gates(on=gates.on, off=np.where(is_before, gates.off, ~gates.on)))
        self._small.add_gates(distinct, inputs.forms(distinct.units))
        raise _PrefixIsDone
