"""A box or a polytope as the target for the outputs."""

import numpy as np
import pytest

import regions
from regions import Box, Network, Polytope, Property, RegionsError

PAIR = Network([np.eye(2), np.eye(2)])  # relu of each input
SQUARE = Box(-1, 1)
BELOW_1 = np.nextafter(1, 0)


@pytest.mark.parametrize(
    ("target", "status", "share"),
    [
        (Box(0, 1), "holds", 1),
        (Box(0, BELOW_1), "violated", 1),
        (Box(-np.inf, 0.5), "violated", 9 / 16),
        (Box(-np.inf, np.inf), "holds", 1),
        (Box([0.5, -np.inf], np.inf), "violated", 1 / 4),
        (Box([0, 0], [1, 0]), "violated", 1 / 2),
        (Box(2, 3), "violated", 0),
        (Polytope([[1, 1], [-1, 0]], [2, 0]), "holds", 1),
        (Polytope([[1, 1]], [1]), "violated", 7 / 8),
        (Polytope([[0, 0]], [-1]), "violated", 0),
        (Polytope(np.empty((0, 2)), []), "holds", 1),
    ],
    ids=str,
)
def test_verdicts_and_preimages(target, status, share):
    verdict = regions.verify(PAIR, Property(SQUARE, target))
    assert verdict.status == status
    if status == "violated":
        y = np.maximum(verdict.witness, 0)
        if isinstance(target, Box):
            assert ((y < target.lower) | (y > target.upper)).any()
        else:
            assert (target.A @ y > target.b).any()
    found = regions.preimage(PAIR, SQUARE, target)
    assert found.complete and found.share == pytest.approx(share)


def test_a_scalar_box_serves_networks_of_any_size():
    prop = Property(SQUARE, condition=Box(0, 1))
    assert (
        str(prop) == "for every input in the box [-1, 1], it must be that the outputs lie in the box [0, 1]"
    )
    third_is_large = Network([np.eye(2), [[1, 0], [0, 1], [1, 1]]])
    statuses = [regions.verify(net, prop).status for net in (PAIR, third_is_large, PAIR)]
    assert statuses == ["holds", "violated", "holds"]


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (Box([0], [1]), "the target has 1 coordinate but the network has 2 outputs"),
        (Box([0, 0, -np.inf], np.inf), "3 coordinates"),
        (Polytope([[1, 0, 0]], [1]), "3 coordinates"),
        ([0, 1], "a Box or a Polytope, not list"),
    ],
    ids=str,
)
def test_a_target_that_does_not_fit(target, message):
    with pytest.raises(RegionsError, match=message):
        regions.verify(PAIR, Property(SQUARE, target))
    with pytest.raises(RegionsError, match=message):
        regions.preimage(PAIR, SQUARE, condition=target)
