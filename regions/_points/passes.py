"""The states that gates take at given points, by float64 forward passes alone. Any network can afford these."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from regions._base import Bits, Floats, Ints, checkpoint, random_for
from regions._model import Problem, forward

_VALUES_PER_CHUNK = 1 << 20


def points_at_once(problem: Problem) -> int:
    return max(1, _VALUES_PER_CHUNK // (problem.dim + sum(stage.width for stage in problem.stages)))


def states_taken(problem: Problem, points: Floats) -> Bits:
    """For points indexed [member, group]: whether any member of a group has a state, by [state, group, gate]."""
    checkpoint()
    steps = forward(problem.stages, points.reshape(-1, problem.dim))
    taken = [np.empty((2, points.shape[1], 0), np.uint8)]
    for states in (step.states for step in steps if step.states is not None):
        states = states.reshape(*points.shape[:2], -1)
        taken.append(np.stack([1 - states.min(axis=0), states.max(axis=0)]))
    return np.concatenate(taken, axis=2)


def orthonormal_directions(count: int, dim: int, seed: int) -> Floats:
    """Uniformly distributed up to their signs. Asking for more keeps the first ones."""
    random = random_for("directions", str(seed))  # not of the weights, so that checkpoints share them
    return np.linalg.qr(random.normal(size=(count, dim)).T)[0].T


def switching_units(problem: Problem, inputs: Floats, steps: Floats) -> Iterator[Ints]:
    """For some inputs at a time, how many units of each layer take both states on the points ``input + steps``."""
    room = points_at_once(problem)
    size = max(1, room // len(steps))
    for start in range(0, len(inputs), size):
        some = inputs[start : start + size]
        taken = np.zeros((2, len(some), problem.gate_count), np.uint8)
        for first in range(0, len(steps), room):
            taken |= states_taken(problem, some + steps[first : first + room, None])
        yield counts_in_layers(taken[0] & taken[1], problem.layer_offsets)


def counts_in_layers(marks: Bits, offsets: Ints) -> Ints:
    """For rows with a mark for each gate."""
    counts = [marks[:, start:end].sum(axis=1) for start, end in pairwise(offsets)]
    return np.array(counts, np.int64).reshape(len(counts), len(marks)).T
