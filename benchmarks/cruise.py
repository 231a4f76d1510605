"""Proves that the adaptive cruise controller of ARCH-COMP keeps its distance for 5 s, and finds the least gap.

    python benchmarks/cruise.py DATA

DATA has controllers/cruise.mat. Friction is dropped, which makes the plant linear, and a step is 0.1 s.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from scipy.signal import StateSpace

import regions

STEPS, PERIOD = 50, 0.1
START = regions.Box([90, 32, 0, 10, 30, 0], [110, 32.2, 0, 11, 30.2, 0])
GAP = np.array([1, 0, 0, -1, -1.4, 0])  # x_lead - x_ego - 1.4 v_ego


def loop(data, **options):
    """The state is the position, speed and acceleration of the lead car, and then those of the ego car."""
    car, pedal = [[0, 1, 0], [0, 0, 1], [0, 0, -2]], [[0], [0], [2]]
    cars = StateSpace(np.kron(np.eye(2), car), np.kron(np.eye(2), pedal), np.eye(6), np.zeros((6, 2)))
    plant, observe = cars.to_discrete(PERIOD), np.zeros((5, 6))
    # It reads the set speed, the time gap, its own speed, and the lead car's relative position and speed.
    observe[[2, 3, 3, 4, 4], [4, 0, 3, 1, 4]] = 1, 1, -1, 1, -1
    braking = -2 * plant.B[:, 0]  # of the lead car
    controller = data / "controllers/cruise.mat"
    return regions.closed_loop(
        controller, plant.A, plant.B[:, 1:], braking, (observe, [30, 1.4, 0, 0, 0]), **options
    )


def proof(data):
    gaps = regions.compose(
        loop(data, steps=STEPS, trajectory=True), regions.Network([np.kron(np.eye(STEPS + 1), GAP)])
    )
    safe = " and ".join(f"y{step} > 10" for step in range(STEPS + 1))
    return gaps, regions.verify(gaps, regions.Property(START, safe)).status


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    for run in ("first", "second"):  # the first also loads the kernels
        started = time.perf_counter()
        gaps, status = proof(data)
        print(f"The gap stays above 10: {status}, in {time.perf_counter() - started:.2f} s ({run} run)")
    started = time.perf_counter()
    last = regions.output_range(regions.compose(loop(data, steps=STEPS), regions.Network([[GAP]])), START)
    print(f"Least gap at the last step: {last.lower[0]:.6f}, in {time.perf_counter() - started:.2f} s")
    part = regions.analyze(gaps, START)
    corners = gaps(np.vstack([region.vertices for region in part]))
    sampled = gaps(np.random.default_rng(0).uniform(START.lower, START.upper, (10_000, 6)))
    print(f"Least gap at any step: {corners.min():.6f} at the corners of {len(part):,} regions")
    print(f"Least gap in {len(sampled):,} simulations: {sampled.min():.6f}")


if __name__ == "__main__":
    main()
