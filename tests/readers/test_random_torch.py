"""Seeded random torch architectures, in every format that is read, against torch's own forward pass."""

from itertools import pairwise

import numpy as np
import pytest

import regions
from regions._io.readers.batches import real_outputs

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional
pytestmark = pytest.mark.filterwarnings("ignore")


class Apply(nn.Module):
    """One of ``FUNCTIONS``, by name so that it can be pickled."""

    def __init__(self, name):
        super().__init__()
        self.name = name

    def forward(self, x):
        return FUNCTIONS[self.name](x)

    def extra_repr(self):
        return self.name


class Skip(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


def overwrite(x):
    y = x.clone()
    y[:, :1] = -x[:, -1:]
    return y


def mask_in_place(x):
    y = x.clone()
    y[y < 0] = 0
    return y


HIDDEN = {
    "abs": torch.abs,
    "clamp": lambda x: x.clamp(-0.3, 0.7),
    "both signs": lambda x: torch.cat([x.relu(), (-x).relu()], 1),
    "maxout": lambda x: torch.maximum(x, x.flip(1)),
    "centre": lambda x: (x - x.mean(1, keepdim=True)) / 0.7,
    "roll": lambda x: x.roll(1, -1),
    "overwrite": overwrite,
    "sort": lambda x: x.sort(1).values,
    "sort down": lambda x: x.sort(-1, descending=True).values,
    "pairs": lambda x: torch.stack([x, x.flip(-1) / 3], -1).sort(-1).values.flatten(-2),
    "top": lambda x: torch.cat([x, -x], 1).topk(2, 1).values,
    "where": lambda x: torch.where(x > 0, x, 0.1 * x),
    "where low": lambda x: torch.where(x <= 0.1, 0.1, x),
    "where two": lambda x: torch.where(x >= x.flip(1), x.flip(1), x),
    "fill": lambda x: x.masked_fill(x < 0, 0),
    "times mask": lambda x: x * (x > 0).float(),
    "mask in place": mask_in_place,
    "1-norm": lambda x: x - x.norm(1, dim=1, keepdim=True) / 4,
    "max-norm": lambda x: x - torch.linalg.vector_norm(x, float("inf"), dim=-1, keepdim=True),
}
HEADS = {
    "none": lambda x: x,
    "sigmoid": torch.sigmoid,
    "scaled tanh": lambda x: (torch.tanh(x) + 1) / 3 - 0.2,
    "softmax": lambda x: x.softmax(1),
    "log-softmax": lambda x: x.log_softmax(-1),
    "log of softmax": lambda x: x.softmax(1).log(),
    "one probability": lambda x: x.softmax(1)[:, 1:2],
    "softmax of columns": lambda x: x.reshape(-1, 2, 3).softmax(1).transpose(1, 2),
    "partly": lambda x: torch.cat([x[:, 3:], 2 * x[:, :2].tanh(), 1 - x[:, 2:3].sigmoid()], 1),
}
FUNCTIONS = HIDDEN | HEADS


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def random_layer(random, shape):
    """A layer for inputs of this shape, which may turn out not to fit it."""
    rank, channels = len(shape) - 1, shape[0]

    def sizes(low, high):
        return tuple(random.integers(low, high + 1, rank).tolist())

    def sized(name, *args, **kwargs):
        return getattr(nn, f"{name}{max(rank, 1)}d")(*args, **kwargs)

    anywhere = [
        lambda: nn.Linear(shape[-1], pick(random, 2, 3, 4), bias=pick(random, True, False)),
        lambda: pick(random, nn.ReLU(), nn.ReLU(True), nn.LeakyReLU(0.2), nn.PReLU(channels), nn.RReLU()),
        lambda: pick(random, nn.ReLU6(), nn.Hardtanh(-0.5, 0.2), nn.Hardsigmoid(), nn.Dropout()),
        lambda: sized("BatchNorm", channels, eps=0.01),
        lambda: Skip(nn.Linear(shape[-1], shape[-1]), nn.ReLU()),
        *[lambda: Apply(pick(random, *HIDDEN))] * 3,
    ]
    mode, groups = pick(random, "zeros", "reflect", "replicate", "circular"), pick(random, 1, channels)
    ceil, padded = pick(random, True, False), pick(random, True, False)
    on_grids = [
        lambda: sized(
            "Conv",
            channels,
            2 * groups,
            sizes(1, 3),
            sizes(1, 2),
            sizes(0, 1),
            sizes(1, 2),
            groups,
            padding_mode=mode,
        ),
        lambda: sized("MaxPool", sizes(2, 3), sizes(1, 2), sizes(0, 1), ceil_mode=ceil),
        lambda: sized("AvgPool", sizes(2, 3), sizes(1, 2), sizes(0, 1), ceil, padded),
        lambda: sized(pick(random, "AdaptiveAvgPool", "AdaptiveMaxPool"), sizes(1, 2)),
        lambda: sized("ConstantPad", sizes(0, 1) + sizes(0, 1), 0.5),
        lambda: nn.Upsample(scale_factor=2, mode=pick(random, "nearest", "nearest-exact")),
    ]
    return pick(random, *anywhere, *(on_grids if rank else []))()


def random_model(seed):
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    shape = pick(random, (3,), (4,), (2, 6), (2, 4, 5), (1, 4, 2, 4))
    layers, x = [nn.Linear(shape[-1], shape[-1])], torch.zeros(2, *shape)
    while len(layers) < 5:
        layer = random_layer(random, x.shape[1:]).eval()
        try:
            y = layer(x)
        except (RuntimeError, AssertionError):
            continue
        if y.numel() <= 400:
            layers, x = [*layers, layer], y
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(x[0].numel(), 6), Apply(pick(random, *HEADS)))
    return with_statistics(model), shape


def with_statistics(model):
    for name, buffer in model.named_buffers():
        if "running" in name:
            buffer.uniform_(0.5, 2)
    return model.eval()


def loaded(model, shape, form, path, batch):
    example = (torch.randn(batch, *shape),)
    if form == "live":
        return regions.load(model, input_shape=shape)
    if form in ("onnx", "onnx dynamo"):
        torch.onnx.export(model, example, path, dynamo=form == "onnx dynamo", verbose=False)
        return regions.load(path)
    if form in ("pt2", "pt2 core"):
        program = torch.export.export(model, example)
        torch.export.save(program.run_decompositions() if form == "pt2 core" else program, path)
        return regions.load(path, trust=True)
    if form == "torchscript":
        torch.jit.trace(model, example, check_trace=False).save(path)
    else:
        torch.save(model, path)
    return regions.load(path, trust=True, input_shape=shape)


def assert_same(net, model, shape):
    inputs = 2 * torch.randn(12, *shape)
    expected = model(inputs).detach().numpy().ravel()
    got = real_outputs(net, inputs.numpy().reshape(-1, net.input_dim))
    np.testing.assert_allclose(got.ravel(), expected, rtol=1e-4, atol=1e-4, err_msg=str(model))


SEEDS = {"live": 40, "pickle": 4, "torchscript": 12, "onnx": 20, "pt2": 3, "pt2 core": 1, "onnx dynamo": 1}
SUFFIXES = {"onnx": ".onnx", "pt2": ".pt2"}


@pytest.mark.parametrize("form", SEEDS)
def test_random_architectures(form, tmp_path):
    if form == "onnx dynamo":
        pytest.importorskip("onnxscript")
    read = 0
    for seed in range(SEEDS[form]):
        model, shape = random_model(100 * len(form) + seed)
        path = tmp_path / f"{seed}{SUFFIXES.get(form.split()[0], '.pt')}"
        try:
            net = loaded(model, shape, form, path, batch=1 + 2 * (seed % 2))
        except torch.onnx.OnnxExporterError:  # it lacks some layers, such as uneven adaptive pools
            continue
        assert_same(net, model, shape)
        read += 1
    assert read > SEEDS[form] / 2


@pytest.mark.parametrize("form", ["state dict", "safetensors"])
def test_random_chains_as_weights_alone(form, tmp_path):
    save = torch.save if form == "state dict" else pytest.importorskip("safetensors.torch").save_file
    for seed in range(10):
        torch.manual_seed(seed)
        random = np.random.default_rng(seed)
        widths, layers = random.integers(2, 5, random.integers(3, 9)).tolist(), []
        for before, after in pairwise(widths[:-1]):
            layers += [nn.Linear(before, after), *pick(random, [], [nn.BatchNorm1d(after)]), nn.ReLU()]
        model = with_statistics(nn.Sequential(*layers, nn.Linear(*widths[-2:])))
        path = tmp_path / f"{seed}.{'pt' if form == 'state dict' else form}"
        save(model.state_dict(), path)
        assert_same(regions.load(path), model, widths[:1])
