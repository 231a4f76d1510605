"""Fixed points of a small network with whole weights, by a linear program for each activation pattern."""

from itertools import product

import numpy as np
from scipy.optimize import linprog
from scipy.sparse.csgraph import connected_components


def fixed_sets(weights, biases, linear, bounds):
    """The box around each connected set where ``linear @ x + net(x) == x``, as lower and then upper sides."""
    size = len(linear)
    pieces = [
        rows for rows in _systems(weights, biases, linear) if _lowest(np.zeros(size), rows, bounds) == 0
    ]
    meets = [[_lowest(np.zeros(size), np.vstack([p, q]), bounds) == 0 for p in pieces] for q in pieces]
    count, labels = connected_components(np.reshape(meets, (len(pieces), len(pieces))))
    axes = np.vstack([np.eye(size), -np.eye(size)])
    lows = np.array([[_lowest(axis, rows, bounds) for axis in axes] for rows in pieces])
    return [lows[labels == label].min(axis=0) * axes.sum(axis=1) for label in range(count)]


def _systems(weights, biases, linear):
    """For each pattern, rows (a, c) with a @ x + c >= 0."""
    size = len(linear)
    for pattern in product((0, 1), repeat=sum(map(len, biases[:-1]))):
        states, values, rows = iter(pattern), np.eye(size, size + 1), []
        for weight, bias in zip(weights, biases, strict=True):
            values = weight @ values + np.outer(bias, np.eye(size + 1)[-1])
            if weight is not weights[-1]:
                on = np.array([[next(states)] for _ in bias])
                rows.append(values * (2 * on - 1))
                values = values * on
        change = values + (linear - np.eye(size)) @ np.eye(size, size + 1)
        yield np.vstack([*rows, change, -change])


def _lowest(direction, rows, bounds):
    if (rows[~rows[:, :-1].any(axis=1), -1] < 0).any():  # SciPy 1.13 fails on an impossible row with no slope
        return np.inf
    found = linprog(direction, -rows[:, :-1], rows[:, -1], bounds=bounds, options={"presolve": False})
    return {0: found.fun, 2: np.inf, 3: -np.inf}[found.status]
