"""One timed enumeration by another tool: ``peers.py NAME JOB.npz``. Prints seconds, regions and peak memory.

Imports and loading are outside the clock. Each peer is given the hidden layers only where an output layer would
make it do more. This file imports nothing from the package, so that a peer can have its own environment.
"""

import json
import resource
import sys
import time
from collections.abc import Callable

import numpy as np

Layers = list[tuple[np.ndarray, np.ndarray]]
Enumeration = Callable[[], int | list[int] | None]


def regioncam(layers: Layers, lower: np.ndarray, upper: np.ndarray) -> Enumeration:
    from regioncam import Regioncam

    def run() -> int:
        camera = Regioncam(float(upper[0]))
        for weight, bias in layers[:-1]:
            camera.linear(weight.T.astype(np.float32), bias.astype(np.float32))
            camera.relu()
        return camera.num_faces

    return run


def affinitree(layers: Layers, lower: np.ndarray, upper: np.ndarray) -> Enumeration:
    from affinitree import AffFunc, AffTree, Architecture, Polytope, builder

    dim = len(lower)
    architecture = Architecture(dim)
    for weight, bias in layers[:-1]:
        architecture.linear(AffFunc.from_mats(weight, bias))
        architecture.relu()
    box = Polytope.from_mats(np.vstack([np.eye(dim), -np.eye(dim)]), np.append(upper, -lower))
    start = AffTree.from_poly(box, AffFunc.identity(dim), None)
    return lambda: builder.from_layers(architecture, start, None).num_terminals()


def edge_subdivision(layers: Layers, lower: np.ndarray, upper: np.ndarray) -> Enumeration:
    """It finds vertices and edges. Counting cells from them would take it longer, and is not asked of it."""
    import torch
    from edge_subdivision import skeletal_subdivision
    from NN import Net

    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    net = Net([len(lower), *(len(bias) for _, bias in layers[:-1])])
    for linear, (weight, bias) in zip(net.fcs, layers, strict=False):
        linear.weight[:], linear.bias[:] = torch.tensor(weight), torch.tensor(bias)

    def run() -> None:
        skeletal_subdivision(net, bbox=(lower[0], upper[0]), device="cpu", verbose=False)

    return run


def nnenum(layers: Layers, lower: np.ndarray, upper: np.ndarray) -> Enumeration:
    from nnenum.enumerate import enumerate_network
    from nnenum.network import FullyConnectedLayer, NeuralNetwork, ReluLayer
    from nnenum.nnenum import set_exact_settings
    from nnenum.settings import Settings

    chain: list[object] = []
    for weight, bias in layers:
        chain.append(FullyConnectedLayer(len(chain), weight, bias))
        chain.append(ReluLayer(len(chain), bias.shape))
    network = NeuralNetwork(chain[:-1])
    set_exact_settings()
    Settings.NUM_PROCESSES, Settings.PRINT_OUTPUT, Settings.TIMING_STATS = 1, False, False
    return lambda: enumerate_network(np.column_stack([lower, upper]), network, None).total_stars


def highs(layers: Layers, lower: np.ndarray, upper: np.ndarray) -> Enumeration:
    """Depth first, on one model that keeps its basis. A unit takes one program, as a point of the cell is known."""
    import highspy

    dim, columns = len(lower), np.arange(len(lower), dtype=np.int32)
    model = highspy.Highs()
    for option, value in {"output_flag": False, "presolve": "off", "threads": 1}.items():
        model.setOptionValue(option, value)
    model.addVars(dim, lower, upper)

    def search(layer: int, rows: np.ndarray, signs: list[float], point: np.ndarray) -> int:
        if len(signs) == len(rows):
            if layer == len(layers) - 2:
                return 1
            following = layers[layer + 1][0] @ (rows * np.greater(signs, 0)[:, None])
            following[:, -1] += layers[layer + 1][1]
            return search(layer + 1, following, [], point)
        normal, constant = rows[len(signs), :-1], rows[len(signs), -1]
        near = 1.0 if normal @ point + constant > 0 else -1.0
        model.changeColsCost(dim, columns, near * normal)
        model.run()
        far_point = np.array(model.getSolution().col_value)
        if near * (normal @ far_point + constant) > -1e-9:
            return search(layer, rows, [*signs, near], point)
        total = 0
        for sign, inside in ((near, point), (-near, far_point)):
            model.addRow(-sign * constant, highspy.kHighsInf, dim, columns, sign * normal)
            total += search(layer, rows, [*signs, sign], inside)
            model.deleteRows(1, np.array([model.getNumRow() - 1], dtype=np.int32))
        return total

    return lambda: search(0, np.column_stack(layers[0]), [], (lower + upper) / 2)


def relucent(layers: Layers, lower: np.ndarray, upper: np.ndarray) -> Enumeration:
    """The Betti numbers of the output's zero set on all of R^d, by the route that it calls verified."""
    import torch
    from relucent import Complex

    torch.set_num_threads(1)
    modules: list[torch.nn.Module] = []
    for weight, bias in layers:
        modules += [linear := torch.nn.Linear(*weight.shape[::-1], dtype=torch.float64), torch.nn.ReLU()]
        linear.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})

    def run() -> list[int]:
        cells = Complex(torch.nn.Sequential(*modules))
        cells.bfs(nworkers=1, verbose=0)
        betti = cells.boundary_complex(cells.n - 1, verbose=0).betti_numbers(verbose=0, nworkers=1)
        return [betti.get(k, 0) for k in range(len(lower))]

    return run


PEERS = {peer.__name__: peer for peer in (regioncam, affinitree, edge_subdivision, nnenum, highs, relucent)}


def cpu_seconds() -> float:
    """With those of any processes that the peer has started and ended."""
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main(name: str, job_file: str) -> None:
    job = np.load(job_file)
    layers = [(job[f"weight{k}"], job[f"bias{k}"]) for k in range(job["layers"])]
    run = PEERS[name](layers, job["lower"], job["upper"])
    start = cpu_seconds()
    found = run()
    seconds, peak = cpu_seconds() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(json.dumps({"seconds": seconds, "regions": found, "megabytes": peak / 1024}))


if __name__ == "__main__":
    main(*sys.argv[1:])
