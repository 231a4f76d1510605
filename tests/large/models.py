"""Small convolutional networks with what makes folding hard: skips, max-pools and ties."""

import numpy as np
import pytest

import regions

torch = pytest.importorskip("torch")
nn = torch.nn

SHAPE = (2, 6, 6)


class Awkward(nn.Module):
    """``ties`` gives it weights of few bits, twin and dead filters, and no biases."""

    def __init__(self, seed, ties=False):
        super().__init__()
        torch.manual_seed(seed)
        self.first, self.second, self.third = (
            nn.Conv2d(n, 3, 3, padding=1, bias=not ties) for n in (2, 3, 3)
        )
        self.norm, self.last = nn.BatchNorm2d(3), nn.Linear(27, 3)
        self.pool = nn.MaxPool2d(3, 2, 1) if seed % 2 else nn.MaxPool2d(2)
        self.leak, self.ties = (0.0, 0.0, 0.3)[seed % 3], ties
        self.norm.running_var.uniform_(0.5, 2)
        self.norm.running_mean.normal_(0, 0.2)
        self.double().eval().requires_grad_(False)
        if ties:
            for layer in (self.first, self.second, self.third):
                layer.weight.copy_((layer.weight * 6).round() / 2)
            self.first.weight[1], self.second.weight[2] = self.first.weight[0], 0

    def forward(self, x):
        x = self.first(x) if self.ties else self.norm(self.first(x))
        x = self.pool(x.relu())
        x = (x + self.third(nn.functional.leaky_relu(self.second(x), self.leak))).relu()
        return self.last(x.flatten(1))


def network(seed, ties=False):
    return regions.load(Awkward(seed, ties), input_shape=SHAPE)


def plane(seed, dim, radius, ties=False):
    """With ``ties``, through an image of few values, where many units vanish and many candidates are equal."""
    rng = np.random.default_rng(seed)
    points = rng.integers(-1, 2, (dim + 1, *SHAPE)) if ties else rng.normal(size=(dim + 1, *SHAPE))
    return regions.Slice(points[0], points[1:], regions.Box(-radius, radius))
