"""Where a trained controller takes a double integrator. Writes portrait.png."""

from pathlib import Path

import numpy as np

import regions as rg

controller, A, B = Path(__file__).with_name("controller.onnx"), [[1, 1], [0, 1]], [[0.5], [1]]
loop = {steps: rg.closed_loop(controller, A, B, steps=steps) for steps in (1, 3, 15, 50)}
start, window, (rest,) = rg.Box([2.5, -0.25], [3, 0.25]), rg.Box([-6, -3], [6, 3]), rg.fixed_points(loop[1])
H = np.outer(np.exp(0.25j * np.pi * np.arange(8)), np.linalg.eig(rest.jacobians[0].T)[1][:, 0]).real
octagon, core = (rg.Polytope(H, H @ rest.point + size) for size in (1, 0.02))  # regular in the eigenbasis
for steps, source, target in ((1, octagon, octagon), (15, octagon, core), (1, core, core)):
    assert rg.verify(loop[steps], rg.Property(source, target)).status == "holds"
assert rest.stable and rg.count(loop[1], core) == 1  # one stable map rules the core, so all of it converges
print(rest, "\nAfter 50 steps:", (final := rg.output_range(loop[50], start)).lower, "to", final.upper)
sets = {"region of attraction": (basin := rg.preimage(loop[3], window, octagon)), "invariant": octagon}
rg.plot.portrait(loop[1], window, start=start, steps=12, sets=sets).figure.savefig("portrait.png")
