"""The stages made so far, and the network that they become."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from regions._base import Floats, InputError, Ints
from regions._io.readers import limits
from regions._io.readers.lowering.rows import AffineSums
from regions._model import Convolution, Dense, Head, LinearMap, Network, Sparse, Stage, pruned

_ALWAYS_DENSE = 1024  # entries: a block this small is not worth importing SciPy for


@dataclass(frozen=True)
class _Draft:
    """A stage's ``rows``, or with ``layer`` a map and the value that it is applied to."""

    rows: AffineSums
    slopes: Floats | None
    pools: Ints | None
    name: str
    layer: tuple[int, LinearMap] | None = None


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
        return self._append(_Draft(rows, slopes, pools, self.place), len(rows.nodes))

    def add_layer(self, linear: LinearMap, rows: AffineSums) -> Ints:
        """Append a stage that applies a map to the rows without writing it out, and return its nodes."""
        value = bisect_right(self._starts, rows.nodes[0]) - 1 if len(rows.nodes) else 0
        if not rows.is_copy_of(*self._starts[value : value + 2]):
            self.add(rows)
            value = len(self._drafts)
        zeros = AffineSums.of_constants(np.zeros(limits.check_shape(linear.shape[:1])))
        return self._append(_Draft(zeros, None, None, self.place, (value, linear)), linear.weights.size)

    def _append(self, draft: _Draft, weights: int) -> Ints:
        self._entries += weights + len(draft.rows.bias)
        limits.check_total(self._entries)
        limits.check_layers(len(self._drafts) + 1)
        self._drafts.append(draft)
        self._starts.append(self._starts[-1] + len(draft.rows.bias))
        return np.arange(*self._starts[-2:])

    def affine_row(self, node: int) -> tuple[AffineSums, int] | None:
        """The rows that define a node, and which one is its own, unless it is an input, gate or layer."""
        value = bisect_right(self._starts, node) - 1
        if value == 0 or self._drafts[value - 1].slopes is not None or self._drafts[value - 1].layer:
            return None
        return self._drafts[value - 1].rows, node - self._starts[value]

    def network(
        self, output: AffineSums, classes: Sequence[object] | None = None, head: Head | None = None
    ) -> Network:
        """The network that computes ``output``, without the stages that it does not depend on."""
        self.add(output)
        stages = pruned(self._stages())
        if not any(source == 0 for stage in stages for source, _ in stage.sources):
            raise InputError("the model's output does not depend on its input")
        labels = None if classes is None else [str(label) for label in classes]
        return Network._from_stages(stages, self.input_shape, self._all_notes(), labels, head)

    def _stages(self) -> list[Stage]:
        """A layer whose only reader just copies it, as adding a bias does, becomes part of that reader."""
        starts = np.array(self._starts)
        sources = [[d.layer] if d.layer else list(_sources(d.rows, starts)) for d in self._drafts]
        readers = Counter(source for own in sources for source, _ in own)
        for own in sources:
            for index, (source, linear) in enumerate(own):
                layer = self._drafts[source - 1].layer if source and readers[source] == 1 else None
                if layer and all(layer[0] != other for other, _ in own) and _is_identity(linear):
                    own[index] = layer
        return [
            Stage(tuple(own), d.rows.bias, d.slopes, d.pools, d.name)
            for own, d in zip(sources, self._drafts, strict=True)
        ]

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


def _is_identity(linear: LinearMap) -> bool:
    if isinstance(linear, Convolution) or linear.shape[0] != linear.shape[1]:
        return False
    return AffineSums(*linear.rows(), np.zeros(linear.shape[0])).is_copy_of(0, linear.shape[1])


def _matrix(rows: Ints, columns: Ints, weights: Floats, shape: tuple[int, int]) -> LinearMap:
    if math.prod(shape) > max(_ALWAYS_DENSE, 2 * len(weights)):
        return Sparse((weights, (rows, columns)), shape=shape)
    matrix = np.zeros(shape)
    matrix[rows, columns] = weights
    return Dense(matrix)
