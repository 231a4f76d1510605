"""Single inputs of large networks, which are measured by passes. Most tests make a small network count as large."""

import os
import signal
from fractions import Fraction

import numpy as np
import pytest

import regions
from regions._exact import fixed

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional

SHAPE = (2, 6, 6)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:the distance is 0")


def count_as_large(monkeypatch):
    monkeypatch.setattr("regions._planner._JACOBIAN_INPUTS", 0)


class Residual(nn.Module):
    """With a max-pool, batch norm, a leak and skip connections. It keeps each gate's margin."""

    def __init__(self, seed, blocks, outputs=3, biased=True):
        super().__init__()
        torch.manual_seed(seed)
        self.first, self.norm = nn.Conv2d(2, 4, 3, padding=1, bias=biased), nn.BatchNorm2d(4)
        self.blocks = nn.ModuleList(nn.Conv2d(4, 4, 3, padding=1, bias=biased) for _ in range(blocks))
        self.last = nn.Linear(36, outputs)
        self.norm.running_var.uniform_(0.5, 2)
        self.double().eval().requires_grad_(False)

    def forward(self, x):
        self.margins = [z := self.norm(self.first(x))]
        candidates = z.relu().unfold(2, 2, 2).unfold(3, 2, 2).flatten(4)
        x = F.max_pool2d(z.relu(), 2)
        self.margins.append(candidates - x[..., None])
        for block in self.blocks:
            self.margins.append(z := x + block(x))
            x = F.leaky_relu(z, 0.25) / 2
        return self.last(x.flatten(1))

    def all_margins(self, x):
        self(x.reshape(1, *SHAPE))
        return torch.cat([margins.ravel() for margins in self.margins])


def loaded(seed, blocks, **options):
    module = Residual(seed, blocks, **options)
    return module, regions.load(module, input_shape=SHAPE), np.random.default_rng(seed).normal(size=72)


@pytest.mark.parametrize(("seed", "blocks", "outputs"), [(0, 1, 3), (1, 60, 3), (2, 3, 100)])
def test_pattern_and_map_match_torch(seed, blocks, outputs, monkeypatch):
    count_as_large(monkeypatch)
    monkeypatch.setattr("regions._points.jacobians._NUMBERS_PER_PASS", 300)
    module, net, x = loaded(seed, blocks, outputs=outputs)
    region, point = regions.region_at(net, x), torch.tensor(x)
    on = (module.all_margins(point) > 0).numpy()
    on[144:288] = np.eye(4)[module.margins[1].argmax(-1).ravel()].ravel()
    assert np.array_equal(region.pattern, on)
    assert np.array_equal(region.point, x)
    jacobian = torch.autograd.functional.jacobian(lambda x: module(x.reshape(1, *SHAPE))[0], point).numpy()
    np.testing.assert_allclose(region.weight, jacobian, atol=1e-11 * abs(jacobian).max())
    np.testing.assert_allclose(
        region.bias, module(point.reshape(1, *SHAPE))[0].numpy() - jacobian @ x, atol=1e-12
    )


@pytest.mark.parametrize("options", [{"stride": 2, "padding": 1}, {"groups": 2, "dilation": 2}])
def test_the_map_of_convolutions_that_nearly_cancel(options, monkeypatch):
    count_as_large(monkeypatch)
    torch.manual_seed(0)
    layers = nn.Conv2d(2, 4, 3, padding=1), nn.ReLU(), nn.Conv2d(4, 6, (3, 2), **options), nn.MaxPool2d(2)
    module, x = nn.Sequential(*layers, nn.Flatten()).double(), torch.randn(1, *SHAPE).double()
    net = regions.load(module, input_shape=SHAPE)
    same = np.eye(net.output_dim)
    gap = regions.Network([np.hstack([(1 + 2.0**-50) * same, -same])])
    region = regions.region_at(regions.compose(regions.stack(net, net), gap), x.ravel().numpy())
    jacobian = torch.autograd.functional.jacobian(module, x).reshape(net.output_dim, -1).numpy()
    np.testing.assert_allclose(region.weight * 2.0**50, jacobian, rtol=0, atol=1e-12)


@pytest.mark.parametrize(("norm", "dual"), [(1, np.inf), (2, 2), ("inf", 1)])
@pytest.mark.parametrize("seed", range(5))
def test_distances_match_the_gradients_of_all_units(seed, norm, dual, monkeypatch):
    count_as_large(monkeypatch)
    module, net, x = loaded(seed, 4)
    margins = module.all_margins(torch.tensor(x)).numpy()
    lengths = np.linalg.norm(torch.func.jacfwd(module.all_margins)(torch.tensor(x)), dual, axis=1)
    expected = (abs(margins[lengths > 0]) / lengths[lengths > 0]).min()
    assert regions.boundary_distances(net, x, norm) == pytest.approx(expected, rel=1e-8)


def test_many_units_that_are_about_as_near(monkeypatch):
    count_as_large(monkeypatch)
    random = np.random.default_rng(0)
    first, distances = random.normal(size=(400, 30)), random.uniform(1, 1.01, 400)
    net = regions.Network([first, np.ones((1, 400))], [distances * np.linalg.norm(first, axis=1), None])
    assert regions.boundary_distances(net, np.zeros(30)) == pytest.approx(distances.min(), rel=1e-12)


@pytest.mark.parametrize(
    "domain", [None, regions.Box(0, 0.3), regions.Polytope(np.arange(72)[None] - 9, [0])]
)
@pytest.mark.parametrize("level", [0.0, 0.3])
@pytest.mark.parametrize("biased", [True, False])
def test_ties_are_broken_as_in_a_small_network(domain, level, biased, monkeypatch):
    net, x = loaded(3, 2, biased=biased)[1], np.full(72, 0 if isinstance(domain, regions.Polytope) else level)
    expected = regions.region_at(net, x, domain).pattern
    count_as_large(monkeypatch)
    region = regions.region_at(net, x, domain)
    assert np.array_equal(region.pattern, expected)
    assert regions.boundary_distances(net, x) == 0
    monkeypatch.undo()
    assert regions.boundary_distances(net, region.point) > 0
    assert np.array_equal(regions.region_at(net, region.point, domain).pattern, expected)


def test_candidates_that_are_one_function_make_no_boundary(monkeypatch):
    count_as_large(monkeypatch)
    torch.manual_seed(0)
    module = nn.Sequential(nn.Conv1d(1, 1, 2), nn.Upsample(scale_factor=2), nn.MaxPool1d(2)).double()
    net, x = regions.load(module, input_shape=(1, 4)), [0.1, 0.2, 0.7, 0.4]
    assert regions.region_at(net, x).pattern.tolist() == [1, 0] * 3
    assert regions.boundary_distances(net, x) == np.inf


@pytest.mark.parametrize("seed", range(8))
def test_a_sign_that_floats_lose(seed, monkeypatch):
    """The second layer's bias cancels its sum to the last float, and the third looks at what is left."""
    count_as_large(monkeypatch)
    first, second, x = np.random.default_rng(seed).uniform(0.1, 1, (3, 5))
    rest, biases = (
        sum(Fraction(a) * Fraction(b) * Fraction(c) for a, b, c in zip(first, second, x, strict=True)),
        [],
    )
    signs = []
    for _ in range(2):
        biases.append([-float(rest)])
        rest -= Fraction(float(rest))
        signs.append(rest > 0)
        rest = max(rest, 0)
    net = regions.Network([np.diag(first), second[None], [[1]], [[1]]], [None, *biases, None])
    assert regions.region_at(net, x).pattern[5:].tolist() == signs


def test_a_sign_that_is_not_proved_is_named(monkeypatch):
    count_as_large(monkeypatch)
    monkeypatch.setattr("regions._points.signs._MOST_EXACT", 0)
    # Beside the second layer's first unit, the other is too small for fixed point to hold.
    net = regions.Network([[[1]], [[1], [1e-300]], [[1, 1]]])
    with pytest.warns(RuntimeWarning, match="not proved for .* layer 2 unit 1"):
        regions.region_at(net, [0.3])


@pytest.mark.parametrize("small", [2.0**-60, 1e-30])
def test_terms_that_cancel(small, monkeypatch):
    count_as_large(monkeypatch)
    net = regions.Network([[[1.0], [1e-30], [1.0]], [[1, 1, -1]]], [[1, small, 1], None])
    region = regions.region_at(net, [1.0])
    assert region.bias.tolist() == [small]
    assert region.weight.tolist() == [[1e-30]]


def test_an_image_of_real_size():
    """Its 49,152 inputs would make a matrix of 19 GB."""
    torch.manual_seed(0)
    module = nn.Sequential(nn.Conv2d(3, 2, 3, 2), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()).double()
    net, x = regions.load(module, input_shape=(3, 128, 128)), torch.randn(1, 3, 128, 128).double()
    region = regions.region_at(net, x)
    assert "worked out when" in repr(region)
    np.testing.assert_allclose(
        region.weight @ x.ravel().numpy() + region.bias, module(x).detach()[0], atol=1e-12
    )
    expected = (module[0](x).abs() / module[0].weight.flatten(1).norm(dim=1)[:, None, None]).min().item()
    assert regions.boundary_distances(net, x) == pytest.approx([expected], rel=1e-8)
    with pytest.raises(regions.RegionsError, match="limit"):
        regions.region_at(regions.load(nn.ReLU(), input_shape=(3, 128, 128)), x).weight  # noqa: B018


@pytest.mark.skipif(os.name == "nt", reason="sends a signal")
@pytest.mark.parametrize("function", [regions.region_at, regions.boundary_distances])
def test_ctrl_c_stops_a_pass(function, monkeypatch):
    count_as_large(monkeypatch)
    (_, net, x), summed, calls = loaded(0, 10), fixed.sum_into_limbs, []

    def interrupted(*arguments):
        calls.append(signal.raise_signal(signal.SIGINT))
        summed(*arguments)

    monkeypatch.setattr(fixed, "sum_into_limbs", interrupted)
    with pytest.raises(KeyboardInterrupt):
        function(net, x)
    assert not calls
