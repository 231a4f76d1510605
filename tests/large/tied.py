"""Small networks and images that are full of exact ties: clamps, pools, zero and repeated filters, flat backgrounds."""

import numpy as np
import pytest

import regions

torch = pytest.importorskip("torch")
nn = torch.nn


def _convolution(rng, inputs, outputs):
    layer = nn.Conv2d(inputs, outputs, int(rng.choice([1, 2, 3])), padding=int(rng.integers(2)))
    layer.weight.copy_(torch.tensor(rng.normal(size=layer.weight.shape)))
    layer.bias.copy_(torch.tensor(rng.normal(size=outputs) * rng.choice([0, 0.3, 0.3])))
    oddity = rng.integers(5)
    if oddity == 0:
        layer.weight[1], layer.bias[1] = layer.weight[0], layer.bias[0]
    if oddity == 1:
        layer.weight[1], layer.bias[1] = -layer.weight[0], -layer.bias[0]
    if oddity == 2:
        layer.weight[-1] = 0
    return layer


def _block(rng, inputs, outputs):
    layers = [_convolution(rng, inputs, outputs)]
    if rng.random() < 0.3:
        norm = nn.BatchNorm2d(outputs)
        norm.running_var.copy_(torch.tensor(rng.uniform(0.5, 2, outputs)))
        layers.append(norm)
    gates = [nn.ReLU(), nn.ReLU(), nn.Hardtanh(), nn.Hardtanh(0, 0.7), nn.LeakyReLU(0.1)]
    pools = [
        nn.MaxPool2d(2, ceil_mode=True),
        nn.MaxPool2d(2, 1, 1),
        nn.MaxPool2d(3, 2, 1),
        nn.AvgPool2d(2, 1, 1),
    ]
    after = [gates[rng.integers(len(gates))], pools[rng.integers(len(pools))]]
    return layers + (after if rng.random() < 0.8 else after[::-1])


@torch.no_grad()
def tied_network(seed, side=8):
    """One or two blocks of a convolution, a gate and a pool, and then two dense layers."""
    rng = np.random.default_rng(seed)
    layers = _block(rng, 1, 3)
    if rng.random() < 0.5:
        layers += _block(rng, 3, 2)
    body = nn.Sequential(*layers, nn.Flatten()).eval()
    features = body(torch.zeros(1, 1, side, side)).shape[1]
    torch.manual_seed(seed)
    model = nn.Sequential(body, nn.Linear(features, 4), nn.ReLU(), nn.Linear(4, 2))
    return regions.load(model.eval(), input_shape=(1, side, side))


def flat_images(seed, count, side=8):
    """Each has a small patch of 8-bit noise on the same background."""
    rng = np.random.default_rng([seed, 1])
    images = np.full((count, side, side), rng.choice([0.0, 0.0, 1.0, -0.4242]))
    for image in images:
        row, column = rng.integers(side - 2, size=2)
        image[row : row + 3, column : column + 3] = rng.integers(256, size=(3, 3)) / 255
    return images.reshape(count, -1)
