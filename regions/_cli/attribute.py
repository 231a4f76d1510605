"""``regions attribute``."""

from typing import Any

import click
import numpy as np

from regions._api.attribution import integrated_gradients
from regions._base import ArithmeticChoice, Floats
from regions._cli import options
from regions._cli.inputs import image_options, is_image, read_inputs
from regions._cli.output import print_json
from regions._cli.slices import fixed_input
from regions._cli.subject import loader_options, model_argument, read_model
from regions._cli.summary import print_table
from regions._cli.tables import table_options
from regions._model import Network

_LISTED = 10
_DPI = 200


@click.command()
@model_argument
@click.option(
    "--at",
    required=True,
    metavar="VALUES|FILE",
    help="The input: one number for each entry, a file with one row, or an image.",
)
@click.option(
    "--baseline",
    default="0",
    show_default=True,
    metavar="VALUES|FILE",
    help="What it is compared with: likewise, or one number for all entries.",
)
@click.option("--output", default=0, show_default=True, metavar="K", help="The output, before any head.")
@click.option("--plot", "picture", metavar="FILE.png", help="Draw the shares, as an image or as bars.")
@image_options
@table_options
@options.arithmetic
@options.running
@loader_options
def command(
    model: str,
    at: str,
    baseline: str,
    output: int,
    picture: str | None,
    arithmetic: ArithmeticChoice,
    as_json: bool,
    time_limit: float | None,
    workers: int | None,
    **loading: Any,
) -> None:
    """Find each input's share of an output, by exact integrated gradients.

    The shares add up to the output at the input, minus the output at the baseline.
    """
    target = None if picture is None else options.picture_target(picture, [model, at, baseline])
    network, (x, start) = _read(read_model(model, **loading), {"--at": at, "--baseline": baseline})
    shares = integrated_gradients(
        network, x, start, output=output, time_limit=time_limit, workers=workers, arithmetic=arithmetic
    )
    before, after = network(np.array([start, x]))[:, output].tolist()

    if target is not None:
        from regions import plot
        from regions._cli.pictures import save_picture

        axes = plot.attribution(shares.reshape(network.input_shape), x, names=network.input_names)
        save_picture(axes, None, target, _DPI, network)
    if as_json:
        print_json(
            {"output": output, "at_baseline": before, "at_input": after, "attributions": shares.tolist()}
        )
        return
    click.echo(
        f"y{output} goes from {before:.10g} at the baseline to {after:.10g}. The largest shares of that are:"
    )
    names = network.input_names or [f"x{index}" for index in range(len(shares))]
    largest = np.argsort(-abs(shares), kind="stable")[:_LISTED]
    print_table([[names[index], f"{shares[index]: .6g}"] for index in largest])
    if target is not None:
        click.echo(f"Wrote {target}.")


def _read(network: Network, given: dict[str, str]) -> tuple[Network, list[Floats]]:
    """The network with a note of what was done to each image, and the input that each option's text stands for."""
    network, images = read_inputs(network, [text for text in given.values() if is_image(text)])
    unread = iter(images)
    inputs = []
    for option, text in given.items():
        inputs.append(next(unread) if is_image(text) else fixed_input(text, network, option)[0])
    return network, inputs
