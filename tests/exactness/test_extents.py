"""The segment, the triangle and the whole line or plane through some inputs."""

from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest

import regions

UNIT_TRIANGLE = regions.Polytope([[-1, 0], [0, -1], [1, 1]], [0, 0, 1])
exactly = np.vectorize(Fraction, otypes=[object])


def in_shares(points, domain):
    """The slice in barycentric coordinates. The differences of the points must be exact in floats."""
    assert (exactly(points[1:] - points[0]) == exactly(points[1:]) - exactly(points[0])).all()
    return regions.Slice(points[0], points[1:] - points[0], domain)


def patterns_of(net, domain):
    return sorted(row.tobytes() for row in regions.analyze(net, domain).patterns)


def tied_to_the_corners(seed, inputs):
    """Small whole points, and a network whose first walls each pass through one of them or two."""
    rng = np.random.default_rng(seed)
    points = np.zeros((3, inputs))
    while np.linalg.matrix_rank(points[1:] - points[0]) < 2:
        points = rng.integers(-9, 10, (3, inputs)).astype(float)
    weights, biases = [], []
    for corner, other in [(0, 1), (1, 2), (2, 0)]:
        side = points[other] - points[corner]
        any_normal = rng.integers(-5, 6, inputs)
        across_side = any_normal * (side @ side) - side * (side @ any_normal)
        for normal in (any_normal, across_side):
            weights.append(normal)
            biases.append(-normal @ points[corner])
    layers = [np.array(weights), rng.integers(-3, 4, (4, 6)), np.ones((1, 4))]
    return regions.Network(layers, [np.array(biases), rng.integers(-9, 10, 4), None]), points


@pytest.mark.parametrize("inputs", [2, 5])
@pytest.mark.parametrize("seed", range(10))
def test_the_triangle_has_the_regions_of_the_unit_triangle_in_shares(seed, inputs):
    net, points = tied_to_the_corners(seed, inputs)
    triangle = regions.Slice.through(*points, extent="hull")
    assert patterns_of(net, triangle) == patterns_of(net, in_shares(points, UNIT_TRIANGLE))


@pytest.mark.parametrize("seed", range(30))
def test_the_sides_of_the_triangle_are_where_a_weight_is_exactly_zero(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(3, 2 + seed % 3)) * 10.0 ** rng.integers(-1, 2, (3, 1))
    triangle = regions.Slice.through(*points, extent="hull")
    weights, vectors = triangle.generators()
    slacks = exactly(np.column_stack([-triangle.domain.A, triangle.domain.b]))
    assert sorted(slacks.tolist()) == sorted(weights.tolist())
    np.testing.assert_array_equal(vectors, points)
    true_directions = triangle.exact_rows()[:, :2].T.astype(float)
    np.testing.assert_allclose(true_directions, triangle.directions, atol=1e-11)


@pytest.mark.parametrize("seed", [1, 2, 3, 14])
def test_flat_backgrounds_leave_no_slivers_along_the_sides(seed):
    """With the last seed, a side that is off by one rounding makes some."""
    from large.tied import flat_images, tied_network

    images = flat_images(seed, 3, side=5).astype(np.float32).astype(float)
    net = tied_network(seed, side=5)
    triangle = regions.Slice.through(*images, extent="hull")
    assert patterns_of(net, triangle) == patterns_of(net, in_shares(images, UNIT_TRIANGLE))


def test_a_segment_along_one_input_does_not_run_past_its_end():
    """The float 1 - 0.1 is more than the true difference."""
    bends_at_one = regions.Network([[[1, 0]], [[1]]], [[-1], None])
    assert regions.count(bends_at_one, regions.Slice.through([0.1, 5], [1, 5], extent="hull")) == 1


def pieces_in_rationals(weights, biases, p, q):
    """The knots of each layer in turn, along the whole line, as shares of the way from p to q."""

    def before_gate(share, depth):
        x = exactly(p) + share * (exactly(q) - exactly(p))
        for weight, bias in zip(weights[: depth + 1], biases, strict=False):
            z = exactly(weight) @ x + exactly(bias)
            x = np.maximum(z, 0)
        return z

    knots = set()
    for depth in range(len(weights) - 1):
        for start, end in pairwise([Fraction(-(10**9)), *sorted(knots), Fraction(10**9)]):
            for a, b in zip(before_gate(start, depth), before_gate(end, depth), strict=True):
                if a * b < 0:
                    knots.add(start + (end - start) * a / (a - b))
    return knots


@pytest.mark.parametrize("seed", range(4))
def test_the_whole_line_and_the_segment_have_the_pieces_that_rationals_find(seed):
    rng = np.random.default_rng(seed)
    weights = [rng.normal(size=shape) for shape in [(8, 4), (6, 8), (1, 6)]]
    biases = [rng.normal(size=len(weight)) for weight in weights]
    net, (p, q) = regions.Network(weights, biases), rng.normal(size=(2, 4))
    knots = pieces_in_rationals(weights, biases, p, q)
    between = [knot for knot in knots if 0 < knot < 1]
    assert len(between) < len(knots)
    assert regions.count(net, regions.Slice.through(p, q, extent="all")) == len(knots) + 1
    assert regions.count(net, regions.Slice.through(p, q, extent="hull")) == len(between) + 1
    assert regions.count(net, regions.Slice.through(p, q)) == len(between) + 1


def test_the_whole_plane_is_cut_as_by_lines_in_general_position():
    rng = np.random.default_rng(0)
    net = regions.Network([rng.normal(size=(9, 5)), np.ones((1, 9))], [rng.normal(size=9), None])
    assert regions.count(net, regions.Slice.through(*rng.normal(size=(3, 5)), extent="all")) == 1 + 9 + 36


def test_classes_share_the_true_area_of_the_triangle():
    """Each class wins where its corner has the largest weight."""
    net = regions.Network([np.eye(3), np.eye(3)])
    triangle = regions.Slice.through(*np.eye(3), extent="hull")
    assert regions.analyze(net, triangle).volumes.sum() == pytest.approx(3**0.5 / 2)
    np.testing.assert_allclose(regions.decision(net, triangle).shares, 1 / 3)


@pytest.mark.parametrize("extent", ["hull", "all"])
def test_a_saved_run_resumes_on_the_same_extent_only(extent, tmp_path):
    net, points = tied_to_the_corners(0, 5)
    plane, path = regions.Slice.through(*points, extent=extent), tmp_path / "a.regions"
    regions.analyze(net, plane, save_to=path, max_regions=2)
    assert patterns_of(net, regions.load_partition(path).domain) == patterns_of(net, plane)
    with pytest.raises(regions.InputError, match="different domain"):
        regions.analyze(net, regions.Slice.through(*points), save_to=path, resume=True)
    assert len(regions.analyze(net, plane, save_to=path, resume=True)) == regions.count(net, plane)


def test_extents_that_cannot_be_had_are_refused():
    with pytest.raises(regions.InputError, match='extent must be "hull" or "all", not \'line\''):
        regions.Slice.through([0, 0], [1, 1], extent="line")
    with pytest.raises(regions.InputError, match="extent or domain, not both"):
        regions.Slice.through([0, 0], [1, 1], extent="all", domain=regions.Box(0, 1))
    with pytest.raises(regions.InputError, match="swap the second and the third"):
        regions.Slice.through([0, 0], [1e-9, 0], [1, 1], extent="hull")
    regions.Slice.through([0, 0], [1, 1], [1e-9, 0], extent="hull")


def test_a_segment_does_not_run_past_its_end():
    """The float difference 1 - 0.1 is rounded up, and a wall passes through the end."""
    net = regions.Network([[[1.0, 0.0]], [[1.0]]], [[-1.0], [0.0]])
    assert regions.count(net, regions.Slice.through([0.1, 5], [1, 5])) == 1
