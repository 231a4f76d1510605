"""Answers that rounding, overflow or underflow would spoil. The expected values are worked out by hand."""

from fractions import Fraction

import numpy as np
import pytest
from networks import random_layers

import regions
from regions import Box, Network, Polytope, Property, RegionsError


def chain(weights, bias=0):
    return Network([[[weight]] for weight in weights], [None] * (len(weights) - 1) + [[bias]])


@pytest.mark.parametrize("norm", [1, 2, "inf"])
@pytest.mark.parametrize("tilt", [1e-17, 1e-30])
def test_a_first_witness_far_away_does_not_end_the_search(tilt, norm):
    net = Network([[[1], [1], [-1]], [[-tilt, -1, -2]]], [[10, -4, -0.5], [1]])
    result = regions.robustness(net, [0], norm)
    assert result.complete and result.radius == pytest.approx(1, rel=1e-6)


@pytest.mark.parametrize(("norm", "radius"), [("inf", 1 / 4), (1, 1 / 2), (2, 2**0.5 / 4)])
def test_a_class_that_takes_only_a_ray(norm, radius):
    net = Network([[[1, 1], [-1, -1], [10, 1]], [[1, 1, 1]]])
    result = regions.robustness(net, [1 / 6, 1 / 3], norm, time_limit=60)
    assert result.complete and result.radius == pytest.approx(radius, rel=1e-6)


@pytest.mark.parametrize("place", range(3))
def test_locating_where_one_product_overflows(place):
    net, x = Network([[np.roll([1e200, -0.6e200, -0.6e200], place)], [[1]]]), [2e108] * 3
    part = regions.analyze(net)
    assert part.patterns[part.locate(x)].tolist() == regions.region_at(net, x).pattern.tolist() == [0]


@pytest.mark.parametrize(
    ("weights", "bias"),
    [([1e-170, 1e-170, 1e100], 1), ([1e-170, 1e-170, 1e170, 1e170], 1e200), ([0.1, 0.3], 0)],
)
def test_the_lipschitz_constant_is_enclosed(weights, bias):
    result, slope = regions.lipschitz(chain(weights, bias), Box(0, 1)), np.prod([*map(Fraction, weights)])
    assert Fraction(result.value) <= slope <= Fraction(result.upper) <= result.value * (1 + 1e-9)


@pytest.mark.parametrize("inputs", [1, 40])
@pytest.mark.parametrize("bias", [0, 1e7, 1e30])
def test_a_slope_that_is_left_by_cancellation(bias, inputs):
    net = Network([np.eye(1, inputs).repeat(3, axis=0), [[1e17, 1, -1e17]]], [None, [bias]])
    assert regions.analyze(net, Box(0, 1)).weights[0, 0, 0] == 1
    result = regions.lipschitz(net, Box(0, 1))
    assert (result.value, result.upper) == pytest.approx((1, 1))


def test_slopes_that_fade_beside_the_biases_of_a_deep_network():
    net, box = Network(*random_layers(0, (2, *[32] * 20, 2), bias=0.1)), Box(0, 0.05)
    part = regions.analyze(net, box)
    slopes = np.array([region.exact().weight for region in part], dtype=float)
    assert part.weights == pytest.approx(slopes, abs=1e-4 * abs(slopes).max())
    assert regions.lipschitz(net, box, 1).value == pytest.approx(abs(slopes).sum(axis=1).max(), rel=1e-9)


def test_a_bias_that_is_left_by_cancellation():
    net = Network([[[1], [0], [0], [0]], [[1e30, 1e17, 1, -1e17]]], [[0, 1, 1, 1], None])
    assert regions.analyze(net, Box(0, 1)).biases.item() == 1


def test_a_wall_that_is_too_faint_for_floats():
    net = Network([[[1e-200]], [[1e-200], [-1e-200]], [[1, 1]]], [[1e-200], None, None])
    assert sorted((region.b / region.A[:, 0]).item() for region in regions.analyze(net)) == [-1, -1]


def test_a_distance_behind_an_underflow():
    """The last unit is x - 1, through two layers of 1e-170 and two of 1e170."""
    weights, biases = [[[w]] for w in (1e-170, 1e-170, 1e170, 1e170, 1)], [[1e-168], None, None, [-101], None]
    assert regions.boundary_distances(Network(weights, biases), [2]) == pytest.approx(1)


def test_a_range_is_rounded_outward():
    net, box = chain([1, 0.1]), Box(0, 5)
    result = regions.output_range(net, box)
    assert (result.highest[0], result.upper[0]) == (0.5, np.nextafter(0.5, 1))  # 0.1 is a little over a tenth
    assert regions.verify(net, Property(box, f"y0 <= {result.upper[0]}")).status == "holds"
    gap = regions.compare(net, chain([1, 0]), box)
    assert (gap.max_gap, gap.upper) == (0.5, np.nextafter(0.5, 1))


@pytest.mark.parametrize(
    ("size", "share"), [(1e-200, None), (1e-100, 0.5), (1e100, 0.5), (1e200, None), (1e308, None)]
)
def test_a_share_does_not_depend_on_scale(size, share):
    net = Network([[[1, 1]], [[1]]])
    for domain in (Box(-size, size), Polytope(np.vstack([np.eye(2), -np.eye(2)]), [size] * 4)):
        if share is None:
            with pytest.raises(RegionsError, match="beyond the range of floats"):
                regions.preimage(net, domain, "y0 > 0")
        else:
            assert regions.preimage(net, domain, "y0 > 0").share == pytest.approx(share)


def test_a_preimage_keeps_a_tie_that_floats_would_break():
    assert regions.preimage(chain([1, 3]), Box(0, 1), "y0 / 3 >= x0").share == 1
    assert regions.preimage(chain([1, 3]), Box(0, 1), "y0 / 3 < x0").share == 0
