"""Two networks in one graph, and the search for an input on which their classes differ."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from regions._base import Ints, checkpoint, paced
from regions._model import Network, Problem, Stage
from regions._parallel import Workers
from regions._verify.question import Encoding, beats
from regions._verify.witness import Target, Witness, find_witness

_MOST_PAIRED_LAYERS = 4  # deeper down, bounding the change of each unit gains less than it costs
_CONDITIONS_AT_ONCE = 1 << 16


def paired(problem: Problem, other: Network) -> tuple[Encoding, Ints]:
    """The problem's encoding with ``other`` on the same input, and the nodes of the other's outputs."""
    own = problem.network._stages
    if not _are_alike(problem.network, other):
        encoding = Encoding(problem, other._stages)
        return encoding, encoding.layers[-1]
    encoding = Encoding(problem)
    return encoding, encoding.builder.add_beside(other._stages, own, encoding.layers[problem.input_value :])[
        -1
    ]


def find_disagreement(encoding: Encoding, theirs: Ints, workers: Workers) -> tuple[Witness | None, bool]:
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
        witness, decided = find_witness(encoding, batch, workers)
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
        [linear.matrix() for stage in network._stages for _, linear in stage.sources]
        for network in (first, second)
    )
    return all(abs(a - b).sum() <= abs(a).sum() / 2 for a, b in zip(*blocks, strict=True))
