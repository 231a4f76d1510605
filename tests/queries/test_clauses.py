"""Or-clauses are split only as far as bounds need."""

from itertools import product

import numpy as np
import pytest
from networks import random_layers

import regions
from regions import Box, Network, Property


def not_binary(count):
    return " or ".join(f"(x{i} != 0 and x{i} != 1)" for i in range(count))


def test_one_bound_settles_forty_binary_inputs(tmp_path):
    net, path = Network([np.eye(40), np.ones((1, 40))]), tmp_path / "proof"
    claim = Property(None, f"{not_binary(40)} or y0 <= 40.5")
    assert regions.verify(net, claim, time_limit=30, certificate=path).status == "holds"
    assert regions.check_certificate(net, claim, path).cells == 1
    witness = regions.verify(net, Property(None, f"{not_binary(40)} or y0 < 40"), time_limit=30).witness
    assert witness.tolist() == [1] * 40


def test_binary_inputs_against_trying_them_all(tmp_path):
    """A peak inside the cube is added, so that the answer depends on the inputs being binary."""
    (first, second), (bias, _) = random_layers(0, (7, 6, 1))
    weights = [np.vstack([first, np.eye(7), np.eye(7)]), np.append(second, [2] * 7 + [-4] * 7)[None]]
    net = Network(weights, [np.concatenate([bias, np.zeros(7), np.full(7, -0.5)]), None])
    top = float(net(list(product([0, 1], repeat=7))).max())
    assert regions.verify(net, Property(Box(0, 1), f"y0 <= {top + 1e-6}")).status == "violated"
    claim, path = Property(None, f"{not_binary(7)} or y0 <= {top + 1e-6}"), tmp_path / "proof"
    assert regions.verify(net, claim, certificate=path).status == "holds"
    assert regions.check_certificate(net, claim, path).ok
    broken = regions.verify(net, Property(None, f"{not_binary(7)} or y0 <= {top - 1e-6}"))
    assert set(broken.witness) <= {0, 1} and broken.outputs[0] == pytest.approx(top)


def test_many_clauses_on_the_outputs():
    net, claim = Network([np.eye(10), np.eye(10)]), " or ".join(f"0.25 < y{i} < 0.75" for i in range(10))
    assert regions.verify(net, Property(Box([0] * 9 + [0.3], [1] * 9 + [0.7]), claim)).status == "holds"
    assert (abs(regions.verify(net, Property(Box(0, 1), claim)).witness - 0.5) >= 0.25).all()


def test_a_preimage_of_many_clauses():
    net = Network([np.ones((12, 1))], [np.append(np.zeros(6), np.full(6, -1.0))])
    halves = (", ".join(f"y{i}" for i in part) for part in (range(6), range(6, 12)))
    inside = regions.preimage(net, Box(0, 1), "max({}) > 2 * max({}) + 1.75".format(*halves))
    assert inside.share == pytest.approx(0.25)
