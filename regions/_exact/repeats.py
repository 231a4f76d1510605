"""Runs of stages that a network repeats with the same weights, as a closed loop does with each step."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

from regions._model import Stage

_WIDEST = 16  # a run's map has a column for each entry of its input


class Repeat(NamedTuple):
    """The stages from ``start`` on read nothing before the value ``start``, which is their ``stages``' input."""

    start: int
    stages: tuple[Stage, ...]


def repeats(stages: Sequence[Stage]) -> dict[int, Repeat]:
    """By the index of the affine stage that ends each. Equal runs share one tuple of stages."""
    found, latest, shared = {}, dict[Hashable, int](), dict[Hashable, tuple[Stage, ...]]()
    names = [_identity(stage, index) for index, stage in enumerate(stages)]
    for index, stage in enumerate(stages):
        if stage.gated or stage.width > _WIDEST:
            continue
        start, latest[names[index]] = latest.get(names[index], -1) + 1, index
        run = stages[start : index + 1] if start else ()
        if run and all(source >= start for each in run for source, _ in each.sources):
            if (name := tuple(names[start : index + 1])) not in shared:
                shared[name] = tuple(
                    replace(each, sources=tuple((source - start, linear) for source, linear in each.sources))
                    for each in run
                )
            found[index] = Repeat(start, shared[name])
    return found


def _identity(stage: Stage, index: int) -> Hashable:
    """Its very arrays, and how far back it reads."""
    sources = tuple((index - source, id(linear)) for source, linear in stage.sources)
    return sources, id(stage.bias), id(stage.slopes), id(stage.pools)
