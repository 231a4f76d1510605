"""Exact gradients of single units, followed backwards one weight at a time."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from regions._base import Bits, checkpoint, paced, ragged_owners
from regions._exact.numbers import Rational, rational
from regions._model import Stage

_COST_OF_A_CALL = 50  # in weights


class Form(NamedTuple):
    """An affine function of the input, with only the slopes that are not zero."""

    slopes: dict[int, Rational]
    constant: Rational


class ExactGradients:
    """That is quick near the input, and where terms soon cancel. All calls together read at most ``budget`` weights."""

    def __init__(self, stages: Sequence[Stage], held: Sequence[Bits | None], budget: float) -> None:
        self._stages, self._held, self._budget = stages, held, budget

    def form(self, index: int, factors: Mapping[int, int]) -> Form | None:
        """A sum over a stage's ``z``, as a function of the input. None once the budget is spent."""
        checkpoint()
        constant = rational(0)
        pending: dict[int, dict[int, Rational]] = defaultdict(lambda: defaultdict(int))
        pending[index + 1].update(factors)
        while value := max(pending, default=0):
            stage, states, terms = self._stages[value - 1], self._held[value - 1], pending.pop(value)
            if states is not None and stage.slopes is not None and value <= index:
                terms = {
                    u: c if states[u] else c * rational(stage.slopes[u].item()) for u, c in terms.items()
                }
            if not (units := [unit for unit, factor in terms.items() if factor]):
                continue
            constant += sum(terms[unit] * rational(stage.bias[unit].item()) for unit in units)
            for source, linear in stage.sources:
                self._budget -= _COST_OF_A_CALL + len(units) * linear.terms
                if self._budget < 0:
                    return None
                offsets, columns, weights = linear.rows(np.array(units))
                entries = ragged_owners(offsets).tolist(), columns.tolist(), weights.tolist()
                for row, column, weight in paced(zip(*entries, strict=True), 2):
                    pending[source][column] += terms[units[row]] * rational(weight)
        return Form({axis: slope for axis, slope in pending[0].items() if slope}, constant)
