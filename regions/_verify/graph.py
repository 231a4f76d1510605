"""Networks as one flat list of nodes, each a weighted sum of earlier nodes, gated or not."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from flint import fmpq

from regions._base import Floats, Ints, paced, ragged_offsets, ragged_owners
from regions._exact.numbers import Rational, rational
from regions._model import Stage

ONE_NODE = 0  # biases are weights on this input, so the graph is positively homogeneous
NO_NODE = -1  # always zero
UNGATED = 1.0  # a gate of this slope changes nothing


@dataclass(frozen=True, eq=False)
class ScalarGraph:
    """Node ``i`` sums ``weights * values[sources]`` over ``offsets[i]:offsets[i + 1]``, then applies its gate.

    ``levels`` says where each layer of nodes starts, then where the last ends. Those before the first level are
    the inputs: ``ONE_NODE``, then the coordinates of the domain. It computes exactly what the stages do.
    """

    offsets: Ints
    sources: Ints
    weights: Floats
    slopes: Floats
    levels: Ints

    @property
    def inputs(self) -> int:
        return int(self.levels[0])

    @property
    def size(self) -> int:
        return len(self.slopes)

    @property
    def mean_links(self) -> int:
        return 1 + len(self.weights) // self.size

    @cached_property
    def rationals(self) -> list[tuple[list[tuple[int, Rational]], Rational]]:
        """The (source, weight) pairs and the slope of each node after the inputs."""
        nodes, offsets = [], self.offsets.tolist()
        for node in paced(range(self.inputs, self.size), self.mean_links):
            links = slice(offsets[node], offsets[node + 1])
            weights = [fmpq(*weight.as_integer_ratio()) for weight in self.weights[links].tolist()]
            pairs = list(zip(self.sources[links].tolist(), weights, strict=True))
            nodes.append((pairs, rational(self.slopes[node])))
        return nodes

    @cached_property
    def matrices(self) -> list[tuple[slice, Any]]:
        """The nodes of each level, and their weights on all nodes as a sparse matrix."""
        from scipy.sparse import csr_array

        whole = csr_array((self.weights, self.sources, self.offsets), shape=(self.size, self.size), copy=True)
        return [(slice(start, end), whole[start:end]) for start, end in pairwise(self.levels)]

    def in_float32(self, inputs: Floats) -> Floats:
        """The value of each node, as single precision gives it."""
        values = np.zeros(self.size, dtype=np.float32)
        owners = ragged_owners(self.offsets)
        with np.errstate(all="ignore"):
            values[: self.inputs] = inputs
            for start, end in pairwise(self.levels):
                links, z = slice(self.offsets[start], self.offsets[end]), values[start:end]
                terms = self.weights[links].astype(np.float32) * values[self.sources[links]]
                np.add.at(values, owners[links], terms)
                z *= np.where(z > 0, 1, self.slopes[start:end]).astype(np.float32)
        return values.astype(np.float64)


class Builder:
    """Identical nodes are stored once, so what two networks share cancels exactly."""

    def __init__(self, dim: int) -> None:
        self.coordinates = np.arange(1, dim + 1)
        self._rows = [(np.empty(0, dtype=np.int64), np.empty(0))] * (dim + 1)
        self._slopes = [UNGATED] * (dim + 1)
        self._levels = [dim + 1]
        self._known: dict[tuple[bytes, bytes, float], int] = {}

    def add(self, stages: Sequence[Stage], inputs: Ints) -> list[Ints]:
        """The nodes of ``inputs`` and of each stage's values."""
        values = [inputs]
        for stage in stages:
            links = _links(stage, values)
            rectifies = stage.slopes is not None and stage.pools is None
            nodes = self._level(
                links, np.asarray(stage.slopes) if rectifies else np.full(stage.width, UNGATED)
            )
            values.append(nodes if stage.pools is None else self._pool(nodes, stage.pools))
        return values

    def add_beside(self, stages: Sequence[Stage], models: Sequence[Stage], known: list[Ints]) -> list[Ints]:
        """Like ``add``, for ``stages`` close to ``models``, whose nodes are ``known``.

        Each ReLU is written as its model's plus a change that only gates of small range make up, so that the
        bounds on a difference of outputs are small too. With z' = z + d and p = relu(d), exactly
        relu(z') = relu(z) + d + relu(p - d - relu(z)) - relu(p - relu(z')).
        """
        values = known[:1]
        for stage, model, old in zip(stages, models, known[1:], strict=True):
            links, ones = _links(stage, values), np.ones(stage.width)
            new = self._level(links, ones * (not stage.gated))
            if stage.gated and (changed := new != old).any():
                opposite = [(units, sources, -weights) for units, sources, weights in _links(model, known)]
                d = self._level(links + opposite, UNGATED * ones)[changed]
                p, before, after = self._sum([(d, 1)], 0.0), old[changed], new[changed]
                fall, rise = (
                    self._sum([(p, 1), (d, -1), (before, -1)], 0.0),
                    self._sum([(p, 1), (after, -1)], 0.0),
                )
                new[changed] = self._sum([(before, 1), (d, 1), (fall, 1), (rise, -1)], UNGATED)
            values.append(new)
        return values

    def _sum(self, terms: list[tuple[Ints, int]], slope: float) -> Ints:
        """One level of nodes, each a sum of one node from each term."""
        count = len(terms[0][0])
        links = [(np.arange(count), nodes, np.full(count, float(weight))) for nodes, weight in terms]
        return self._level(links, np.full(count, slope))

    def graph(self) -> ScalarGraph:
        sources, weights = zip(*self._rows, strict=True)
        return ScalarGraph(
            ragged_offsets(np.array([len(row) for row in sources])),
            np.concatenate(sources),
            np.concatenate(weights),
            np.array(self._slopes),
            np.array(self._levels),
        )

    def _pool(self, candidates: Ints, pools: Ints) -> Ints:
        """max(a, b) is b + relu(a - b). Pools are only ever summed, so the first place stands for the winner."""
        starts, sizes = pools[:-1], np.diff(pools)
        best = candidates[starts]
        for place in range(1, sizes.max()):
            going = np.flatnonzero(sizes > place)
            lead = self._sum([(candidates[starts[going] + place], 1), (best[going], -1)], 0.0)
            best[going] = self._sum([(best[going], 1), (lead, 1)], UNGATED)
        values = np.full(len(candidates), NO_NODE)
        values[starts] = best
        return values

    def _level(self, links: list[tuple[Ints, Ints, Floats]], slopes: Floats) -> Ints:
        """Nodes for the units of one layer, from lists of (unit, source, weight)."""
        units, sources, weights = map(np.concatenate, zip(*links, strict=True))
        kept = np.flatnonzero((weights != 0) & (sources != NO_NODE))
        kept = kept[np.argsort(units[kept], kind="stable")]
        offsets = np.searchsorted(units[kept], np.arange(len(slopes) + 1)).tolist()
        sources, weights, nodes = sources[kept], weights[kept], []
        cost = 3 + len(kept) // (4 * len(slopes))
        for start, end, slope in paced(zip(offsets, offsets[1:], slopes.tolist(), strict=False), cost):
            row = sources[start:end], weights[start:end]
            nodes.append(self._known.setdefault((row[0].tobytes(), row[1].tobytes(), slope), len(self._rows)))
            if nodes[-1] == len(self._rows):
                self._rows.append(row)
                self._slopes.append(slope)
        if len(self._rows) > self._levels[-1]:
            self._levels.append(len(self._rows))
        return np.array(nodes)


def _links(stage: Stage, values: list[Ints]) -> list[tuple[Ints, Ints, Floats]]:
    units = np.arange(stage.width)
    links = [(units, np.full(stage.width, ONE_NODE), stage.bias)]
    for source, linear in stage.sources:
        offsets, columns, weights = linear.rows()
        links.append((np.repeat(units, np.diff(offsets)), values[source][columns], weights))
    return links
