"""Decisions from the boundary alone, against the same sets put together from all the cells."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
import shapely
from scipy.sparse.csgraph import connected_components

import regions
from regions import Box, Network, Polytope
from regions._enumerate.walker import Walker
from regions._geometry.adjacency import adjacency

SQUARE = Box(-2, 2)
DOMAINS = [
    SQUARE,
    Box([0, -1], [2, 1]),
    Polytope([[-1, 0], [0, -1], [1, 1], [2, 2], [1, 0]], [1, 1, 1, 2, 2]),  # with two redundant rows
]
ABSOLUTE = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])


def whole_numbered(seed, inputs=2):
    """Its boundaries run along walls, through corners and through each other, and its classes tie."""
    random = np.random.default_rng(seed)
    widths = [inputs, 6, 4, 1 + seed % 3]
    weights = [random.integers(-1, 2, (after, before)) for before, after in pairwise(widths)]
    return Network(weights, [random.integers(-1, 2, width) for width in widths[1:]])


def by_cells(found):
    """Shares and numbers of components."""
    count = len(found.names)
    volumes = np.bincount(found.classes, found.cells.volumes, count)
    graph = adjacency(found.cells)
    members = [np.flatnonzero(found.classes == index) for index in range(count)]
    parts = [connected_components(graph[own][:, own])[0] if len(own) else 0 for own in members]
    return volumes / volumes.sum(), parts


@pytest.mark.parametrize("seed", range(45))
def test_degenerate_planes_agree_with_their_cells(seed):
    found = regions.decision(whole_numbered(seed), DOMAINS[seed // 3 % 3])
    shares, parts = by_cells(found)
    assert found.shares == pytest.approx(shares)
    assert found.components.tolist() == parts
    for index, area in enumerate(found.polygons):
        union = shapely.union_all(found.cells.polygons[found.classes == index], grid_size=1e-9)
        assert area.is_valid
        assert shapely.symmetric_difference(area, union, grid_size=1e-9).area < 1e-7
        assert found.holes[index] == shapely.get_num_interior_rings(shapely.get_parts(union)).sum()
    tied_area = sum(shapely.Polygon(outline).area for outline in found.plane.ties)
    assert tied_area == pytest.approx(found.cells.volumes[found.tied].sum())
    assert len(found.facets) == len(found.crossings[0])


@pytest.mark.parametrize("seed", range(12))
def test_lines_agree_with_their_cells_and_the_network(seed):
    net = whole_numbered(seed, inputs=1)
    found = regions.decision(net, Box(-3, 3))
    shares, parts = by_cells(found)
    assert found.shares == pytest.approx(shares)
    assert found.components.tolist() == parts
    order = np.argsort(found.cells.points[:, 0])
    stretches = np.searchsorted(found.changes, found.cells.points[order, 0])
    assert found.sequence[stretches].tolist() == found.classes[order].tolist()
    assert sorted(facet.offset / facet.normal[0] for facet in found.facets) == pytest.approx(found.changes)


def test_the_changes_on_a_line_are_where_the_top_outputs_cross():
    found = regions.decision(Network([[[1]], [[1], [0], [2]]], [[4], [-2, 1, -7]]), Box(-3, 3))
    assert found.changes.tolist() == [-1, 1]
    assert found.sequence.tolist() == [1, 0, 2]
    with pytest.raises(regions.InputError, match="1-D"):
        _ = regions.decision(whole_numbered(0), SQUARE).changes


def test_changes_that_round_to_one_float_keep_their_order():
    spike = Network([[[1], [-1]], [[-1, -1]]], [[-1, 1], [2.0**-60]])
    found = regions.decision(spike, Box(-2, 2))
    assert (found.changes.tolist(), found.sequence.tolist()) == ([1, 1], [0, 1, 0])
    assert found.shares[1] == pytest.approx(2.0**-61, rel=1e-9, abs=0)


def test_a_ring_thinner_than_rounding_has_its_area_and_its_hole():
    ring = Network([ABSOLUTE, [[1] * 4, [-1] * 4], [[-1, -1]]], [None, [-1, 1], [2.0**-60]])
    found = regions.decision(ring, SQUARE)
    assert (found.components.tolist(), found.holes.tolist()) == ([2, 1], [1, 1])
    assert found.shares[1] == pytest.approx(8 * 2.0**-60 / 16, rel=1e-9, abs=0)
    assert shapely.area(found.polygons) == pytest.approx([16, 0])


def test_holes_that_touch_each_other_and_the_rim_divide_a_class():
    # Two diamonds of radius 1 about (-1, 0) and (1, 0).
    twins = Network(
        [ABSOLUTE, [[1, 1, 0, 0], [-1, -1, 0, 0], [0, 0, 1, 1]], [[1, 1, 1]]], [None, [-1, 1, 0], [-1]]
    )
    touching = regions.decision(twins, SQUARE)
    assert (touching.components.tolist(), touching.holes.tolist()) == ([2, 2], [0, 0])
    within = regions.decision(twins, Box([-2, -2], [3, 2]))
    assert (within.components.tolist(), within.holes.tolist()) == ([2, 1], [0, 2])
    assert within.shares == pytest.approx([0.2, 0.8])


@pytest.mark.parametrize("domain", DOMAINS)
def test_a_domain_without_a_boundary_belongs_to_one_class(domain):
    found = regions.decision(Network([ABSOLUTE, [[0] * 4, [1] * 4]], [None, [0, 1]]), domain)
    assert (found.shares.tolist(), found.components.tolist()) == ([0, 1], [0, 1])
    assert found.boundary.is_empty
    assert found.polygons[1].area == pytest.approx(found.cells.volumes.sum())


def test_cells_are_enumerated_only_when_they_are_read(monkeypatch):
    net = regions.construct.random_network(2, [12, 12], 3, bias_scale=0.5, seed=1)
    found = pickle.loads(pickle.dumps(regions.decision(net, SQUARE)))
    with monkeypatch.context() as patch:
        patch.setattr(Walker, "run", lambda *_: pytest.fail("it enumerated again"))
        assert sum(facet.classes[0] < facet.classes[1] for facet in found.facets) > 5
        assert shapely.area(found.polygons) == pytest.approx(16 * found.shares)
    assert found.cells.volumes.sum() == pytest.approx(16)
    assert len(pickle.loads(pickle.dumps(found)).cells) == len(found.cells)
