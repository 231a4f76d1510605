"""Looking for points that meet goals by projected gradient steps. Nothing here is trusted."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from regions._base import Array, Floats, Ints, checkpoint, paced
from regions._exact.numbers import Rational, nearest_float
from regions._model import backward, forward
from regions._parallel import in_parallel
from regions._verify.nodes import ONE_NODE
from regions._verify.question import Condition, Question

_MOST_GOALS = 512
_ROWS_AT_ONCE = 128


class Effort(NamedTuple):
    """Of the goals on one box, only ``leaders`` are tried. The first start is the centre, and the others are random."""

    leaders: int
    starts: int
    steps: int
    seconds: float = math.inf


def attack(
    question: Question, levels: Mapping[int, Rational], effort: Effort, threads: int
) -> list[tuple[int, Floats]]:
    """Those goals among ``levels`` that seem to be met, each with a point, the best first."""
    boxes: dict[bytes, list[int]] = {}
    for index in paced(levels, 20):
        if (goal := question.goals[index]).lower[ONE_NODE] == 1 and goal.conditions:
            boxes.setdefault(goal.box.tobytes(), []).append(index)
    groups = [goals[:_MOST_GOALS] for goals in boxes.values()][:_MOST_GOALS]
    if not groups:
        return []
    climb = _Climb(question, {goal: levels[goal] for goals in groups for goal in goals})
    goals = np.repeat(climb.leaders(groups, effort.leaders), effort.starts)
    parts = np.array_split(np.arange(len(goals)), -(-len(goals) // _ROWS_AT_ONCE))
    seconds = effort.seconds * min(1, threads / len(parts))
    ends = in_parallel(
        lambda rows: climb(goals[rows], rows % effort.starts > 0, effort.steps, seconds), parts, threads
    )
    margins, points = map(np.concatenate, zip(*ends, strict=True))
    found: dict[int, Floats] = {}
    for row in np.argsort(-margins)[: np.count_nonzero(margins >= 0)]:
        found.setdefault(int(goals[row]), np.append(1.0, points[row]))
    return [*found.items()]


class _Climb:
    def __init__(self, question: Question, levels: Mapping[int, Rational]) -> None:
        places: dict[Condition, int] = {}
        self._goals = question.goals
        self._rows = {
            g: [places.setdefault(c, len(places)) for c in self._goals[g].conditions]
            for g in paced(levels, 50)
        }
        self._floors = {
            g: [nearest_float(levels[g]) * c.soft for c in self._goals[g].conditions] for g in levels
        }
        self._stages = (
            *question.network.stages,
            question.network.sums([c.floats for c in paced(places, 20)]),
        )

    def _box(self, goals: Sequence[int] | Ints) -> tuple[Floats, Floats]:
        chosen = [self._goals[goal] for goal in goals]
        return np.array([goal.lower[1:] for goal in chosen]), np.array([goal.upper[1:] for goal in chosen])

    @np.errstate(all="ignore")
    def leaders(self, groups: Sequence[Sequence[int]], count: int) -> Ints:
        """Of each group, the goals that its centre comes nearest to meeting."""
        lower, upper = self._box([goals[0] for goals in groups])
        *_, last = forward(self._stages, lower / 2 + upper / 2)
        chosen = []
        for goals, values in paced(zip(groups, last.z, strict=True), 100):
            misses = [(self._floors[goal] - values[self._rows[goal]]).max() for goal in goals]
            chosen += [goals[place] for place in np.argsort(misses, kind="stable")[:count]]
        return np.array(chosen)

    @np.errstate(all="ignore")
    def __call__(self, goals: Ints, is_random: Array, steps: int, seconds: float) -> tuple[Floats, Floats]:
        """The widest margin that each row reached, and where."""
        (lower, upper), rows = self._box(goals), np.arange(len(goals))
        floors = np.full((len(goals), self._stages[-1].width), -np.inf)
        for row, goal in enumerate(goals):
            np.maximum.at(floors[row], self._rows[goal], self._floors[goal])
        shares = np.where(is_random[:, None], np.random.default_rng(goals).random(lower.shape), 0.5)
        x, widths = np.clip(lower * (1 - shares) + upper * shares, lower, upper), upper - lower
        best, points, drift = np.full(len(goals), -np.inf), x.copy(), np.zeros_like(x)
        balls = [(row, ball) for row, goal in enumerate(goals) if (ball := self._goals[goal].ball)]
        started, done = time.monotonic(), 0.0
        for step in range(steps + 1):
            checkpoint()
            for row, ball in balls:
                x[row] = np.clip(ball.pulled_in(x[row, :, None])[:, 0], lower[row], upper[row])
            passed = [(part.states, part.z) for part in forward(self._stages, x)]
            gaps = passed[-1][1] - floors
            margins = gaps[rows, worst := gaps.argmin(axis=1)]
            better = margins > best
            best[better], points[better] = margins[better], x[better]
            if step == steps or done >= 1:
                break
            seeds = 1.0 * (np.arange(gaps.shape[1]) == worst[:, None])
            gradient = backward(self._stages, seeds, [states for states, _ in passed])[0]
            drift = drift / 2 + np.nan_to_num(gradient)
            moves = widths * np.sign(drift)
            for row, ball in balls:
                usable = drift[row] * np.where(drift[row] > 0, x[row] < upper[row], x[row] > lower[row])
                moves[row] = 2 * (ball.peak(usable[:, None])[:, 0] - ball.centre)
            x = np.clip(x + 0.5 * 0.02**done * moves, lower, upper)
            done = max((step + 1) / steps, (time.monotonic() - started) / seconds)
        return best, points
