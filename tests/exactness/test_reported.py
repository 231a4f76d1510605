"""Every reported map, inequality, inradius and rank has nine digits, however many the floats lose."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from exactness.digits import (
    assert_rows_are_accurate,
    fractions,
    nearly_equal_pair,
    true_inradius,
    true_rows,
)

import regions
from regions import Box, Network, Polytope, construct
from regions._enumerate.prepared import PreparedProblem
from regions._enumerate.rebuild import gate_walls, split_wall_rows
from regions._exact.residues import primes
from regions._exact.vanishing import CLAIM_RISK, agree_modulo_primes, random_primes
from regions._geometry.measures import region_measures
from regions._model import Problem

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

# From the origin to (1, 3, 0)
SEGMENT = Polytope([[3, -1, 0], [-3, 1, 0], [0, 0, 1], [0, 0, -1], [1, 0, 0], [-1, 0, 0]], [0, 0, 0, 0, 1, 0])


@pytest.fixture(params=["kernel", "probes", "passes"])
def method(request, monkeypatch):
    """Each way to find the map of a network with many inputs."""
    if request.param == "probes":
        monkeypatch.setattr("regions._planner._TWO_FLOAT_PRODUCTS", 0)
    if request.param == "passes":
        monkeypatch.setattr("regions._planner._JACOBIAN_INPUTS", 0)


@pytest.fixture
def no_rationals(monkeypatch):
    monkeypatch.delattr("regions._exact.rows.ExactRows.rationals")
    monkeypatch.delattr("regions._exact.region.RationalRegion.largest_ball")
    monkeypatch.delattr("regions._exact.region.RationalRegion.wall_row")


def measure(part, name):
    return region_measures(part, names=(name,))[name]


@pytest.mark.parametrize("inputs", [31, 32])
def test_slopes_that_cancel_to_the_last_bit_of_one_weight(inputs, method):
    random, width = np.random.default_rng(1), 64
    layers = [random.uniform(0, 2 / inputs, (width, inputs))]
    layers += [random.uniform(0, 2 / width, (width, width)) for _ in range(6)]
    last, order = random.uniform(0, 2 / width, (1, width)), random.permutation(width)
    raised = last.copy()
    raised[0, 0] = np.nextafter(last[0, 0], 1)
    one = Network([*layers, last])
    other = Network([layers[0][order], *(W[order][:, order] for W in layers[1:]), raised[:, order]])
    gap = regions.compose(regions.stack(one, other), Network([[[-(2.0**64), 2.0**64]]]))

    expected = 2.0**64 * (raised - last)[0, 0] * np.linalg.multi_dot(layers[::-1])[0]  # nothing cancels here
    np.testing.assert_allclose(regions.region_at(gap, np.ones(inputs)).weight[0], expected, rtol=1e-9)


@pytest.mark.parametrize("nudge", [0, 1e-15, 1e-9, 1e-5])
def test_maps_with_many_inputs(nudge, method):
    net = nearly_equal_pair(32, 5, 3, nudge)
    for x in np.random.default_rng(0).normal(size=(3, 32)):
        assert_rows_are_accurate(net, regions.region_at(net, x), walls=False)


@pytest.mark.parametrize(
    "scales", [(-600, -600, 1000), (600, 600, -1000), (-400, -400, 0), (1000, -600, -600)]
)
def test_maps_whose_passes_leave_the_range_of_floats(scales, method):
    random = np.random.default_rng(0)
    shapes = (3, 32), (3, 3), (1, 3)
    net = Network([np.ldexp(random.uniform(1, 2, shape), e) for shape, e in zip(shapes, scales, strict=True)])
    assert_rows_are_accurate(net, regions.region_at(net, np.ones(32)), walls=False)


def test_a_large_constant_does_not_hide_the_slopes():
    net = regions.compose(nearly_equal_pair(2, 4, 2, 1e-9), Network([np.eye(2)], [[1e6, 1e6]]))
    for region in regions.analyze(net, Box(-1, 1)):
        assert_rows_are_accurate(net, region)


@pytest.mark.parametrize("nudge", [1e-15, 1e-9, 1e-5])
def test_walls_and_radii_under_cancellation(nudge):
    net = nearly_equal_pair(2, 4, 2, nudge, seed=1)
    part = regions.analyze(net, Box(-3, 3))
    assert part.inequalities().units[:, 0].max() == len(net.widths)
    for region in part:
        assert_rows_are_accurate(net, region)
    np.testing.assert_allclose(part.inradii, [*map(true_inradius, part)], rtol=1e-9)


@pytest.mark.parametrize("domain", [Box(-1, 1), Polytope([[-1, 0], [0, -1], [1, 1.1]], [-2, -2, 4.9]), None])
@pytest.mark.parametrize("size", [1e-5, 1e-8, 1e-11])
def test_a_tiny_triangle_needs_no_rationals(domain, size, request):
    corner = np.array([0.3, 0.7]) if isinstance(domain, Box) else np.array([2.1, 2.2])
    normals = np.array([[1, 0.1], [-0.3, 1], [-0.7, -0.9]])
    part = regions.analyze(Network([normals, np.ones((1, 3))], [size - normals @ corner, None]), domain)
    expected = true_inradius(part[-1])
    request.getfixturevalue("no_rationals")
    assert part.inradii[-1] == pytest.approx(expected, rel=1e-9, abs=0)


def test_a_thin_slab_in_many_dimensions_needs_no_rationals(no_rationals):
    normal = np.random.default_rng(0).normal(size=300)
    part = regions.analyze(
        Network([[normal, -normal], [[1, 1]]], [[-0.25, 0.25 + 2.0**-30], None]), Box(-1, 1)
    )
    assert part.inradii.min() == pytest.approx(2.0**-31 / np.linalg.norm(normal), rel=1e-9, abs=0)


@pytest.mark.parametrize("depth", [14, 60])
def test_a_deep_network_needs_no_rationals(depth, request):
    net = construct.random_network(2, [16] * depth, 2, bias_scale=0.1)
    part = regions.analyze(net, Box(-1, 1), max_regions=4200 // depth)
    thinnest = np.argsort(part.volumes)[:3]
    expected = [true_inradius(part[int(index)]) for index in thinnest]
    request.getfixturevalue("no_rationals")
    np.testing.assert_allclose(part.inradii[thinnest], expected, rtol=1e-9)
    assert_rows_are_accurate(net, part[int(thinnest[0])])


@pytest.mark.parametrize("tight", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_two_floats_are_within_their_bound(seed, tight):
    random = np.random.default_rng(seed)
    sizes = [1 + 3 * seed, 11, 9, 10, 1]
    shapes = zip(sizes[1:], sizes, strict=False)
    weights = [np.ldexp(random.normal(size=shape), random.integers(-20, 20, shape)) for shape in shapes]
    stages = Network(weights, [random.normal(size=size) for size in sizes[1:]]).stages
    leaky = [replace(stage, slopes=stage.slopes + 0.1 * (seed % 2)) for stage in stages[:-1]]
    net = Network.from_stages([*leaky, stages[-1]], (sizes[0],))
    part = regions.analyze(net, Box(-1, 1), max_regions=4)
    prepared = PreparedProblem(part.problem)
    rows = split_wall_rows(prepared.sharpened() or prepared, part.columns, tight=tight)
    walls, offsets = gate_walls(part.columns, part.problem.gate_count)
    for index, region in enumerate(part):
        own = slice(offsets[index], offsets[index + 1])
        true = np.vstack(true_rows(net, region.pattern)[:-1])[walls[own]]
        high, low = np.split(fractions(rows[own, :-1]), 2, axis=1)
        assert (abs(high + low - true).sum(axis=1) <= rows[own, -1]).all()
        assert (rows[own, -1] < 1e-20 * abs(true).sum(axis=1)).all()


def test_the_slopes_behind_a_clamp_are_zero_without_rationals(no_rationals):
    inner = construct.random_network(2, [8, 8], 1, bias_scale=0.5)
    middle = float(inner(np.zeros(2))[0])
    clamp = Network([[[1], [1]], [[1, -1]]], [[0.1 - middle, -0.1 - middle], [3]])
    part = regions.analyze(regions.compose(inner, clamp), Box(-2, 2))
    saturated = part.patterns[:, -1] == 1
    assert saturated.any()
    assert not part.weights[saturated].any()
    assert not measure(part, "slope_rank")[saturated].any()


@pytest.mark.parametrize(
    ("domain", "step"),
    [(Box([0, 1, 0], [1, 1, 0]), [1, 0, 0]), (SEGMENT, [1, 3, 0])],
)
@pytest.mark.parametrize("small", [0, 1e-13])
def test_slopes_within_a_flat_domain_are_not_hidden_by_those_out_of_it(domain, step, small):
    first = [[0.1, 0, 1], [0.3, 0, 1e9], [0.1, 0, 0], [0.3, 0, 0], [1, 0, 0]]
    net = Network([first, [[0.7, 0.9, -0.7, -0.9, small]]], [np.ones(5), None])
    part = regions.analyze(net, domain)
    assert measure(part, "slope_norm") == pytest.approx([small / np.linalg.norm(step)], rel=1e-9, abs=0)
    assert measure(part, "slope_rank").tolist() == [small != 0]


def test_a_rank_that_the_largest_primes_hide():
    candidates = primes(Problem.of(Network([np.eye(2)]), None))
    net = Network([[[1, 0], [1, next(candidates) * next(candidates) * 2.0**-120]]])
    assert measure(regions.analyze(net, Box(0, 1)), "slope_rank").tolist() == [2]


def test_a_rank_with_too_few_primes(monkeypatch):
    monkeypatch.setattr("regions._geometry.ranks.prime_limit", lambda problem: 64)
    net = Network([[[1, 1, 0], [1, 1 + 2.0**-50, 0], [2, 2, 0]]])
    assert measure(regions.analyze(net, Box(0, 1)), "slope_rank").tolist() == [2]


def test_random_primes_are_enough_for_the_risk():
    limit, bits = 2**16, 300
    sieve = np.ones(limit, bool)
    for number in range(2, math.isqrt(limit) + 1):
        sieve[number * number :: number] = False
    chosen = random_primes(np.random.default_rng(0), limit, bits, 3)
    assert sieve[chosen].all() and min(chosen) >= limit // 2
    chance = Fraction(bits // 15, int(sieve[limit // 2 :].sum())) + Fraction(3, limit // 2)
    assert chance ** len(chosen) < CLAIM_RISK


def test_networks_that_differ_only_when_a_gate_is_off_do_not_agree():
    def chain(weight):
        return Problem.of(Network([[[1], [1]], [[weight, 2 - weight]], [[1]]]), None)

    assert agree_modulo_primes(chain(1), chain(1))
    assert not agree_modulo_primes(chain(1), chain(1.5))


def test_a_seed_does_not_repeat_the_stream_that_drew_the_weights():
    first = np.random.default_rng(0).normal(size=(4, 50))
    nets = [Network([first * scale, np.ones((1, 4))]) for scale in (1, 2)]
    one, other = (regions.local_complexity(net, np.ones(50), 0.1, 4, seed=0).directions for net in nets)
    assert np.array_equal(one, other)
    assert abs(one[0] @ first[0]) < 0.7 * np.linalg.norm(first[0])
