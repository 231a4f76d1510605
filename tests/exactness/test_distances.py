"""Distances to boundaries where floats are not enough, by both ways of finding the nearest wall."""

from itertools import pairwise

import numpy as np
import pytest
from exactness.at_a_point import at_point, exactly

import regions
from regions._model import Problem, forward
from regions._points.gradient_bounds import GradientBounds
from regions._rounding import factor_sizes

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def layers(random, sizes):
    weights = [
        random.normal(size=(outputs, inputs)) * (2 / inputs) ** 0.5 for inputs, outputs in pairwise(sizes)
    ]
    return weights, [0.1 * random.normal(size=size) for size in sizes[1:]]


def deep(random):
    return regions.Network(*layers(random, [3, *[10] * 40, 1])), random.normal(size=3)


def rescaled(random):
    """Each layer's values are so large or so small that their squares are beyond floats."""
    weights, biases = layers(random, [4, 6, 6, 6, 1])
    scales = [1, *2.0 ** random.choice([-600, -500, 0, 400], 3), 1]
    weights = [
        matrix * (after / before) for matrix, (before, after) in zip(weights, pairwise(scales), strict=True)
    ]
    biases = [bias * scale for bias, scale in zip(biases, scales[1:], strict=True)]
    return regions.Network(weights, biases), random.normal(size=4)


def cancelling(random):
    """The second layer reads the differences of nearly equal units."""
    first = random.normal(size=(4, 5))
    nudge = 2.0 ** -random.integers(20, 55)
    second = random.normal(size=(6, 4))
    weights = [
        np.vstack([first, first + nudge * random.normal(size=(4, 5))]),
        np.hstack([second, -second]),
        *layers(random, [6, 5, 1])[0],
    ]
    return regions.Network(weights, [np.full(8, 50.0), None, None, None]), random.normal(size=5)


def nearly_on_a_wall(random):
    """A bias takes off all of one unit's value that a float can hold."""
    weights, biases = layers(random, [5, 8, 8, 8, 1])
    x = random.normal(size=5)
    biases[2][0] = 0
    biases[2][0] = -regions.Network(weights[:3], biases[:3])(x)[0]
    return regions.Network(weights, biases), x


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("make", [deep, rescaled, cancelling, nearly_on_a_wall])
def test_nine_digits(make, seed, monkeypatch):
    net, x = make(np.random.default_rng(seed))
    expected = at_point(net, x, np.zeros(len(x)))
    for by_probes in (False, True):
        monkeypatch.setattr("regions._planner.screens_by_probes", lambda problem, answer=by_probes: answer)
        for norm in (1, 2, "inf"):
            found = regions.boundary_distances(net, x, norm)
            assert found == pytest.approx(expected.distance(norm), rel=1e-9, abs=0)


@pytest.mark.parametrize("inputs", [50, 9000])
def test_a_gradient_that_is_lost_to_cancellation(inputs):
    """The second layer's input is 2^-60 x0 + 2^-70, which switches at -2^-10. The first layer switches at -8."""
    first = np.zeros((3, inputs))
    first[:, 0] = 1, 2.0**-60, 1
    net = regions.Network(
        [first, [[1, 1, -1]], [[1]]], [[8, 8 * 2.0**-60, 8], [2.0**-70 - 8 * 2.0**-60], None]
    )
    assert regions.boundary_distances(net, np.zeros(inputs)) == pytest.approx(2.0**-10, rel=1e-9)


@pytest.mark.parametrize("inputs", [50, 9000])
def test_a_gradient_that_is_only_rounding(inputs):
    """The second layer's input is 0.1 (w + 2 w - 3 w) x plus a constant, so only the first layer switches."""
    w = np.round(np.random.default_rng(5).normal(size=inputs) * 64) / 64
    net = regions.Network([[w, 2 * w, 3 * w], [[0.1, 0.1, -0.1]], [[1]]], [[50, 40, 90], [2.0**-60], None])
    assert regions.boundary_distances(net, np.zeros(inputs)) == pytest.approx(
        20 / np.linalg.norm(w), rel=1e-9
    )


def test_weights_that_are_orthogonal_to_the_first_draws_of_seed_0():
    weights = np.linalg.qr(np.random.default_rng(0).normal(size=(128, 10_000)).T)[0].T
    biases = np.random.default_rng(1).uniform(0.5, 1, 128)
    biases[100] = 0.001
    net = regions.Network([weights, np.ones((1, 128))], [biases, None])
    assert regions.boundary_distances(net, np.zeros(10_000)) == pytest.approx(0.001, rel=1e-9)


@pytest.mark.parametrize("make", [deep, cancelling])
def test_bounds_on_gradients_hold_at_any_depth(make):
    net, x = make(np.random.default_rng(1))
    held = [step.states if step.states is None else step.states[0] for step in forward(net.stages, x[None])]
    sizes = [stage.mapped(factor_sizes) for stage in net.stages]
    probing = GradientBounds(Problem.of(net, None), sizes, held, 2.0, np.random.default_rng(0))
    bounds = probing.from_probes(20, risk=2.0**-64)
    rows = exactly(np.eye(len(x)))
    for stage, states, bound in zip(net.stages[:-1], held, bounds, strict=False):
        rows = exactly(stage.sources[0][1].weights) @ rows
        lengths = np.linalg.norm(rows.astype(float), axis=1)
        assert (lengths <= bound.lengths).all()
        if make is deep:  # where the products of the weights' magnitudes are 10^12 times as large
            assert bound.lengths.sum() < 100 * lengths.sum()
        rows = rows * states[:, None].astype(object)
