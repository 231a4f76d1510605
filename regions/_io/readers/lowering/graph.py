"""The stages made so far, and the network that they become."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from regions._base import Floats, InputError, Ints
from regions._io.readers import limits
from regions._io.readers.lowering.rows import AffineSums
from regions._model import Dense, Head, LinearMap, Network, Sparse, Stage, pruned

_ALWAYS_DENSE = 1024  # entries: a block this small is not worth importing SciPy for


@dataclass(frozen=True)
class _Draft:
    rows: AffineSums
    slopes: Floats | None
    pools: Ints | None
    name: str


class NetworkBuilder:
    """Nodes are numbered through the input and then each stage in turn."""

    def __init__(self, input_shape: Sequence[int]) -> None:
        self.input_shape = limits.check_shape(input_shape)
        if min(self.input_shape, default=1) < 1:
            raise InputError(f"an input cannot have the shape {self.input_shape}")
        self.place = "the model"
        self._starts = [0, math.prod(self.input_shape)]
        self._drafts: list[_Draft] = []
        self._entries = 0
        self._notes: list[str] = []
        self._rounded: list[str] = []

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        """Name the part of the model being read, in its stages and in any refusal."""
        self.place = place
        try:
            yield
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        except (ValueError, IndexError, TypeError, KeyError, AttributeError, ArithmeticError) as error:
            raise InputError(f"{place}: its shapes or settings do not fit ({error})") from None

    def note(self, text: str) -> None:
        self._notes.append(text)

    def note_rounding(self) -> None:
        """The current place needs a constant, such as 1/3, that is not a float."""
        if self.place not in self._rounded:
            self._rounded.append(self.place)

    def add(self, rows: AffineSums, slopes: Floats | None = None, pools: Ints | None = None) -> Ints:
        """Append a stage, and return its nodes."""
        self._entries += len(rows.nodes) + len(rows.bias)
        limits.check_entries(self._entries)
        limits.check_layers(len(self._drafts) + 1)
        self._drafts.append(_Draft(rows, slopes, pools, self.place))
        self._starts.append(self._starts[-1] + len(rows.bias))
        return np.arange(*self._starts[-2:])

    def affine_row(self, node: int) -> tuple[AffineSums, int] | None:
        """The rows that define a node, and which one is its own, unless it is an input or a gate."""
        value = bisect_right(self._starts, node) - 1
        if value == 0 or self._drafts[value - 1].slopes is not None:
            return None
        return self._drafts[value - 1].rows, node - self._starts[value]

    def network(
        self, output: AffineSums, classes: Sequence[object] | None = None, head: Head | None = None
    ) -> Network:
        """The network that computes ``output``, without the stages that it does not depend on."""
        self.add(output)
        starts = np.array(self._starts)
        stages = pruned(
            [Stage(_sources(d.rows, starts), d.rows.bias, d.slopes, d.pools, d.name) for d in self._drafts]
        )
        if not any(source == 0 for stage in stages for source, _ in stage.sources):
            raise InputError("the model's output does not depend on its input")
        labels = None if classes is None else [str(label) for label in classes]
        return Network._from_stages(stages, self.input_shape, self._all_notes(), labels, head)

    def _all_notes(self) -> list[str]:
        notes = list(dict.fromkeys(self._notes))
        if self._rounded:
            others = f" and {len(self._rounded) - 3} more" if len(self._rounded) > 3 else ""
            notes.append(
                f"Derived constants, such as reciprocals, were rounded to float64 in "
                f"{', '.join(self._rounded[:3])}{others}. Results are exact for the rounded values."
            )
        return notes


def _sources(rows: AffineSums, starts: Ints) -> tuple[tuple[int, LinearMap], ...]:
    """One map for each value that the rows read."""
    sources, owners = np.searchsorted(starts, rows.nodes, side="right") - 1, rows.owners
    blocks = {}
    for source in np.flatnonzero(np.bincount(sources)).tolist():
        own = sources == source
        shape = (len(rows.bias), int(starts[source + 1] - starts[source]))
        blocks[source] = _matrix(owners[own], rows.nodes[own] - starts[source], rows.weights[own], shape)
    return tuple(blocks.items())


def _matrix(rows: Ints, columns: Ints, weights: Floats, shape: tuple[int, int]) -> LinearMap:
    if math.prod(shape) > max(_ALWAYS_DENSE, 2 * len(weights)):
        return Sparse((weights, (rows, columns)), shape=shape)
    matrix = np.zeros(shape)
    matrix[rows, columns] = weights
    return Dense(matrix)
