"""The numbering of equal units, against the units' values in fractions."""

from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from large.tied import flat_images, nn, tied_network, torch

import regions
from regions._base import ragged_owners
from regions._exact.equal_units import EqualUnits

exactly = np.vectorize(Fraction, otypes=[object])


def exact_pass(stages, x):
    """Each stage's inputs, and the states of its gates."""
    values = [exactly(x)]
    for stage in stages:
        z = exactly(stage.bias)
        for source, linear in stage.sources:
            offsets, columns, weights = linear.rows()
            np.add.at(
                z, ragged_owners(offsets), exactly(weights) * values[source][columns] if len(weights) else 0
            )
        states = stage.states(z[None])[0].astype(bool) if stage.gated else None
        values.append(z if states is None else z * exactly(stage.gains(states)))
        yield z, states


def assert_proves_only_truths(numbers, values):
    assert not values[numbers == 0].any()
    value_of = {}
    for number, value in zip(numbers.tolist(), values, strict=True):
        assert value_of.setdefault(abs(number), value * np.sign(number)) == value * np.sign(number)


@pytest.mark.parametrize("knows_states", [False, True])
@pytest.mark.parametrize("seed", range(20))
def test_units_with_one_number_are_equal(seed, knows_states):
    net, (x,) = tied_network(seed), flat_images(seed, 1)
    equal, spared = EqualUnits(net.stages, net.input_dim, x[:, None]), 0
    for z, states in exact_pass(net.stages, x):
        numbers = equal.enter()
        assert_proves_only_truths(numbers, z)
        spared += len(numbers) - len(np.unique(numbers))
        if states is not None:
            equal.leave(*((states, ~states) if knows_states else ()))
    assert spared > 20


@pytest.mark.parametrize("seed", range(20))
def test_dense_units_with_one_number_are_equal(seed):
    """Few distinct weights, in layers on both sides of the width from which rows are compared whole."""
    rng = np.random.default_rng(seed)
    sizes = [3, *rng.choice([4, 12, 80], 3), 6]
    share = rng.choice([0.1, 0.9])
    weights = []
    for inputs, outputs in pairwise(sizes):
        rows = rng.choice([-1, 1, 0.1], (5, inputs)) * (rng.random((5, inputs)) < share)
        weights.append(rows[rng.integers(5, size=outputs)] * rng.choice([-1, 1], (outputs, 1)))
    net = regions.Network(weights, [rng.choice([-0.3, 0, 0.3], size) for size in sizes[1:]])
    x = rng.choice([-0.7, 0, 0.7], 3)
    equal = EqualUnits(net.stages, 3, x[:, None])
    for z, states in exact_pass(net.stages, x):
        assert_proves_only_truths(equal.enter(), z)
        if states is not None:
            equal.leave(states, ~states)


def test_saturated_clamps_are_equal_whatever_they_read():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Conv2d(1, 1, 3), nn.Hardtanh(), nn.MaxPool2d(2), nn.Flatten())
    model[0].weight.data.abs_()
    net = regions.load(model.eval(), input_shape=(1, 8, 8))
    x = np.random.default_rng(0).uniform(5, 6, 64)
    equal = EqualUnits(net.stages, 64)
    for stage, (z, states) in zip(net.stages, exact_pass(net.stages, x), strict=True):
        numbers = equal.enter()
        if stage.pools is not None:
            assert set(z) == {1} and len(set(numbers)) == 1
            return
        if states is not None:
            equal.leave(states, ~states)
    raise AssertionError("there was no pool")
