"""The pass in fixed point that the probes measure a fold against.

With the gates held, each value of the network is linear in the fold's variables. This pass has each value at the
variables' reference, and its slopes along the probes. Most units are off, and a pool copies each value several times,
so a unit is only given the *column* that holds its numbers.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from regions._base import Floats, Ints
from regions._exact.fixed import Fixed, FixedArithmetic
from regions._fold.sweep import NewVariables
from regions._model import Dense, LinearMap, Sparse, Stage

_MOST_KEPT_WEIGHTS = 1 << 21  # in a network whose weights are kept as limbs, which takes ten times their room


class TrueValue(NamedTuple):
    """Unit j has the numbers of column ``columns[j]``, or zeros if that is -1. Without those, of column j."""

    at_reference: Fixed
    along_probes: Fixed
    columns: Ints | None = None

    def of_units(self, units: Ints) -> "TrueValue":
        """These units in this order, where -1 stands for zero."""
        return self._replace(columns=units if self.columns is None else np.append(self.columns, -1)[units])

    def written_out(self) -> "TrueValue":
        """With a column for each unit."""
        if self.columns is None:
            return self
        return TrueValue(self.at_reference.columns(self.columns), self.along_probes.columns(self.columns))

    def floats(self, numbers: Fixed) -> tuple[Floats, Floats]:
        """``numbers.floats()`` for each unit, where the numbers are one of its two matrices."""
        if self.columns is None or (self.columns < 0).any():
            return (numbers if self.columns is None else numbers.columns(self.columns)).floats()
        values, errors = numbers.floats()
        return values.take(self.columns, axis=1), errors[self.columns]


class FixedWeights:
    """The stages' weights, for one ``arithmetic``. Threads and folds may share them."""

    def __init__(self, stages: Sequence[Stage], arithmetic: FixedArithmetic) -> None:
        self.stages = stages
        self.arithmetic = arithmetic
        count = sum(linear.weights.size for stage in stages for _, linear in stage.sources)
        self._keeps = count <= _MOST_KEPT_WEIGHTS
        self._kept: dict[tuple[int, int], Any] = {}

    def of_source(self, index: int, place: int) -> Any:
        """Of that one of the stage's sources, or of its bias, which comes after them."""
        weights = self._kept.get((index, place))
        if weights is None:
            stage = self.stages[index]
            linear = stage.sources[place][1] if place < len(stage.sources) else Dense(stage.bias[:, None])
            weights = self.arithmetic.weights(linear, index)
            if self._keeps:
                self._kept[index, place] = weights
        return weights


class TruePass:
    """Call ``enter`` for each stage in turn, and after it ``leave`` if the stage has gates."""

    def __init__(self, weights: FixedWeights, reference: Floats, probes: Floats) -> None:
        """From the inputs' values at the ``reference``, and their entries in the ``probes``."""
        self._weights = weights
        self._arithmetic = arithmetic = weights.arithmetic
        self._last_reader = {
            source: index for index, stage in enumerate(weights.stages) for source, _ in stage.sources
        }
        self._one = arithmetic.numbers(np.ones((1, 1)))
        self._values = {0: TrueValue(arithmetic.numbers(reference[None]), arithmetic.numbers(probes))}
        self._probe_count = len(probes)
        self._index = -1

    def enter(self) -> TrueValue:
        """The next stage's ``z``."""
        self._index += 1
        z = self._sum(self._weights.stages[self._index])
        self._values = {
            k: value for k, value in self._values.items() if self._last_reader.get(k, -1) > self._index
        }
        self._values[self._index + 1] = z
        return z

    def leave(self, gains: Floats, new: NewVariables | None, reference: Floats, probes: Floats) -> None:
        """Multiply ``z`` by the gains, and add the ``new`` variables, whose numbers are among these."""
        arithmetic, index = self._arithmetic, self._index
        z = self._values[index + 1].of_units(np.where(gains != 0, np.arange(len(gains)), -1))
        has_new = new is not None and len(new.units) > 0
        if not has_new and ((gains == 0) | (gains == 1)).all():
            self._values[index + 1] = z
            return

        assert z.columns is not None
        owners = np.full(len(gains), -1)
        if new is not None:
            owners[new.units] = new.owners
        live = np.flatnonzero((z.columns >= 0) | (owners >= 0))
        passing = arithmetic.weights(_picking(z.columns[live], gains[live], z.at_reference.error.size), index)
        at_reference, along_probes = [(passing, z.at_reference)], [(passing, z.along_probes)]
        if new is not None and has_new:
            placing = arithmetic.weights(_picking(owners[live], np.ones(len(live)), new.size), index)
            at_reference.append((placing, arithmetic.numbers(reference[None, new.first :])))
            along_probes.append((placing, arithmetic.numbers(probes[:, new.first :])))

        columns = np.full(len(gains), -1)
        columns[live] = np.arange(len(live))
        products = (arithmetic.product(terms, index) for terms in (at_reference, along_probes))
        self._values[index + 1] = TrueValue(next(products), next(products), columns)

    def _sum(self, stage: Stage) -> TrueValue:
        arithmetic, index = self._arithmetic, self._index
        if len(stage.sources) == 1 and not stage.bias.any():
            copies = _copies(stage.sources[0][1], self._values[stage.sources[0][0]])
            if copies is not None:
                return copies

        terms = []
        for place, (source, _) in enumerate(stage.sources):
            self._values[source] = self._values[source].written_out()
            terms.append((self._weights.of_source(index, place), self._values[source]))
        at_reference = [(weights, value.at_reference) for weights, value in terms]
        if stage.bias.any() or not terms:
            at_reference.append((self._weights.of_source(index, len(terms)), self._one))
        if terms:
            along_probes = arithmetic.product(
                [(weights, value.along_probes) for weights, value in terms], index
            )
        else:
            along_probes = arithmetic.numbers(np.zeros((self._probe_count, stage.width)))
        return TrueValue(arithmetic.product(at_reference, index), along_probes)


def _copies(linear: LinearMap, value: TrueValue) -> TrueValue | None:
    """The map's products, if each is one of the value's units or zero, as around a pool. Otherwise None."""
    if not isinstance(linear, Sparse) or not (linear.weights == 1).all():
        return None
    columns = np.arange(linear.shape[1]) if value.columns is None else value.columns
    if linear.terms > 1 and linear.apply((columns >= 0).astype(np.float64)).max(initial=0) > 1:
        return None
    return value._replace(columns=linear.apply(columns.astype(np.float64) + 1).astype(np.int64) - 1)


def _picking(columns: Ints, factors: Floats, width: int) -> LinearMap:
    """The map that takes each of these columns times its factor, and gives zero for the column -1."""
    entries = np.where(columns >= 0, factors, 0.0), np.maximum(columns, 0), np.arange(len(columns) + 1)
    return Sparse(entries, (len(columns), width))
