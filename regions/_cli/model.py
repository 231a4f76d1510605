"""The model argument, and the options that say how to read it."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from regions._cli.output import note_model
from regions._io.readers import load
from regions._model.network import Network

Command = TypeVar("Command", bound=Callable[..., Any])

model_argument = click.argument("model")

_OPTIONS = (
    (
        "--activation",
        "NAME",
        "For a file of weights only: relu (the default), leaky_relu:0.1, abs, relu6, ...",
    ),
    ("--layout", "out_in|in_out", "For a file of weights only: W @ x, or X @ W."),
    ("--layer-order", "A,B,...", "For a file of weights only: the layers to use, first to last."),
    ("--key-prefix", "TEXT", "For a file of weights only: read just the names that start with this."),
    ("--input-shape", "N,N,...", "The shape of one input, where the file does not fix it."),
    ("--inner-input", "NAME", "Start at this tensor or layer."),
    ("--inner-output", "NAME", "End at this tensor or layer."),
    ("--confirm", "FILE", "JSON or .npz with 'inputs' and 'outputs' that the model must reproduce."),
)


def loader_options(command: Command) -> Command:
    """Add the keyword parameters that ``read_model`` takes."""
    for name, metavar, text in reversed(_OPTIONS):
        command = click.option(name, metavar=metavar, help=text)(command)
    return click.option("--trust", is_flag=True, help="Allow pickles, which can run any code.")(command)


def read_model(path: str, **loading: Any) -> Network:
    """Load the model, and say what the loader assumed."""
    network = load(path, **loading)
    note_model(network)
    return network
