"""Where a trained controller takes a double integrator: python examples/double_integrator.py"""

import numpy as np

import regions
from regions import Box, Polytope, Property, closed_loop, count, output_range, preimage, verify

loop = {k: closed_loop("examples/controller.onnx", "examples/plant.json", steps=k) for k in (1, 3, 15, 50)}
start, window, (rest,) = Box([2.5, -0.25], [3, 0.25]), Box([-6, -3], [6, 3]), regions.fixed_points(loop[1])
final = output_range(loop[50], start)
H = np.outer(np.exp(0.25j * np.pi * np.arange(8)), np.linalg.eig(rest.jacobians[0].T)[1][:, 0]).real
octagon, core = (Polytope(H, H @ rest.point + size) for size in (1, 0.02))  # regular in the eigenbasis
for k, source, target in ((1, octagon, octagon), (15, octagon, core), (1, core, core)):
    assert verify(loop[k], Property(source, target)).status == "holds"
assert rest.stable and count(loop[1], core) == 1  # one stable map rules the core, so all of it converges
sets = {"region of attraction": (basin := preimage(loop[3], window, octagon)), "invariant": octagon}
print(f"{rest}\nAfter 50 steps the state is between {final.lower} and {final.upper}.")
print(f"The octagon is invariant. It and {basin.share:.1%} of {window} are proved to converge.")
regions.plot.portrait(loop[1], window, start=start, steps=12, sets=sets).figure.savefig("portrait.png")
