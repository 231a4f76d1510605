"""``regions info``."""

from typing import Any

import click

from regions._cli import options, summary
from regions._cli.enumeration import EARLIER_STOP
from regions._cli.output import print_json
from regions._cli.subject import loader_options, model_argument, read_subject
from regions._model import Problem


@click.command()
@model_argument
@options.as_json
@loader_options
def command(model: str, as_json: bool, **loading: Any) -> None:
    """Show how a model was read, or what a saved partition holds."""
    given = read_subject(model, **loading)
    network, saved = given.network, given.saved
    facts = summary.network_facts(network)
    if saved is not None:
        facts |= {"regions": len(saved), "complete": saved.complete, "domain": str(saved.domain)}
        facts["arithmetic"] = saved.arithmetic
    if as_json:
        print_json(facts)
        return
    click.echo(f"{model}: {summary.network_line(network)}")
    if saved is not None:
        click.echo(summary.count_line(len(saved), saved, None if saved.complete else EARLIER_STOP))
    if len(network.input_shape) > 1:
        click.echo(f"Each input has shape {network.input_shape}, flattened with the last axis fastest.")
    rows = [
        [str(number), layer["kind"], f"{layer['units']:,}", layer["name"]]
        for number, layer in enumerate(facts["layers"], start=1)
    ]
    if rows:
        summary.print_table([["layer", "kind", "units", "name"], *rows])
    bound, source = summary.upper_bound(Problem.of(network, None))
    click.echo(f"Upper bound on its activation regions, for any weights: {bound} ({source})")
