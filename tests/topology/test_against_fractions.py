"""Faces, level sets and their topology on small networks full of ties, against ``slow.py``."""

from itertools import combinations

import numpy as np
import pytest
from exactness.samples import CASES, NUMBERS, degenerate, dense_network, tied_problem
from topology.slow import Slow

import regions
from regions import Box, InputError

SEEDS = [*range(80), 504, 532]  # the last two have a vertex too far away for floats to place
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def same_points(found, exact, free):
    """Each is matched with the nearest, since distinct vertices may round to one float."""
    expected = np.array([*exact], dtype=float).reshape(len(exact), len(free))
    gaps = abs(found[:, None, free] - expected).max(axis=2, initial=0) / (
        1 + abs(expected).max(axis=1, initial=0)
    )
    return len(found) == len(exact) and all(
        gaps.min(axis=axis, initial=1).max(initial=0) < 1e-8 for axis in (0, 1)
    )


def check_faces(network, domain, slow):
    part = regions.analyze(network, domain)
    faces, expected = part.faces(), slow.where()
    assert faces.counts == tuple(len(expected.faces(k)) for k in range(slow.dim + 1))
    assert same_points(
        faces.vertices, [expected.points[x] for (x,) in expected.faces(0)], slow.reference.free
    )
    for k in range(1, slow.dim + 1):
        below = set(expected.faces(k - 1))
        sizes = [len(below.intersection(expected.facets[face])) for face in expected.faces(k)]
        assert sorted(abs(faces.boundary(k)).sum(axis=0)) == sorted(sizes)
        assert not (faces.boundary(k - 1) @ faces.boundary(k)).count_nonzero()
    if slow.dim:
        top = faces.boundary(slow.dim)
        assert np.array_equal((top.T @ top).toarray() < 0, part.adjacency().toarray())


def check_level_set(network, domain, expected, slow, **wanted):
    surface = regions.level_set(network, domain, **wanted)
    solids = [facet for face in expected.faces(slow.dim) for facet in expected.facets[face]]
    faces = [face for face in expected.faces(slow.dim - 1) if solids.count(face) < 2]
    assert surface.betti == expected.betti(slow.dim)
    vertices = [expected.points[x] for (x,) in expected.faces(0)]
    assert same_points(surface.vertices, vertices, slow.reference.free)
    assert bool(solids) == any("solid" in note for note in surface.notes)
    assert (surface.measure == np.inf) == (bool(solids) or not all(map(expected.is_bounded, faces)))
    if all(map(expected.is_bounded, expected.facets)):
        assert sorted(map(len, surface.faces)) == sorted(map(len, faces))
    else:
        with pytest.raises(InputError, match="unbounded"):
            _ = surface.faces


def telling_levels(slow, seed):
    """Values at vertices, where the set touches or runs along a wall, and one between them."""
    values = sorted({float(height) for height in slow.heights().values() if abs(height) < 1e6} | {0.0})
    random = np.random.default_rng(seed)
    return {values[0], float(random.choice(values)), random.uniform(values[0], values[-1])}


@pytest.mark.parametrize("seed", SEEDS)
def test_networks_of_every_kind_on_domains_of_every_kind(seed):
    network, domain = tied_problem(seed)
    check_faces(network, domain, slow := Slow(network, domain))
    for level in telling_levels(slow, seed):
        check_level_set(network, domain, slow.at(level), slow, level=level)
        sides = [slow.below(level).betti(slow.dim), slow.above(level).betti(slow.dim)]
        assert np.array_equal(regions.decision(network, domain, level=level).betti, sides)


@pytest.mark.parametrize("seed", range(16))
def test_classes(seed):
    dim, numbers = 2 + seed % 2, [None, *NUMBERS][seed // 2 % 4]
    network, box = dense_network(seed, (dim, 4, 3, 3), numbers), Box(-2, 2)
    slow = Slow(network, box)
    assert np.array_equal(
        regions.decision(network, box).betti, [slow.winning(k).betti(dim) for k in range(3)]
    )
    for classes in combinations(range(3), 2):
        check_level_set(network, box, slow.winning(*classes), slow, classes=classes[:: (-1) ** seed])


@pytest.mark.parametrize("name", CASES)
def test_degenerate_networks(name):
    """On R^d, or on a box, the faces of each dimension have an alternating sum that no cut changes."""
    network, domain = degenerate(name)
    faces = regions.analyze(network, domain).faces()
    dim = len(faces.counts) - 1
    assert faces.counts[-1] == CASES[name]["activation_regions"]
    assert sum((-1) ** k * count for k, count in enumerate(faces.counts)) == (1 if domain else (-1) ** dim)
    assert not any((faces.boundary(k) @ faces.boundary(k + 1)).count_nonzero() for k in range(dim + 1))
    if dim <= 3 and faces.counts[-1] < 60:
        check_faces(network, domain, Slow(network, domain))


@pytest.mark.parametrize("seed", range(12))
def test_bars_give_the_betti_numbers_at_every_level(seed):
    dim, numbers = 1 + seed % 3, ["ternary", "integers", "tenths", None][seed % 4]
    network, box = dense_network(seed, (dim, 7 - dim, 3, 1), numbers), Box(-2, 2)
    slow, bars = Slow(network, box), regions.persistence(network, box).bars
    heights = np.unique([float(height) for height in slow.heights().values()])
    apart = np.diff(heights) > 1e-9
    levels = (heights[:-1] + heights[1:])[apart] / 2
    for level in [*levels[:: 1 + len(levels) // 5], heights[0] - 1, heights[-1] + 1]:
        alive = bars[(bars[:, 1] <= level) & (level < bars[:, 2]), 0].astype(int)
        assert tuple(np.bincount(alive, minlength=dim)) == slow.below(level).betti(dim)


@pytest.mark.parametrize("seed", range(18))
def test_bars_are_those_of_gudhi_on_a_triangulation(seed):
    gudhi = pytest.importorskip("gudhi")
    dim, numbers = 2 + seed % 2, [None, *NUMBERS][seed % 6]
    network, box = dense_network(seed, (dim, 11 - 2 * dim, 3, 1), numbers), Box(-2, 2)
    slow = Slow(network, box)
    whole, heights, tree = slow.where(), slow.heights(), gudhi.SimplexTree()
    levels = sorted(set(heights.values()))

    def simplices(face):
        apex = min(face)
        cones = [
            [apex, *base] for facet in whole.facets[face] if apex not in facet for base in simplices(facet)
        ]
        return cones or [[apex]]

    for face in whole.faces(dim):
        for simplex in simplices(face):
            tree.insert(simplex)
    turns = [levels.index(height) for height in map(heights.get, whole.points)]
    for simplex, _ in list(tree.get_simplices()):
        tree.assign_filtration(simplex, max(turns[k] for k in simplex))
    values = [*map(float, levels), np.inf]
    expected = sorted(
        (k, int(birth), int(min(death, len(levels)))) for k, (birth, death) in tree.persistence(2)
    )
    bars = regions.persistence(network, box).bars
    np.testing.assert_allclose(bars, [(k, values[b], values[d]) for k, b, d in expected], atol=1e-9)
