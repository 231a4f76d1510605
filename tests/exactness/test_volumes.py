"""Estimated volumes, against formulas and against volumes from vertices."""

import math

import numpy as np
import pytest
from exactness.samples import dense_network

import regions
from regions import Box, Network, Polytope


def below(normals, constants, x, domain):
    """The region of ``x``, among these planes."""
    net = Network([normals, np.ones((1, len(normals)))], [constants, None])
    return regions.region_at(net, x, domain)


@pytest.mark.parametrize("dim", [2, 10, 30])
def test_the_corner_of_a_cube(dim):
    corner = below(np.ones((1, dim)), [-1], np.full(dim, 0.01), Box(0, 1))
    found = corner.estimate_volume()
    assert found.lower < 1 / math.factorial(dim) < found.upper < 8 * found.lower
    assert "estimate; 95% interval" in repr(found)


def test_a_thin_slanting_box():
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(8, 8)))[0]
    halves = np.geomspace(1e-5, 0.2, 8)
    found = below(np.vstack([turn, -turn]), -np.tile(halves, 2), np.zeros(8), Box(-1, 1)).estimate_volume()
    assert found.lower < np.prod(2 * halves) < found.upper < 4 * found.lower


def test_a_volume_below_the_range_of_floats():
    found = below(np.ones((1, 200)), [0], np.full(200, 1e-4), Box(-5e-4, 5e-4)).estimate_volume(
        population=128
    )
    assert (
        found.value == 0 and found.log10[1] < -600 - math.log10(2) < found.log10[2] and "e-601" in repr(found)
    )


@pytest.mark.parametrize(
    "domain",
    [
        Box(-1, 2),
        Box([-1, 0.5, -1], [1, 0.5, 3]),
        Polytope([*-np.eye(3), [1, 1, 1]], [1, 1, 1, 2]),
        regions.Slice([0, 0, 1], [[1, 2, 0], [0, 1, 1]], Box(-1, 1)),
    ],
    ids=str,
)
def test_intervals_hold_the_volumes_from_vertices(domain):
    part = regions.analyze(dense_network(0, [3, 8, 8, 1]), domain)
    counted = part.estimate_volumes()
    assert np.mean((counted.lower <= part.volumes) & (part.volumes <= counted.upper)) > 0.9
    assert counted.value.sum() == pytest.approx(part.volumes.sum(), rel=0.02)
    assert counted.upper[part.volumes.argmax()] < 1.15 * part.volumes.max()
    split = [(region.volume, region.estimate_volume(seed=k)) for k, region in enumerate(part[:20])]
    assert sum(found.lower <= volume <= found.upper < 2 * volume for volume, found in split) >= 17


def test_a_region_that_no_sample_hits_has_an_upper_bound():
    part = regions.analyze(Network([[[1.0]], [[1.0]]], [[-1e-9], None]), Box(0, 1))
    found = part.estimate_volumes(samples=1000)
    assert found.value.tolist() == [0, 1] and "1 held no sample" in repr(found)
    assert found.upper[0] == pytest.approx(1 - 0.025 ** (1 / 1000))
    assert part[1].estimate_volume().lower < 1 - 1e-9


def test_what_cannot_be_sampled_is_refused():
    for domain in (None, Polytope([[1, 0]], [1])):
        part = regions.analyze(dense_network(0, [2, 3, 1]), domain)
        for estimate in (part.estimate_volumes, part[0].estimate_volume):
            with pytest.raises(regions.InputError, match="bounded domain"):
                estimate()
    with pytest.raises(regions.InputError, match="too thin"):
        below([[1.0, 1], [-1, -1]], [-1e-20, -1e-20], [0, 0], Box(-1, 1)).estimate_volume()


def test_time_limits():
    part = regions.analyze(dense_network(0, [12, 4, 1]), Box(-1, 1))
    assert 0 < part.estimate_volumes(samples=10**12, time_limit=0.5).samples < 10**12
    with pytest.raises(regions.IncompleteError):
        below(np.ones((1, 300)), [-1], np.full(300, 1e-3), Box(0, 1)).estimate_volume(time_limit=0.3)
