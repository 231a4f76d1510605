"""The default path of large networks, on networks and images that are full of exact ties."""

import numpy as np
import pytest
from large.tied import flat_images, tied_network

import regions
from regions._api.partition import Partition
from regions._model import Problem

NETWORKS, EACH = 320, 40


def tied_window(seed):
    """A line or a plane through flat images: around one of them, across the side between two, or inside."""
    rng = np.random.default_rng([seed, 2])
    plane = regions.Slice.through(*flat_images(seed, 2 + seed % 2))
    weights = rng.dirichlet(np.ones(len(plane.anchors))) * (rng.random(len(plane.anchors)) < 0.6)
    centre = weights @ plane.anchors / (weights.sum() or 1)
    radius = rng.uniform(0.02, 0.1) if seed % 2 else rng.uniform(0.2, 0.6)
    return plane.within(regions.Box(centre - radius, centre + radius))


@pytest.mark.parametrize("first", range(0, NETWORKS, EACH))
def test_the_default_finds_the_regions_of_the_unfolded_engine(huge, first):
    found = merged = probabilistic = 0
    for seed in range(first, first + EACH):
        net, window = tied_network(seed), tied_window(seed)
        part = regions.analyze(net, window, workers=1)
        plain = Partition.of_problem(Problem.of(net, window))
        assert part.problem.fold is not None and plain.problem.fold is None
        np.testing.assert_array_equal(part.patterns, plain.patterns, err_msg=f"seed {seed}")
        found += len(part)
        merged += len(part.problem.fold.units) > part.problem.gate_count
        probabilistic += part.arithmetic == "probabilistic"
    assert found > 5 * EACH and merged > EACH / 8 and probabilistic > 0.9 * EACH
