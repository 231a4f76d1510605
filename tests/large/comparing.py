"""Comparing a partition with the one that needed no fold."""

import numpy as np


def assert_same_regions(part, plain, atol):
    np.testing.assert_array_equal(part.patterns, plain.patterns)
    np.testing.assert_allclose(part.volumes, plain.volumes, rtol=1e-6)
    np.testing.assert_allclose(part.weights, plain.weights, atol=atol)
    np.testing.assert_allclose(part.biases, plain.biases, atol=atol)
    ours, theirs = part.inequalities(), plain.inequalities()
    np.testing.assert_array_equal(ours.units, theirs.units)
    np.testing.assert_allclose(np.column_stack(ours[:2]), np.column_stack(theirs[:2]), atol=atol)
