"""Every query's answer in Fractions, from the reference's cells, in at most two dimensions."""

import math
from fractions import Fraction
from functools import lru_cache
from itertools import combinations, pairwise, permutations, product
from operator import mul

from reference import Reference, minus, negated, value


def axes(dim, through):
    return [(*(Fraction(j == k) for j in range(dim)), -through[k]) for k in range(dim)]


def corners(forms, dim, planes=()):
    """The points of the closed set at which enough of the forms, the axes and these planes cross."""
    return _corners(
        frozenset(map(whole, forms)), dim, frozenset(map(whole, [*planes, *axes(dim, [0] * dim)]))
    )


def whole(form):
    scale = math.lcm(*(Fraction(entry).denominator for entry in form))
    return tuple(int(entry * scale) for entry in form)


@lru_cache(1024)
def _corners(forms, dim, planes):
    """By Cramer's rule, in integers: (x, w) stands for x / w."""
    points = set()
    for lines in combinations(forms | planes, dim):
        if dim == 1:
            point = (-lines[0][1], lines[0][0])
        else:
            (a, b, c), (p, q, r) = lines
            point = (b * r - c * q, c * p - a * r, a * q - b * p)
        point = point if point[-1] > 0 else negated(point)
        if point[-1] and all(sum(map(mul, form, point)) >= 0 for form in forms):
            points.add(tuple(Fraction(x, point[-1]) for x in point[:-1]))
    return sorted(points)


def rays(forms, dim):
    cube = [*axes(dim, [-1] * dim), *map(negated, axes(dim, [1] * dim))]
    return corners([*((*form[:-1], 0) for form in forms), *cube], dim)


def nonempty(closed, strict, dim):
    """The mean of all corners, moved along all rays, is in the relative interior."""
    if not (points := corners([*closed, *strict], dim)):
        return False
    steps = rays([*closed, *strict], dim)
    x = [sum(p[k] for p in points) / len(points) + sum(step[k] for step in steps) for k in range(dim)]
    return all(value(form, x) > 0 for form in strict)


def highest(forms, objective, dim):
    if any(value((*objective[:-1], 0), ray) > 0 for ray in rays(forms, dim)):
        return math.inf
    return max(value(objective, x) for x in corners(forms, dim))


def volume(forms, dim):
    points = corners(forms, dim)
    if len(points) <= dim:
        return 0
    if dim == 1:
        return points[-1][0] - points[0][0]
    levels = sorted({x for x, _ in points})  # between two, the height is linear
    middles = [(left + right) / 2 for left, right in pairwise(levels)]
    heights = [volume([(b, a * x + c) for a, b, c in forms], 1) for x in middles]
    return sum(height * 2 * (x - left) for height, x, left in zip(heights, middles, levels, strict=False))


def lead(outputs, rival, label):
    scores = [tuple(0 * entry for entry in outputs[0]), *outputs] if len(outputs) == 1 else outputs
    return minus(scores[rival], scores[label])


def preferring(outputs, pairs):
    """The forms that are at least zero, and those that are positive, where each first class beats the second."""
    return ([lead(outputs, *pair) for pair in pairs if (pair[0] > pair[1]) == tie] for tie in (False, True))


class Answers:
    def __init__(self, network, domain):
        reference = Reference(network, domain)
        self.cells, self.free = list(reference.cells.values()), reference.free
        self.dim, self.classes = len(self.free), range(max(2, network.output_dim))

    def range(self, output):
        tops = [
            max(highest(cell.forms, side(cell.map[output]), self.dim) for cell in self.cells)
            for side in (negated, tuple)
        ]
        return -tops[0], tops[1]

    def slopes(self):
        return {tuple(row[:-1] for row in cell.map) for cell in self.cells}

    def label(self, x):
        cell = next(cell for cell in self.cells if all(value(form, x) >= 0 for form in cell.forms))
        scores = [value(form, x) for form in cell.map]
        return int(scores[0] > 0) if len(scores) == 1 else scores.index(max(scores))

    def squared_distance(self, x, order):
        """To the nearest input of another class. That is a corner, or on a line through x of one of these kinds."""
        label, best = self.label(x), math.inf
        for cell, rival in product(self.cells, set(self.classes) - {label}):
            closed, strict = preferring(cell.map, [(rival, label)])
            forms = [*cell.forms, *closed, *strict]
            if not nonempty([*cell.forms, *closed], strict, self.dim):
                continue
            normals = [(1, 1), (1, -1), *((form[1], -form[0]) for form in forms)] * (self.dim == 2)
            lines = [(Fraction(a), Fraction(b), -a * x[0] - b * x[1]) for a, b in normals]
            for point in corners(forms, self.dim, [*axes(self.dim, x), *lines]):
                steps = [abs(p - c) for p, c in zip(point, x, strict=True)]
                lengths = {1: sum(steps) ** 2, 2: sum(s * s for s in steps), math.inf: max(steps) ** 2}
                best = min(best, lengths[order])
        return best

    def whole(self):
        return sum(volume(cell.forms, self.dim) for cell in self.cells)

    def share_above(self, output, level):
        forms = [(cell, (*cell.map[output][:-1], cell.map[output][-1] - level)) for cell in self.cells]
        return sum(volume([*cell.forms, form], self.dim) for cell, form in forms if any(form)) / self.whole()

    def against(self, other):
        """The largest gap, and whether the classes are the same everywhere."""
        gap, same = 0, True
        for ours, theirs in product(self.cells, other.cells):
            if not nonempty([], forms := [*ours.forms, *theirs.forms], self.dim):
                continue
            for first, second in zip(ours.map, theirs.map, strict=True):
                gap = max(gap, *(highest(forms, minus(*p), self.dim) for p in permutations([first, second])))
            for label, rival in permutations(self.classes, 2):
                wins = preferring(ours.map, [(label, j) for j in self.classes if j != label])
                closed, strict = map(list.__add__, wins, preferring(theirs.map, [(rival, label)]))
                same = same and not nonempty([*forms, *closed], strict, self.dim)
        return gap, same


def norm_is_below(matrix, order, limit, *, or_equal):
    """Compares a matrix's norm with ``limit``. The 2-norm is the root of the Gram matrix's larger eigenvalue."""
    columns = [*zip(*matrix, strict=True), [0] * len(matrix)]
    if order == 2:
        a, b, c = (
            sum(p * q for p, q in zip(columns[i], columns[j], strict=True))
            for i, j in ((0, 0), (0, 1), (1, 1))
        )
        margins = [limit**2 - a, limit**2 - c, (limit**2 - a) * (limit**2 - c) - b * b]
    else:
        margins = [limit - sum(map(abs, line)) for line in (columns if order == 1 else matrix)]
    return min(margins) >= 0 if or_equal else min(margins) > 0
