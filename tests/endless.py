"""Commands that would run for hours or days."""

import numpy as np
from networks import forward, random_layers

SIZES = {
    "wide": (12, 60, 60, 60, 2),
    "other": (12, 60, 60, 60, 2),
    "solid": (3, 256, 256, 256, 2),
    "plane": (2, *[384] * 12, 3),
    "outputs": (8, 40, 40, 4000),
}
JOBS = [
    "analyze wide.npz --box -1:1",
    *(f"analyze solid.npz --box -1:1 -o out.{suffix}" for suffix in ("json", "parquet", "mat", "graphml")),
    "count solid.npz --box -1:1 --pieces",
    "count solid.npz --box -1:1 --estimate --population 256",
    "plot plane.npz --box -1:1 -o out.png",
    "plot solid.npz --box -1:1 --boundary -o out.png",
    "report plane.npz --box -1:1 -o out.html",
    "report solid.npz --box -1:1 -o out.html",
    "check solid.npz --box -1:1",
    "check wide.npz --box -1:1 --exact",
    "verify wide.npz --box -1:1 --assert y0<=7",
    "range wide.npz --box -1:1",
    "range outputs.npz --box -1:1",
    "lipschitz wide.npz --box -1:1",
    "robustness outputs.npz --at 0.5 --norm 1",
    "compare wide.npz other.npz --box -1:1",
    "compare outputs.npz outputs.npz --box -1:1",
    "monotonicity rising.npz --box -1:1",
    "units dormant.npz --box -1:1",
    "local wide.npz points.npy --complexity 0.1 --distance --counts 1 -o out.csv",
    "level-set sheets.npz --box -1:1 -o out.ply",
    "level-set wide.npz --box -1:1 --classes 0,1",
    "preimage wide.npz --box -1:1 --where y0>y1",
    "loop wide.npz plant.npz --start -1:1 --safe x0<=7 --steps 2",
]


def write_models(folder):
    layers = {name: random_layers(seed, sizes, bias=0.1) for seed, (name, sizes) in enumerate(SIZES.items())}
    # f(x) - f(x) is constant, which no bound can see.
    (first, second, last), (b1, b2, b3) = random_layers(0, (12, 60, 60, 1), bias=0.1)
    layers["rising"] = (
        [first, np.vstack([second, second]), np.hstack([last, -last])],
        [b1, np.tile(b2, 2), b3],
    )
    layers["dormant"] = [*layers["rising"][0], np.ones((1, 1))], [b1, np.tile(b2, 2), [-1e-6], [0.0]]
    np.save(folder / "points.npy", np.zeros((10_000, 12)))
    weights, biases = random_layers(0, (3, *[512] * 6, 1), bias=0.1)
    biases[-1] -= forward(weights, biases, np.zeros((1, 3)))[0][0]
    layers["sheets"] = weights, biases
    np.savez(folder / "plant.npz", A=np.zeros((12, 12)), B=np.eye(12, 2))
    for name, (weights, biases) in layers.items():
        arrays = {f"fc{k}.weight": weight for k, weight in enumerate(weights)}
        np.savez(folder / f"{name}.npz", **arrays, **{f"fc{k}.bias": bias for k, bias in enumerate(biases)})
