"""One numbering for the inputs and the units of some stages, by which conditions and cells name them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from regions._base import Floats, Ints, ragged_offsets
from regions._exact.rows import ExactStages
from regions._model import Sparse, Stage, connections, forward

ONE_NODE = 0  # biases multiply this input, so the stages are positively homogeneous
UNGATED = 1.0  # a gate of this slope changes nothing


@dataclass(frozen=True, eq=False)
class NumberedStages:
    """The *nodes* are ``ONE_NODE``, the ``dim`` coordinates, then the units of each stage. No stage pools."""

    stages: tuple[Stage, ...]
    dim: int

    def __reduce__(self) -> tuple[Any, ...]:
        return NumberedStages, (self.stages, self.dim)

    @cached_property
    def starts(self) -> Ints:
        """The first node of each value, then the number of nodes."""
        return 1 + ragged_offsets(np.array([self.dim, *(stage.width for stage in self.stages)]))

    @property
    def inputs(self) -> int:
        return self.dim + 1

    @property
    def size(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def connections(self) -> int:
        return connections(self.stages)

    @cached_property
    def slopes(self) -> Floats:
        slopes = (np.full(s.width, UNGATED) if s.slopes is None else s.slopes for s in self.stages)
        return np.concatenate([np.full(self.inputs, UNGATED), *slopes])

    @cached_property
    def magnitudes(self) -> list[Stage]:
        return [stage.mapped(np.abs) for stage in self.stages]

    @cached_property
    def exact(self) -> ExactStages:
        return ExactStages(self.stages)

    def nodes(self, value: int) -> Ints:
        return np.arange(self.starts[value], self.starts[value + 1])

    def sums(self, rows: Sequence[Mapping[int, float]]) -> Stage:
        """A stage to put after these, with a unit for each row of weights on nodes."""
        from scipy.sparse import csr_array

        nodes = np.array([node for row in rows for node in row], dtype=np.int64)
        weights = np.array([weight for row in rows for weight in row.values()], dtype=np.float64)
        offsets = ragged_offsets(np.array([len(row) for row in rows], dtype=np.int64))
        matrix = csr_array((weights, nodes, offsets), shape=(len(rows), self.size))
        read = np.unique(self.starts.searchsorted(nodes[nodes != ONE_NODE], "right") - 1).tolist()
        sources = ((value, Sparse(matrix[:, self.starts[value] : self.starts[value + 1]])) for value in read)
        return Stage(tuple(sources), np.array([row.get(ONE_NODE, 0.0) for row in rows], dtype=np.float64))

    @np.errstate(all="ignore")
    def in_float32(self, point: Floats) -> Floats:
        """The value of each node, as single precision gives it."""

        def single(numbers: Floats) -> Any:
            return numbers.astype(np.float32)

        steps = forward([stage.mapped(single) for stage in self.stages], single(point)[None], tidy=single)
        values = [step.values[value][0] for value, step in enumerate(steps, start=1)]
        return np.concatenate([np.ones(1), single(point), *values])
