"""A slice through inputs holds them exactly, so flat backgrounds make no regions of rounding."""

from fractions import Fraction

import numpy as np
import pytest
from large.tied import flat_images, nn, tied_network, torch

import regions
from regions._enumerate.prepared import PreparedProblem
from regions._enumerate.run import Run
from regions._model import Problem
from regions._parallel import Workers


def test_only_a_mark_on_three_grey_images_changes_a_winner():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Conv2d(1, 8, 3, bias=False), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(72, 2))
    net = regions.load(model.eval(), input_shape=(1, 8, 8))
    images = np.array([0.2, 0.7, 0.4])[:, None] * np.ones((3, 64))
    images[2, -1] = 0.9
    plane = regions.Slice.through(*images)
    assert [len(set(row[:-1])) for row in plane.directions] == [1, 1]
    assert regions.count(net, plane) == 2


def test_pixels_that_only_one_image_inks_fade_out_on_one_line():
    """Each unit is one such pixel, so all have the same wall."""
    images = np.zeros((3, 22))
    images[0, :20] = np.random.default_rng(0).integers(1, 256, 20) / 255
    images[1, 20] = images[2, 21] = 0.7
    net = regions.Network([np.eye(20, 22), np.ones((1, 20))])
    assert regions.count(net, regions.Slice.through(*images)) == 2
    assert regions.count(net, regions.Slice.through(*images[:2])) == 1


@pytest.mark.parametrize("seed", range(20))
def test_the_inputs_are_exactly_on_the_slice_and_its_axes_are_orthonormal(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(2 + seed % 2, 9)) * 10.0 ** rng.integers(-3, 3, 9)
    plane = regions.Slice.through(*points)
    exactly = np.vectorize(Fraction, otypes=[object])
    t = exactly(rng.normal(size=len(points) - 1))
    x = t
    for stage in plane.stages:
        x = exactly(stage.sources[0][1].matrix()) @ x + exactly(stage.bias)
    shares = t @ exactly(plane.span.to_shares)
    assert (x == exactly(points[0]) + shares @ (exactly(points[1:]) - exactly(points[0]))).all()
    np.testing.assert_allclose(plane.directions @ plane.directions.T, np.eye(len(t)), atol=1e-14)
    np.testing.assert_allclose(plane.embed(t.astype(float)), x.astype(float), atol=1e-12 * abs(points).max())
    np.testing.assert_allclose(plane.embed(plane.anchors), points, atol=1e-12 * abs(points).max())


@pytest.mark.parametrize("seed", range(12))
def test_ties_on_the_sides_of_the_triangle_are_those_that_rationals_find(seed, monkeypatch):
    plane = regions.Slice.through(*flat_images(seed, 3)).within(regions.Box(-0.05, 0.1))
    problem = Problem.of(tied_network(seed), plane)
    by_numbering = Run(PreparedProblem(problem), Workers(1)).collect()
    monkeypatch.setattr("regions._enumerate.anchor_ties._MOST_DIMENSIONS", 0)
    by_rationals = Run(PreparedProblem(problem), Workers(1)).collect()
    np.testing.assert_array_equal(by_numbering.store.packed, by_rationals.store.packed)
    np.testing.assert_array_equal(by_numbering.store.walls, by_rationals.store.walls)


def test_a_saved_slice_is_the_same_slice(tmp_path):
    net, plane = tied_network(1), regions.Slice.through(*flat_images(1, 3)).within(regions.Box(-0.05, 0.1))
    regions.analyze(net, plane, save_to=tmp_path / "a.regions", max_regions=5)
    saved = regions.load_partition(tmp_path / "a.regions")
    resumed = regions.analyze(net, saved.domain, save_to=tmp_path / "a.regions", resume=True)
    np.testing.assert_array_equal(resumed.patterns, regions.analyze(net, plane).patterns)


def test_a_run_that_was_begun_on_rounded_directions_goes_on_on_those(tmp_path):
    """As format versions 1 and 2 saved a slice through inputs."""
    net, points = regions.construct.random_network(5, [12]), np.random.default_rng(0).normal(size=(3, 5))
    plane = regions.Slice.through(*points)
    rounded = regions.Slice(plane.origin, np.nextafter(plane.directions, 0), plane.domain)
    regions.analyze(net, rounded.anchored(plane.anchors, None), save_to=tmp_path / "a.regions", max_regions=5)
    resumed = regions.analyze(net, plane, save_to=tmp_path / "a.regions", resume=True)
    assert resumed.domain.span is None and len(resumed) == regions.count(net, rounded)
    with pytest.raises(regions.InputError, match="different domain"):
        regions.analyze(
            net, regions.Slice.through(*points * 1.001), save_to=tmp_path / "a.regions", resume=True
        )
