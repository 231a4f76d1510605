"""What a fold's rounding leaves in doubt is worked out again from the network, and not in rationals."""

import numpy as np
import pytest
from exactness.digits import assert_rows_are_accurate, true_inradius

import regions
from regions import Box, Network
from regions._geometry.measures import region_measures


@pytest.mark.parametrize("inputs", [2, 10])
def test_rows_and_radii_that_cancel_behind_a_fold(inputs, folding, monkeypatch):
    random = np.random.default_rng(0)
    first = random.integers(-9, 10, (3, inputs)) / 8
    second, nudge = random.normal(size=(2, 3, 3))
    # Each unit has a copy that is three times as large, and the next layer all but cancels the two.
    weights = [np.vstack([first, 3 * first]), np.hstack([1e-11 * nudge - 3 * second, second]), nudge[:2]]
    net = Network(weights, [np.repeat([0.25, 0.75], 3), np.full(3, 1e-12), None])
    sides = np.where(np.arange(inputs) < 2, 1.0, 0.0)
    part = regions.analyze(net, Box(-sides, sides), arithmetic="exact")
    assert part.problem.is_disturbed
    flat = regions.analyze(
        net, regions.Slice(np.zeros(inputs), np.eye(2, inputs), Box(-1, 1)), arithmetic="exact"
    )
    expected = [*map(true_inradius, flat)]

    monkeypatch.delattr("regions._exact.rows.ExactRows.rationals")
    monkeypatch.delattr("regions._exact.region.RationalRegion.largest_ball")
    monkeypatch.delattr("regions._exact.region.RationalRegion.wall_row")
    np.testing.assert_allclose(part.inradii, expected, rtol=1e-6)
    for region in part:
        assert_rows_are_accurate(net, region)


def test_rounding_in_the_fold_of_a_large_network_does_not_raise_a_rank(huge):
    """Both outputs are multiples of one unit, but the second's slopes are small beside its constant and its terms."""
    first = np.array([[0.375, 0.875], [1.125, 2.625]])
    net = Network([first, [[1, 0], [1e-13 - 0.3, 0.1]]], [[0.25, 0.75], [0, 1e6]])
    part = regions.analyze(net, Box(-1, 1), arithmetic="exact")
    assert part.problem.is_disturbed
    assert region_measures(part, names=("slope_rank",))["slope_rank"].tolist() == [0, 1]
