"""Small boxes in many dimensions, and the intervals of estimated volumes. Run it on one thread."""

import math

import numpy as np
from speed import best_time
from workloads import DATA, workload

import regions


def first_regions() -> None:
    net = regions.load(DATA / "public/mnistfc/mnist-net_256x2.onnx")
    images = np.load(DATA / "public/mnist_three_images.npy").reshape(3, -1).astype(float)
    regions.analyze(net, regions.Box(images[0] - 1e-3, images[0] + 1e-3), max_regions=10)  # loads the kernel
    for index, image in enumerate(images):
        box = regions.Box(image - 0.1, image + 0.1)
        seconds = best_time(lambda box=box: regions.analyze(net, box, max_regions=10_000, workers=1))
        print(
            f"| MNIST 256x2, the first 10,000 regions within 0.1 of image {index} | {seconds:.1f} s |",
            flush=True,
        )


def local_counts() -> None:
    for name, radius in (("d2_32x3", 0.05), ("d10_12x2", 0.05), ("d784_8x2", 0.01)):
        net = workload(name)[0]
        points = np.random.default_rng(0).uniform(-1, 1, (300, net.input_dim))
        total = regions.local_counts(net, points, radius).counts.sum()
        seconds = best_time(lambda a=(net, points, radius): regions.local_counts(*a, workers=1))
        print(
            f"| {name}, local_counts at 300 points, radius {radius}: {total:,} regions | {seconds:.2f} s |",
            flush=True,
        )


def volume_intervals() -> None:
    """The corner of a cube has the volume 1 / d!."""
    for dim in (5, 10, 20):
        net = regions.Network([np.ones((1, dim)), [[1]]], [[-1], None])
        corner = regions.region_at(net, np.full(dim, 0.01), regions.Box(0, 1))
        found = [corner.estimate_volume(seed=seed) for seed in range(40)]
        held = sum(one.lower <= 1 / math.factorial(dim) <= one.upper for one in found)
        print(
            f"| Intervals that hold the volume of a corner in {dim} dimensions | {held} of 40 |", flush=True
        )


if __name__ == "__main__":
    first_regions()
    local_counts()
    volume_intervals()
