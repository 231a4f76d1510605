"""The .nnet text format, in raw units."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from regions._base import Floats, InputError, real_array
from regions._io.readers.formats import lenient_text
from regions._io.readers.limits import check_weights
from regions._io.readers.lowering import gates, layers
from regions._io.readers.lowering.graph import NetworkBuilder
from regions._io.readers.lowering.tensor import Tensor
from regions._io.readers.options import Options
from regions._model import Network


class _Lines:
    def __init__(self, text: str) -> None:
        self._rest: Iterator[tuple[int, str]] = (
            (number, line.strip(", \t"))
            for number, line in enumerate(text.split("\n"), start=1)
            if line.strip(", \t") and not line.lstrip().startswith("//")
        )

    def next(self, what: str) -> tuple[int, str]:
        for line in self._rest:
            return line
        raise InputError(f"it is truncated: it ends before {what}")

    def numbers(self, count: int, what: str, *also: int) -> Floats:
        """A line of ``count`` numbers, or of any count in ``also``."""
        number, line = self.next(what)
        try:
            values = [float(field) for field in line.split(",")]
        except ValueError:
            raise InputError(
                f"line {number} should hold {what}, as numbers with commas between them"
            ) from None
        if len(values) not in (count, *also):
            raise InputError(
                f"line {number} has {len(values)} numbers, not the {count} of {what}: it is truncated "
                "or damaged"
            )
        return real_array(values, f"line {number}", allow_infinite=True)

    def sizes(self, count: int, what: str, *also: int) -> list[int]:
        values = self.numbers(count, what, *also)
        if not all(value >= 1 and value.is_integer() for value in values):
            raise InputError(f"{what} must be positive whole numbers")
        return [int(value) for value in values]

    def finish(self) -> None:
        for number, _ in self._rest:
            raise InputError(f"line {number} comes after the last layer that the header announces")


def read(path: Path, options: Options) -> Network:
    options.allow("a .nnet file")
    lines = _Lines(lenient_text(path))
    depth, inputs, outputs, _ = lines.sizes(4, "the counts of layers, inputs, outputs and units")
    sizes = lines.sizes(depth + 1, "the layer sizes", depth + 2)  # some writers repeat the last
    if sizes[0] != inputs or set(sizes[depth:]) != {outputs}:
        raise InputError("the layer sizes disagree with the numbers of inputs and outputs")
    lines.next("the unused flag")
    graph = NetworkBuilder([inputs])
    low, high, means, ranges = _normalisation(lines, inputs, graph)
    with graph.at("the input normalisation"):
        x = (_clipped(Tensor.input(graph), low, high) - means[:-1]) / ranges[:-1]
    for layer, width in enumerate(sizes[1 : depth + 1], start=1):
        check_weights(width * x.size)
        matrix = np.array([lines.numbers(x.size, f"the weights of layer {layer}") for _ in range(width)])
        bias = np.concatenate([lines.numbers(1, f"the biases of layer {layer}") for _ in range(width)])
        with graph.at(f"layer {layer}"):
            x = layers.dense(x, matrix.T, bias)
            x = gates.rectify(x) if layer < depth else x * ranges[-1] + means[-1]
    lines.finish()
    return graph.network(x.rows)


def _normalisation(
    lines: _Lines, inputs: int, graph: NetworkBuilder
) -> tuple[Floats, Floats, Floats, Floats]:
    """The input's limits, and the means and ranges. Writers that have none put zeros in their place."""
    low, high = (lines.numbers(inputs, f"the input {what}", 1) for what in ("minima", "maxima"))
    means, ranges = (lines.numbers(inputs + 1, f"the {what}", 1) for what in ("means", "ranges"))
    unscaled = not means.any() and not ranges.any()
    if not low.any() and not high.any() and (unscaled or len(low) < inputs):
        low, high = np.full(inputs, -np.inf), np.full(inputs, np.inf)
    if unscaled:
        means, ranges = np.zeros(inputs + 1), np.ones(inputs + 1)
        graph.note("The file's means and ranges are placeholders, so nothing is normalised.")
    else:
        graph.note("Inputs and outputs are in raw units: the file's normalisation is part of the network.")
    if (len(low), len(high), len(means), len(ranges)) != (inputs, inputs, inputs + 1, inputs + 1):
        raise InputError("a line of limits, means or ranges has only one number: it is truncated or damaged")
    return low, high, means, ranges


def _clipped(x: Tensor, low: Floats, high: Floats) -> Tensor:
    if (low > high).any():
        raise InputError("an input's minimum is above its maximum")
    if np.isinf(low).all() and np.isinf(high).all():
        return x
    x.graph.note("The first layer clips the inputs to the file's limits. It cuts nothing inside them.")
    return gates.clip(x, low, high)
