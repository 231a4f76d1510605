"""Networks that lose digits, and what their rows and radii are in fractions."""

from fractions import Fraction
from itertools import combinations
from math import isqrt

import numpy as np
from flint import fmpq, fmpq_mat

import regions
from regions import Network

fractions = np.vectorize(Fraction, otypes=[object])


def nearly_equal_pair(inputs, width, depth, nudge, seed=0):
    """The difference between a network and a copy with reordered units and a last layer that is ``nudge`` larger.

    Then a ReLU, so that walls cancel too.
    """
    random = np.random.default_rng(seed)
    sizes = [inputs, *[width] * depth]
    weights = [random.normal(size=(width, size)) / np.sqrt(size) for size in sizes[:-1]]
    biases = [random.normal(size=width) / 4 for _ in weights]
    last, order = random.normal(size=(2, width)), random.permutation(width)
    one = Network([*weights, last], [*biases, None])
    reordered = [weights[0][order], *(matrix[order][:, order] for matrix in weights[1:])]
    other = Network([*reordered, last[:, order] * (1 + nudge)], [*(bias[order] for bias in biases), None])
    gap = Network([np.hstack([-np.eye(2), np.eye(2)]), [[1, 0.5], [0.25, -1]]])
    return regions.compose(regions.stack(one, other), gap)


def true_rows(net, pattern):
    """The rows of each hidden layer, signed to be positive, and then of the outputs. No layer may pool."""
    values = [fractions(np.eye(net.input_dim, net.input_dim + 1))]
    layers, start = [], 0
    for stage in net.stages:
        z = fractions(np.zeros((stage.width, net.input_dim + 1)))
        z[:, -1] = fractions(stage.bias)
        for source, linear in stage.sources:
            matrix = linear.apply(np.eye(linear.shape[1])).T
            for unit, column in zip(*np.nonzero(matrix), strict=True):
                z[unit] += Fraction(matrix[unit, column]) * values[source][column]
        if stage.gated:
            on = pattern[start : start + stage.width, None] == 1
            start += stage.width
            layers.append(np.where(on, z, -z))
            z = np.where(on, z, z * fractions(stage.slopes)[:, None])
        values.append(z)
    return [*layers, values[-1]]


def assert_nine_digits(rows, true):
    misses = abs(fractions(rows) - true)
    assert (misses[:, :-1].sum(axis=1) <= abs(true[:, :-1]).sum(axis=1) / 10**9).all()
    assert (misses[:, -1] <= abs(true).sum(axis=1) / 10**9).all()


def assert_rows_are_accurate(net, region, walls=True):
    *layers, outputs = true_rows(net, region.pattern)
    assert_nine_digits(np.column_stack([region.weight, region.bias]), outputs)
    if walls:
        for normal, side, (layer, unit) in zip(region.A, region.b, region.units, strict=True):
            if layer:
                assert_nine_digits(np.append(-normal, side)[None], layers[layer - 1][[unit]])


def true_inradius(region):
    """Of a bounded region, by trying every ball that touches one more wall than there are dimensions."""
    A, b, *_ = region.exact()
    rows = []
    for normal, side in zip(A, b, strict=True):
        length = Fraction(isqrt(int(normal @ normal * 4**200)), 2**200)
        rows.append([fmpq(x.numerator, x.denominator) for x in (*normal, length, side)])
    radii = []
    for touched in combinations(rows, A.shape[1] + 1):
        matrix = fmpq_mat([row[:-1] for row in touched])
        if matrix.det() != 0:
            ball = matrix.solve(fmpq_mat([row[-1:] for row in touched]))
            if all((fmpq_mat([row[:-1]]) * ball)[0, 0] <= row[-1] for row in rows):
                radii.append(ball[A.shape[1], 0])
    return float(max(radii))
