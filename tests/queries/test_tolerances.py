"""Tolerances, and comparing networks that choose their lowest score."""

import numpy as np
import pytest
from networks import random_layers

import regions
from regions import Box, Network

NET, BOX = Network(*random_layers(3, (2, 12, 12, 2))), Box(-2, 2)


@pytest.fixture(scope="module")
def part():
    return regions.analyze(NET, BOX)


@pytest.mark.parametrize("tolerance", [1e-3, 0.5])
def test_the_truth_lies_in_a_gap_no_wider_than_asked(part, tolerance):
    def check(low, truth, high):
        assert np.all((low - 1e-9 <= truth) & (truth <= high + 1e-9) & (np.subtract(high, low) <= tolerance))

    values = NET(np.vstack([region.vertices for region in part]))
    span = regions.output_range(NET, BOX, tolerance=tolerance, method="bounds")
    check(span.highest, values.max(axis=0), span.upper)
    check(span.lower, values.min(axis=0), span.lowest)
    gap = regions.compare(NET, Network([np.zeros((2, 2))]), BOX, tolerance=tolerance)
    check(gap.max_gap, abs(values).max(), gap.upper)
    steepest = regions.lipschitz(NET, BOX, tolerance=tolerance)
    check(steepest.value, np.linalg.norm(part.weights, 2, axis=(1, 2)).max(), steepest.upper)
    near = regions.robustness(Network([np.eye(2), np.eye(2)]), [3, 1], 2, tolerance=tolerance)
    check(near.lower, 2**0.5, near.upper)
    assert span.complete and gap.complete and steepest.complete and near.complete
    assert (span.upper - span.highest > tolerance / 2).all()  # it did not go on to the exact answer


@pytest.mark.parametrize("tolerance", [-1, float("nan"), float("inf"), "1e-3"])
def test_a_bad_tolerance(tolerance):
    with pytest.raises(regions.InputError, match="tolerance"):
        regions.output_range(NET, BOX, tolerance=tolerance)


def test_the_lowest_score_as_the_label():
    """Both have output 0 lowest everywhere, and differ in which of the others is highest."""
    first, second = (Network([[[0], [1], [2]]], [[0, 1, shift]]) for shift in (0.5, 0.25))
    assert regions.compare(first, second, Box(0, 1), best="min").same_labels
    assert 0.5 < regions.compare(first, second, Box(0, 1)).disagreement[0] <= 0.75
    assert -0.25 <= regions.compare(first, second, Box(-0.4, 1), best="min").disagreement[0] < -0.125
    with pytest.raises(regions.InputError, match="best"):
        regions.compare(first, second, best="lowest")


@pytest.mark.parametrize("depth", [2, 6])
def test_one_changed_unit_cancels_elsewhere(depth):
    """Forty inputs are too many for the traversal, and for bounds on two separate networks."""
    weights, biases = random_layers(0, (40, *[30] * depth, 1))
    changed = [*biases[:-2], biases[-2] + 0.25 * (np.arange(30) == 0), biases[-1]]
    gap = regions.compare(Network(weights, biases), Network(weights, changed), Box(-1, 1), time_limit=1)
    assert gap.max_gap <= abs(weights[-1][0, 0]) / 4 + 1e-12
    assert regions.compare(Network(weights, biases), Network(weights, biases), Box(-1, 1)).upper == 0
