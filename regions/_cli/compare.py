"""``regions compare``."""

import math
from typing import Any

import click

from regions._api.extremes import compare
from regions._cli import query
from regions._cli.subject import model_argument, read_model


@click.command()
@model_argument
@click.argument("other")
@click.option(
    "--best",
    type=click.Choice(["max", "min"]),
    default="max",
    show_default=True,
    help="Whether the label is the highest score or the lowest.",
)
@query.tolerance_option
@query.query_options
def command(other: str, best: str, as_json: bool, **given: Any) -> None:
    """Find where two networks differ most, and whether their labels do.

    The options for reading a model apply to both.
    """
    network, domain, limits = query.read_query(**given)
    second = read_model(other, **query.loading_of(given))
    result = compare(network, second, domain, best=best, **limits)
    lines = ["The gap between the outputs grows without bound."]
    if result.max_gap < math.inf:
        limit = query.up(result.upper)
        lines = ["No gap is larger." if limit == query.down(result.max_gap) else f"No gap is above {limit}."]
    if result.witness is not None:
        lines.insert(
            0, f"The outputs differ by {query.down(result.max_gap)} at {query.vector(result.witness)}."
        )
    if result.disagreement is not None:
        lines += [
            f"The labels differ at {query.vector(result.disagreement)}.",
            *query.caveats(result.precision),
        ]
    elif result.same_labels is None and result.complete:
        lines.append("The labels were not compared: a model's outputs do not rank as its logits do.")
    else:
        lines.append(
            "The labels are the same everywhere." if result.same_labels else "The labels may differ."
        )
    query.finish_bounds(as_json, query.facts_of(result, network.head or second.head), lines)
