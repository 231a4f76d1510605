"""Sorting, choices, norms and heads in torch, and the comparison with a module's own forward pass."""

import itertools
import math

import numpy as np
import pytest

import regions
from regions._io.readers.batches import real_outputs

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional


class Function(nn.Module):
    def __init__(self, run, dtype=torch.float64):
        super().__init__()
        torch.manual_seed(0)
        self.run, self.a = run, nn.Linear(3, 4, dtype=dtype)

    def forward(self, x):
        return self.run(self.a(x))


def written(h, key, value):
    y = h.clone()
    y[key] = value
    return y


def partly_squashed(h):
    h[:, :2].sigmoid_()
    return torch.cat([h[:, 2:].relu(), h[:, :2].mul_(3)], 1)


def leaky_by_mask(h):
    mask = (h > 0).double()
    return h * (mask + 0.1 * (1 - mask))


FUNCTIONS = {
    "median": lambda h: h.median(1).values + h.kthvalue(3, 1).values,
    "top": lambda h: h.topk(1).values + h.topk(3, largest=False).values,
    "where shifted": lambda h: torch.where(h > 0.1, h - 0.1, 0),
    "where scaled": lambda h: torch.where(3 * h[:, :2] < 0, h[:, :2] / 7, -h[:, :2]),
    "where fixed": lambda h: torch.where(torch.tensor([True, False, False, True]), h, 2),
    "two masks": lambda h: h * (h >= 0) + 0.2 * h * ~(h >= 0),
    "mask of slopes": leaky_by_mask,
    "mask broadcast": lambda h: (h[:, 0] > 0).unsqueeze(1) * (h[:, :1] * torch.tensor([1, -2.5])),
    "shrink": F.softshrink,
    "norms": lambda h: h.norm(1) + h.norm(math.inf, 1) + torch.linalg.norm(h, -math.inf, 1).sum(),
    "write a number": lambda h: written(h, (slice(None), [0, 2]), 0.5),
    "write entries": lambda h: written(h, (slice(None), [3, 0]), h[:, 1:3].relu()),
    "write by mask": lambda h: written(h, h > 0.3, 0.3),
    "scatter": lambda h: h.scatter(1, torch.tensor([[2, 0]]), -h),
    "quantised": lambda h: h * torch.quantize_per_tensor(torch.arange(4.0), 0.3, 2, torch.qint8).dequantize(),
    "constant tanh": lambda h: h * torch.arange(4.0).tanh().softmax(0),
    "partly squashed": partly_squashed,
    "several outputs": lambda h: (h, h.softmax(1).flip(1), 1 - h.sigmoid()),
}


@pytest.mark.filterwarnings("ignore:.*quantize")
@pytest.mark.parametrize("name", FUNCTIONS)
def test_function(name):
    module = Function(FUNCTIONS[name])
    net = regions.load(module)
    for x in 2 * torch.randn(20, 1, 3).double():
        result = module(x)
        expected = torch.cat([y.ravel() for y in (result if isinstance(result, tuple) else [result])])
        np.testing.assert_allclose(real_outputs(net, x.numpy()[0]), expected.detach(), atol=1e-12)


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        (lambda h: torch.where(h > 1e-9, h, 0), "not continuous"),
        (lambda h: torch.where(h > 0, h + 1e-300, 0), "not continuous"),
        (lambda h: torch.where(h > 0, h.flip(1), 0), "not continuous"),
        (lambda h: torch.where(h.relu() > 0, h, 0.1 * h + 1), "not continuous"),
        (lambda h: torch.where(h > 0.1, h, torch.tensor(0.1, dtype=torch.float32)), "not continuous"),
        (lambda h: h.masked_fill(h < 0, 1), "not continuous"),
        (lambda h: h + (h > 0), "not continuous"),
        (lambda h: h * ((h > 0) * 0.5).long(), "not continuous"),
        (lambda h: h[h > 0], "not a supported"),
        (lambda h: h.sort().indices.double(), "not continuous"),
        (lambda h: h.topk(2, sorted=False).values, "order"),
        (lambda h: h.norm(), "2-norm"),
        (lambda h: h.scatter(1, torch.tensor([[0]]), 2.0), "writes a tensor"),
        (lambda h: F.rrelu(h, training=True), "random"),
    ],
)
def test_refusal(run, cause):
    with pytest.raises(regions.RegionsError, match=cause):
        regions.load(Function(run))


class Sort(nn.Module):
    def forward(self, x):
        return x.sort().values


@pytest.mark.parametrize("size", range(1, 12))
def test_sorting_every_row_of_zeros_and_ones(size):
    rows = np.array(list(itertools.product([0, 1], repeat=size)))
    assert (regions.load(Sort(), input_shape=size)(rows) == np.sort(rows)).all()


def test_a_sort_has_a_region_for_each_order():
    assert regions.count(regions.load(Sort(), input_shape=4), regions.Box(-1, 1), workers=1) == 24


@pytest.mark.parametrize("ends", [{}, {"inner_input": "a"}])
def test_a_module_that_changes_between_calls_is_refused(ends):
    calls = itertools.count()
    with pytest.raises(regions.RegionsError, match="own forward pass"):
        regions.load(Function(lambda h: h + 0.01 * next(calls), torch.float32), **ends)


def test_a_value_that_escapes_through_a_shape_is_caught():
    with pytest.raises(regions.RegionsError, match="own forward pass"):
        regions.load(Function(lambda h: h * len(h[h > 0])))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
@pytest.mark.parametrize("scale", [1e-25, 1e-4, 1, 300])
def test_rounding_in_the_module_is_no_mismatch(dtype, scale):
    torch.manual_seed(0)
    layers = [layer for _ in range(6) for layer in (nn.Linear(20, 20), nn.ReLU())]
    module = nn.Sequential(*layers, nn.Linear(20, 3), nn.Softmax(1))
    for parameter in module.parameters():
        parameter.data *= scale
    assert regions.load(module.to(dtype)).head == "softmax"
    assert regions.load(module[:-1]).widths == (20,) * 6
