"""What passes through the network say about a plane, where its regions are too many to visit.

Places are fractions of the window. Images have a row for each height, from the bottom up.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from scipy.ndimage import gaussian_filter

from regions._base import Bits, Floats, Ints, checkpoint
from regions._heads.thresholds import Threshold
from regions._model import Problem, forward, outputs_of
from regions.plot._frame import window_aspect
from regions.plot._scene import Scene

_BATCH_ENTRIES = 1 << 20  # in the values of one stage
_STEP = 1 / 128  # of the window: long enough to cross many edges, and too short to cross one twice
_DENSITY_PIXELS = 128
_GROWTH = 1 / 6  # of the samples, in one round of refinement
_FINEST = 1 / 512  # of the window; closer samples would not show
_CORNERS = ((0.0, 0.0), (1.0, 0.0), (0.0, 1.0), (1.0, 1.0))


@dataclass(frozen=True)
class Sampler:
    """Runs the network at places in a scene's window. Its classes are the sides of any ``threshold``."""

    scene: Scene
    threshold: Threshold | None = None

    @property
    def problem(self) -> Problem:
        return self.scene.part.problem.unfolded

    def coordinates(self, places: Floats) -> Floats:
        """In the domain's free coordinates."""
        return self.scene.lower + places * (self.scene.upper - self.scene.lower)

    def batches(self, places: Floats, passes_each: int = 1) -> Iterator[Floats]:
        widest = max(stage.width for stage in self.problem.stages)
        size = max(1, _BATCH_ENTRIES // (widest * passes_each))
        for start in range(0, len(places), size):
            checkpoint()
            yield places[start : start + size]

    def inputs(self, places: Floats) -> Floats:
        return self.problem.lifted(self.coordinates(places))

    def outputs(self, places: Floats) -> Floats:
        stages = self.problem.stages
        return np.concatenate([outputs_of(stages, self.inputs(batch)) for batch in self.batches(places)])

    def scores(self, outputs: Floats) -> Floats:
        """A column for each class, of which the first largest wins."""
        if self.threshold is None:
            return outputs
        excess = outputs @ self.threshold.row(outputs.shape[1]) - self.threshold.height
        return np.column_stack([np.zeros(len(excess)), excess])

    def crossings(self, places: Floats) -> tuple[Floats, Floats]:
        """For each place: how many edges a step across crosses, a step up, and both. Then the outputs there."""
        steps = np.where(places < 0.5, _STEP, -_STEP)
        triples = np.concatenate([places, places + steps * [1, 0], places + steps * [0, 1]])
        crossed = np.zeros((len(places), 3))
        for step in forward(self.problem.stages, self.inputs(triples)):
            if step.states is not None:
                here, across, up = np.split(step.states, 3)
                changed = [here != across, here != up, (here != across) & (here != up)]
                changes = np.count_nonzero(changed, axis=2).T
                crossed += changes if step.stage.pools is None else changes / 2  # a loser and a winner
        return crossed, step.z[: len(places)]

    def slopes(self, places: Floats) -> Floats:
        """For each place and output, the slopes along orthonormal directions within the domain."""
        problem = self.problem
        directions = problem.hull[:, :-1].T if problem.flat is None else problem.flat.basis.T
        found = []
        for batch in self.batches(places, 3):
            held = [step.states for step in forward(problem.stages, self.inputs(batch))]
            along = (np.tile(direction, (len(batch), 1)) for direction in directions)
            found.append(
                np.stack([outputs_of(problem.stages, rows, held, constant=0.0) for rows in along], 2)
            )
        return np.concatenate(found)

    def active_units(self, places: Floats) -> Ints:
        found = []
        for batch in self.batches(places):
            states: list[Bits | None] = [
                step.states for step in forward(self.problem.stages, self.inputs(batch))
            ]
            found.append(sum(own.sum(axis=1, dtype=np.int64) for own in states if own is not None))
        return np.concatenate(found)


class Samples:
    """The classes' ``scores`` at some ``places``, and at many of those the edges that short steps cross.

    Each method keeps what it has found if it is stopped.
    """

    def __init__(self, sampler: Sampler) -> None:
        self.sampler = sampler
        scene = sampler.scene
        known = np.array(_CORNERS)
        if scene.anchors is not None:
            anchors = (scene.anchors - scene.lower) / (scene.upper - scene.lower)
            known = np.vstack([known, anchors[(abs(anchors - 0.5) <= 0.5).all(axis=1)]])
        self.places = np.unique(known, axis=0)
        self.scores = sampler.scores(sampler.outputs(self.places))
        self._spread = np.empty((0, 2))
        self._crossed = np.empty((0, 3))

    def spread_out(self, count: int) -> None:
        """Sample classes and edges until ``count`` places have both. Any first few of them cover the window."""
        from scipy.stats import qmc

        places = qmc.Halton(2, scramble=False).random(count + 1)[1 + len(self._spread) :]
        for batch in self.sampler.batches(places, 3):
            crossed, outputs = self.sampler.crossings(batch)
            self._spread = np.vstack([self._spread, batch])
            self._crossed = np.vstack([self._crossed, crossed])
            self._add(batch, outputs)

    def refine(self, count: int) -> None:
        """Sample classes at up to ``count`` more places, each halfway between far neighbours that differ."""
        wanted = len(self.places) + count
        while len(self.places) < wanted:
            ends = self.places[self.changes()]
            lengths = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1)
            most = min(wanted - len(self.places), math.ceil(_GROWTH * len(self.places)))
            longest = np.argsort(-lengths)[: min(most, np.count_nonzero(lengths > _FINEST))]
            if not len(longest):
                return
            for batch in self.sampler.batches(ends[longest].mean(axis=1)):
                self._add(batch, self.sampler.outputs(batch))

    def _add(self, places: Floats, outputs: Floats) -> None:
        self.places = np.vstack([self.places, places])
        self.scores = np.vstack([self.scores, self.sampler.scores(outputs)])

    def changes(self) -> Ints:
        """The pairs of neighbouring samples whose classes differ."""
        from scipy.spatial import Delaunay

        triangles = Delaunay(self.places).simplices
        pairs = np.unique(np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0)
        classes = self.scores.argmax(axis=1)[pairs]
        return pairs[classes[:, 0] != classes[:, 1]]

    def bisect(self, pair: Ints, precision: float) -> Floats:
        """A place within ``precision`` of a change of class between these two samples."""
        inside, outside = self.places[pair]
        own_class = self.scores[pair[0]].argmax()
        while np.linalg.norm(inside - outside) > precision:
            middle = (inside + outside) / 2
            if self.sampler.scores(self.sampler.outputs(middle[None])).argmax() == own_class:
                inside = middle
            else:
                outside = middle
        return (inside + outside) / 2

    def density(self) -> Floats:
        """An image of the edges that a line crosses, in a distance as long as the window is wide."""
        bins: dict[str, Any] = {"bins": _DENSITY_PIXELS, "range": [(0, 1), (0, 1)]}
        x, y = self._spread.T
        across, up, _ = self._crossed.T
        aspect = window_aspect(self.sampler.scene.lower, self.sampler.scene.upper)
        sums = np.histogram2d(y, x, weights=(across + up / aspect) / (2 * _STEP), **bins)[0]
        counts = np.histogram2d(y, x, **bins)[0]
        spacing = _DENSITY_PIXELS / math.sqrt(len(x))
        weights = gaussian_filter(counts, spacing, truncate=6)
        return gaussian_filter(sums, spacing, truncate=6) / np.maximum(weights, np.finfo(float).tiny)

    def regions(self, outline: Any) -> int:
        """An estimate of the regions within a shapely polygon in the window.

        Lines in random directions make a region for each pair that meet. In the square of the two steps, that is
        pi / 4 times the pairs of which one crosses each step.
        """
        across, up, both = self._crossed.T
        pairs = np.maximum(across * up - both, 0)
        is_inside = shapely.intersects_xy(outline, self.sampler.coordinates(self._spread))
        typical = pairs[is_inside].mean() if is_inside.any() else pairs.mean()
        share = outline.area / (self.sampler.scene.upper - self.sampler.scene.lower).prod()
        return round(share * math.pi / 4 * typical / _STEP**2)


def pixel_centres(rows: int, columns: int) -> Floats:
    """The places of an image's pixels, row by row."""
    across, up = np.meshgrid((np.arange(columns) + 0.5) / columns, (np.arange(rows) + 0.5) / rows)
    return np.column_stack([across.ravel(), up.ravel()])
