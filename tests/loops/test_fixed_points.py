"""Loops whose equilibria are known in closed form, and small degenerate ones against every pattern's program."""

import numpy as np
import pytest
from loops.by_patterns import fixed_sets
from networks import random_layers

import regions
from regions import Box, Network, Polytope, Slice, closed_loop, fixed_points

INTEGRATOR = np.array([[1, 1], [0, 1]]), np.array([[0.5], [1]])


def clamped(gains):
    return Network([[gains, gains], [[1, -1]]], [[1, -1], [-1]])


def kinked(left, right):
    """The matrices for x0 < 0 and for x0 > 0, which differ only in their first column."""
    left, right = np.atleast_2d(left, right)
    return closed_loop(Network([np.eye(1, len(left)), [[1]]]), left, (right - left)[:, :1])


def box_around(each):
    vertices, rays = (
        np.vstack([getattr(piece, name) for piece in each.pieces]) for name in ("vertices", "rays")
    )
    lower = np.where((rays < 0).any(axis=0), -np.inf, vertices.min(axis=0))
    return np.append(lower, np.where((rays > 0).any(axis=0), np.inf, vertices.max(axis=0)))


def test_saturation_gives_an_unstable_plant_two_more_equilibria():
    """x -> 2 x + clamp(-1.5 x) rests at 0, and where the clamp's 1 cancels x."""
    found = fixed_points(loop := closed_loop(clamped([-1.5]), 2, 1))
    assert [(*each.point, *each.eigenvalues, each.stable) for each in found] == [
        (-1, 2, False),
        (0, 0.5, True),
        (1, 2, False),
    ]
    assert found.complete and all(each.isolated for each in found)
    assert [each.point[0] for each in fixed_points(loop, Box(0, 1))] == [0, 1]
    assert not fixed_points(loop, Box(np.nextafter(0, 1), np.nextafter(1, 0)))


def test_a_linear_law_has_the_poles_that_were_placed():
    """Both at 1/2, where floats would lose half their digits."""
    (rest,) = fixed_points(closed_loop(clamped([-0.25, -0.875]), *INTEGRATOR))
    assert (rest.point.tolist(), rest.eigenvalues.tolist(), rest.stable) == ([0, 0], [0.5, 0.5], True)


@pytest.mark.parametrize(("shear", "stable"), [(-1e-200, True), (0, False), (1e-200, False)])
def test_poles_on_and_next_to_the_unit_circle(shear, stable):
    """They are complex, and their product is 1 + shear / 2."""
    (origin,) = fixed_points(Network([[[0.5, 1], [-1, shear]]]))
    assert origin.stable is stable


def test_a_tent_map_has_every_periodic_point():
    tent = Network([[[1], [1]], [[2, -4]]], [[0, -0.5], None])
    found = fixed_points(closed_loop(tent, 0, 1, steps=4), Box(0, 1))
    wanted = sorted([k / 15 for k in range(0, 15, 2)] + [k / 17 for k in range(2, 17, 2)])
    assert [each.point[0] for each in found] == wanted and not any(each.stable for each in found)


def test_a_dead_zone_is_one_set():
    """A gate that is read by nothing cuts it in two."""
    dead = Network([[[1, 2], [-1, -2], [1, 0]], [[-0.3, 0.3, 0]]], [[-1, -1, 0], None])
    (band,) = fixed_points(closed_loop(dead, *INTEGRATOR))
    assert (band.isolated, band.stable, len(band.pieces)) == (False, False, 2)
    assert box_around(band).tolist() == [-1, 0, 1, 0]
    (end,) = fixed_points(closed_loop(dead, *INTEGRATOR), Box([1, -1], [2, 1]))
    assert end.point.tolist() == [1, 0] and not end.isolated


def test_a_miss_by_one_float_is_no_fixed_point():
    """x + |x| + c only touches the diagonal."""
    counts = [
        len(fixed_points(closed_loop(Network([[[1], [-1]], [[1, 1]]]), 1, 1, c)))
        for c in (-1e-300, 0, 1e-300)
    ]
    assert counts == [2, 1, 0]


def test_on_a_slice_points_are_in_its_coordinates():
    loop = closed_loop(clamped([-0.25, -0.875]), *INTEGRATOR)
    (rest,) = fixed_points(loop, Slice([2, 2], [[1, 1]]))
    assert rest.point.tolist() == [-2] and rest.eigenvalues.tolist() == [0.5, 0.5]
    assert not fixed_points(loop, Slice([2, 3], [[1, 1]]))


@pytest.mark.parametrize(
    ("left", "right", "stable"),
    [
        (0.5, -0.75, True),
        (0.5, -3, True),  # the steep side throws states onto the gentle one, where they stay
        (-0.25, -3, True),
        (-0.5, -2, False),  # every state has period 2
        (0.5, 1.5, False),
        ([[0, 1], [0, 0]], [[0.5, 1], [-2, 0]], True),
        ([[0.5, 0], [0, 2]], [[0.25, 0], [1, 2]], False),
    ],
)
def test_stability_on_a_boundary(left, right, stable):
    (origin,) = fixed_points(kinked(left, right))
    assert origin.isolated and len(origin.jacobians) == 2 and origin.stable is stable


def test_two_stable_maps_can_make_an_unstable_loop():
    loop = kinked([[-0.5, 1], [-0.9, 0]], [[-1.8, 1], [-0.9, 0]])
    (origin,), states = fixed_points(loop), np.random.default_rng(0).normal(size=(50, 2))
    for _ in range(100):
        states = loop(states)
    assert abs(origin.eigenvalues).max() < 1 and abs(states).max() > 1000 and origin.stable is False


def test_stability_without_a_proof_is_unknown():
    """This map keeps areas, and its orbits circle for ever."""
    (origin,) = fixed_points(kinked([[0.3, 1], [-1, 0]], [[0.4, 1], [-1, 0]]))
    assert origin.stable is None


@pytest.mark.parametrize("seed", range(8))
def test_a_verdict_where_many_regions_meet_agrees_with_simulation(seed):
    loop = closed_loop(Network(random_layers(seed, (2, 4, 2))[0]), np.zeros((2, 2)), 2 * np.eye(2))
    (origin,), states = fixed_points(loop), np.random.default_rng(0).normal(size=(100, 2))
    for _ in range(200):
        states = loop(states)
    assert origin.stable == (abs(states).max() < 1)


@pytest.mark.parametrize("seed", range(16))
def test_whole_weights_against_every_pattern(seed):
    random = np.random.default_rng(seed)
    weights = [
        random.integers(-1, 2, shape).astype(float) for shape in ((2, 2), (1, 2), (1, 1))[: 2 + seed % 2]
    ]
    biases = [random.integers(-1, 2, len(weight)).astype(float) for weight in weights]
    A, B = np.eye(2) + random.integers(-1, 2, (2, 2)) * (seed % 3) / 2, random.integers(-1, 2, (2, 1))
    side = np.inf if seed % 4 < 2 else 2
    domain = Polytope(np.vstack([np.eye(2), -np.eye(2)]), [side] * 4) if seed % 4 == 3 else Box(-side, side)
    wanted = fixed_sets([*weights[:-1], B @ weights[-1]], [*biases[:-1], B @ biases[-1]], A, (-side, side))
    found = map(box_around, fixed_points(closed_loop(Network(weights, biases), A, B), domain))
    assert sorted(box.round(6).tolist() for box in found) == sorted(box.round(6).tolist() for box in wanted)


@pytest.mark.parametrize("seed", range(6))
def test_rounded_weights_against_every_patterns_linear_system(seed):
    """The plant can rest only on a subspace, whose coordinates have no float form."""
    random, states, controls = np.random.default_rng(seed), 3 + seed % 4, 1 + seed % 2
    (first, last), (bias, constant) = layers = random_layers(seed, (states, 7, controls))
    A, B, wanted = random.normal(size=(states, states)) / 2, 8 * random.normal(size=(states, controls)), []
    side = np.inf if seed % 3 else 4
    for on in np.ndindex((2,) * 7):
        point = np.linalg.solve(
            np.eye(states) - A - B @ (last * on) @ first, B @ (last * on @ bias + constant)
        )
        wanted += [point.tolist()] * bool(
            np.array_equal(first @ point + bias > 0, on) and abs(point).max() < side
        )
    found = fixed_points(closed_loop(Network(*layers), A, B), Box(-side, side))
    assert np.ravel([each.point for each in found]) == pytest.approx(np.ravel(sorted(wanted)))


def test_each_state_with_its_own_saturation_multiplies_the_equilibria():
    layers = [np.kron(np.eye(3), [[-1.5], [-1.5]]), np.kron(np.eye(3), [[1, -1]])], [[1, -1] * 3, [-1] * 3]
    found = fixed_points(closed_loop(Network(*layers), 2 * np.eye(3), np.eye(3)))
    assert [each.point.tolist() for each in found] == [
        [x - 1 for x in place] for place in np.ndindex(3, 3, 3)
    ]
    assert [each.point.tolist() for each in found if each.stable] == [[0, 0, 0]]


def test_a_stopped_search_says_so():
    endless = Network(*random_layers(0, (12, 60, 60, 12), bias=0.1))
    for found in (fixed_points(endless, time_limit=0.1), regions.image(endless, time_limit=0.1)):
        assert not found.complete and "incomplete" in repr(found)
