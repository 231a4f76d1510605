"""Where the vertices of a border lie. Floats answer a question if their error bounds allow, and rationals if not."""

from itertools import pairwise

import numpy as np

from regions._base import Floats, Ints, checkpoint
from regions._enumerate.prepared import PreparedProblem
from regions._exact.numbers import Rational, nearest_float, nearest_floats, rational
from regions._exact.region import RationalRegion
from regions._rounding import SAFETY, UNDERFLOW, relative_error
from regions._topology.border import Border
from regions._topology.lattice import VAGUE

# This only steers: a length or an area whose likely error is above this share is worked out in rationals.
_VAGUE_SIZE = 1e-6

Point = list[Rational]


def domain_shape(prepared: PreparedProblem) -> RationalRegion:
    """The domain as a region that no gate bounds."""
    problem = prepared.problem
    pattern = np.zeros(problem.gate_count, np.uint8)
    return RationalRegion(problem, prepared.exact, pattern, problem.bounding_walls)


class Places:
    """The border's vertices and then the domain's ``corners``, in the free coordinates.

    Lengths and areas are in units in which each side of the box around the domain is between 1 and 2 long.
    """

    def __init__(self, border: Border, corners: list[Point]) -> None:
        self._border = border
        vertices = border.skeleton.vertices
        self._free = border.cells.problem.free
        self._exact = dict(enumerate(corners, start=len(vertices.radii)))
        rounded_corners = np.array([nearest_floats(corner) for corner in corners])
        self.points = np.vstack([vertices.points[:, self._free], rounded_corners])

        exponents = np.frexp(np.ptp(rounded_corners / 2, axis=0))[1]
        self._scales = np.ldexp(1.0, -exponents)
        frame_scale = (border.cells.prepared.frame.scale * self._scales).max()
        self._rounding = relative_error(2) * (abs(rounded_corners) * self._scales).max() + UNDERFLOW
        self._radii = np.pad(vertices.radii, (0, len(corners))) * frame_scale + self._rounding
        self._blurs = np.pad(vertices.blurs, (0, len(corners))) * frame_scale + self._rounding
        insides = border.insides
        self._centre_radii = insides.radii * frame_scale + (insides.corner_counts + 1) * self._rounding

        used = np.unique(border.separators.vertices)
        for vertex in used[~(vertices.blurs[used] <= VAGUE)].tolist():
            self.exact(vertex)

    def exact(self, vertex: int) -> Point:
        """The vertex in rationals. Its floats become the nearest ones."""
        if vertex not in self._exact:
            checkpoint()
            self._exact[vertex] = self._border.skeleton.rational(vertex).apex()
            self.points[vertex] = nearest_floats(self._exact[vertex])
            self._radii[vertex] = self._blurs[vertex] = self._rounding
        return self._exact[vertex]

    def _exact_inside(self, region: int) -> Point:
        point = self._border.cells[region].rational.point()
        return [point[axis] for axis in self._free]

    def ascending(self, vertices: Ints, axis: int) -> Ints:
        """The order that sorts vertices by a coordinate in which they all differ."""
        values = self.points[vertices, axis] * self._scales[axis]
        order = np.argsort(values)
        reach = 2 * self._radii[vertices[order]]
        highest_before = np.maximum.accumulate(values[order] + reach)[:-1]
        lowest_after = np.minimum.accumulate((values[order] - reach)[::-1])[-2::-1]
        sure_gaps = np.flatnonzero(highest_before < lowest_after) + 1
        for cluster in np.split(order, sure_gaps):
            if len(cluster) > 1:
                cluster[:] = sorted(cluster, key=lambda place: self.exact(int(vertices[place]))[axis])
        return order

    def lies_below(self, region: int, vertex: int) -> bool:
        """On a line, whether a region comes before the vertex at which it ends."""
        gap = (self.points[vertex, 0] - self._border.insides.centres[region, 0]) * self._scales[0]
        if abs(gap) > SAFETY * (self._radii[vertex] + self._centre_radii[region]):
            return bool(gap > 0)
        return bool(self._exact_inside(region)[0] < self.exact(vertex)[0])

    def lengths(self, vertices: Ints) -> Floats:
        """On a line, the distances between ascending vertices."""
        lengths = np.diff(self.points[vertices, 0] * self._scales[0])
        blurs = self._blurs[vertices]
        for index in np.flatnonzero(~(blurs[:-1] + blurs[1:] < _VAGUE_SIZE * lengths)):
            start, end = (self.exact(int(vertex))[0] for vertex in vertices[index : index + 2])
            lengths[index] = nearest_float((end - start) * rational(float(self._scales[0])))
        return lengths

    def lie_on_the_left(self, regions: Ints, path: Ints) -> bool:
        """Whether the ``regions``, which hold the edges of a path in turn and are all on one side, are on its left."""
        starts = self.points[path[:-1]] * self._scales
        steps = self.points[path[1:]] * self._scales - starts
        spokes = self._border.insides.centres[regions] * self._scales - starts
        turns = steps[:, 0] * spokes[:, 1] - steps[:, 1] * spokes[:, 0]

        step_errors = self._radii[path[:-1]] + self._radii[path[1:]]
        spoke_errors = self._radii[path[:-1]] + self._centre_radii[regions]
        step_sizes = abs(steps).sum(axis=1)
        spoke_sizes = abs(spokes).sum(axis=1)
        errors = step_errors * (spoke_sizes + 2 * spoke_errors) + spoke_errors * step_sizes
        errors = SAFETY * errors + relative_error(4) * step_sizes * spoke_sizes + UNDERFLOW
        sure = np.flatnonzero(abs(turns) > errors)
        if len(sure):
            return bool(turns[sure[0]] > 0)
        start, end = self.exact(int(path[0])), self.exact(int(path[1]))
        return bool(_cross(_step(start, end), _step(start, self._exact_inside(int(regions[0])))) > 0)

    def first_clockwise(self, vertex: int, start: int, ends: list[int]) -> int:
        """Which of the ``ends`` a ray from the vertex meets first, as it turns clockwise from ``start``."""
        if len(ends) == 1:
            return 0
        centre = self.exact(vertex)
        ray = _step(centre, self.exact(start))

        def quarter_turns(index: int) -> Rational:
            """It rises with the angle, from 0 to 4."""
            step = _step(centre, self.exact(ends[index]))
            ahead = ray[0] * step[0] + ray[1] * step[1]
            right = _cross(step, ray)
            cosine = ahead / (abs(ahead) + abs(right))
            return 1 - cosine if right > 0 else 3 + cosine

        return min(range(len(ends)), key=quarter_turns)

    def area(self, paths: list[Ints]) -> Rational:
        """By Green's theorem, the area on the left of paths that join up into loops. Its sign is exact."""
        if not paths:
            return rational(0.0)
        tails = np.concatenate([path[:-1] for path in paths])
        heads = np.concatenate([path[1:] for path in paths])
        starts = self.points[tails] * self._scales
        steps = self.points[heads] * self._scales - starts
        spokes = starts - starts[0]
        products = spokes * steps[:, ::-1]
        twice = (products[:, 0] - products[:, 1]).sum()

        def error(radii: Floats) -> float:
            shifts = radii[tails] + radii[heads]
            moved = shifts @ (abs(steps).sum(axis=1) + 2 * shifts)
            return SAFETY * moved + relative_error(len(tails) + 4) * abs(products).sum() + UNDERFLOW

        if error(self._radii) < abs(twice) and error(self._blurs) < _VAGUE_SIZE * abs(twice):
            return rational(float(twice)) / 2
        edges = (edge for path in paths for edge in pairwise(path.tolist()))
        exactly = sum(_cross(self.exact(tail), self.exact(head)) for tail, head in edges)
        width, height = map(rational, self._scales.tolist())
        return exactly * width * height / 2


def _step(start: Point, end: Point) -> Point:
    return [end[0] - start[0], end[1] - start[1]]


def _cross(first: Point, second: Point) -> Rational:
    return first[0] * second[1] - first[1] * second[0]
