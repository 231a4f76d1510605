"""Train a controller for the double integrator, and write controller.onnx and plant.json to the current folder."""

import json
from pathlib import Path

import numpy as np
from scipy.linalg import solve_discrete_are

import regions
from regions import construct, train

A, B, effort = np.array([[1, 1], [0, 1]]), np.array([[0.5], [1]]), 20
P = solve_discrete_are(A, B, np.eye(2), effort)
gain = B.T @ P @ A / (effort + B.T @ P @ B)

# It imitates the linear-quadratic regulator.
states = np.random.default_rng(0).normal(size=(2000, 2)) * [3, 1.5]
thrusts = np.clip(-states @ gain.T, -1.2, 1.2)
net = construct.random_network(2, [16, 16], 1, bias_scale=1, seed=2)
for rate in (0.006, 0.0006):
    net = train.sgd(net, states, thrusts, optimizer="adam", learning_rate=rate, epochs=30)
clamp = regions.Network([[[1], [1]], [[1, -1]]], [[1, -1], [-1]])  # relu(u + 1) - relu(u - 1) - 1

regions.save_onnx(regions.compose(net, clamp), "controller.onnx")
Path("plant.json").write_text(json.dumps({"A": A.tolist(), "B": B.tolist(), "Ts": 1}) + "\n")
print("Wrote controller.onnx and plant.json")
