"""Files with a whole forward pass: ``torch.export`` programs (.pt2) and TorchScript."""

import warnings
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from regions._base import InputError
from regions._io.readers.batches import batch_note, probe_rows, real_outputs, same_outputs
from regions._io.readers.formats import parsing, require
from regions._io.readers.options import Options, flag, need_trust
from regions._model import Network


def read(path: Path, options: Options) -> Network:
    with zipfile.ZipFile(path) as archive:
        scripted = any(name.endswith("/constants.pkl") for name in archive.namelist())
    kind = "TorchScript" if scripted else "a torch.export program"
    if not options.trust:
        raise need_trust(f"it is {kind}, which can run code when it is opened; an ONNX export cannot")
    torch = require("torch", "torch")
    from regions._io.readers.torch import module

    with parsing(kind), warnings.catch_warnings(action="ignore"), path.open("rb") as stream:
        model = torch.jit.load(stream, map_location="cpu") if scripted else torch.export.load(stream)
    return module.convert(model, options)


def convert(program: Any, options: Options) -> Network:
    from regions._io.readers.torch.module import trace

    options.allow("an exported program", "input_shape")
    inputs = [node for node in program.graph.nodes if node.name in program.graph_signature.user_inputs]
    if len(inputs) != 1:
        raise InputError(f"the program takes {len(inputs)} inputs, and only one is supported")
    sizes = inputs[0].meta["val"].shape
    if options.input_shape is not None:
        return trace(_runnable(program), (1, *options.input_shape), options)
    if not all(isinstance(size, int) for size in sizes[1:]):
        raise InputError(f"the shape of its input is not fixed: give it with {flag('input_shape')}")
    shape = tuple(size if isinstance(size, int) else 1 for size in sizes)
    if len(shape) > 1 and shape[0] > 1:
        with suppress(InputError):  # then the first axis is no batch, but part of the input
            network = trace(_runnable(program, shape[0]), (1, *shape[1:]), options, [batch_note(shape[0])])
            rows = probe_rows(shape[0], network.input_dim)
            whole = trace(_runnable(program), shape, options)
            if same_outputs(whole(rows.ravel()), network(rows)) and same_outputs(
                real_outputs(whole, rows.ravel()), real_outputs(network, rows)
            ):
                return network
    return trace(_runnable(program), shape, options)


def _runnable(program: Any, batch: int = 1) -> Any:
    """The program as a module without its checks on shapes. A fixed ``batch`` in reshapes becomes 1."""
    module = program.module()
    for node in list(module.graph.nodes):
        if node.name == "_guards_fn" or "_assert_tensor_metadata" in node.name:
            module.graph.erase_node(node)
        elif str(node.target) in ("aten.view.default", "aten.reshape.default") and node.args[1][:1] == [
            batch
        ]:
            node.update_arg(1, [1, *node.args[1][1:]])
    module.validate_inputs = False
    module.recompile()
    return module
