"""Toy data: a classification task that no line solves, and three curves on [-1, 1]."""

import numpy as np

from regions._base import Floats, Ints, check_room, whole_number


def rings(samples: int = 600, *, seed: int = 0) -> tuple[Floats, Ints]:
    """Points in [-1.5, 1.5]^2 and their labels: 1 on a ring, 0 on a disc inside it and a ring outside it."""
    check_room(2 * whole_number(samples, "samples"), "the data set")
    rng = np.random.default_rng(whole_number(seed, "seed", 0))
    band = np.array([0, 1, 2, 1, 2, 1])[np.arange(samples) % 6]  # the two classes are equally large
    inner, outer = np.array([[0.0, 0.35], [0.62, 0.88], [1.15, 1.4]])[band].T
    radius, angle = np.sqrt(rng.uniform(inner**2, outer**2)), rng.uniform(0, 2 * np.pi, samples)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]), band % 2


def sine(x: Floats) -> Floats:
    """One period of a sine."""
    return np.sin(np.pi * x)


def bump(x: Floats) -> Floats:
    """A narrow Gaussian."""
    return np.exp(-12 * x**2)


def wave(x: Floats) -> Floats:
    """A slow sine with a fast one on top."""
    return 0.6 * np.sin(np.pi * x) + 0.4 * np.sin(4 * np.pi * x)
