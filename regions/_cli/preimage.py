"""``regions preimage``."""

from decimal import Decimal
from typing import Any

import click

from regions._api.preimage import preimage
from regions._cli import query
from regions._cli.subject import model_argument


@click.command()
@model_argument
@click.option("--where", required=True, metavar="CONDITION", help='The set of outputs, as in "y0 >= y1".')
@query.query_options
def command(where: str, as_json: bool, **given: Any) -> None:
    """Find the inputs that meet a condition, as polyhedra.

    --json lists them, each as A x <= b.
    """
    network, domain, limits = query.read_query(**given)
    result = preimage(network, domain, where, **limits)
    count = len(result.polyhedra)
    lines = [f"Found {count:,} polyhedr{'on' if count == 1 else 'a'} on which {where}."]
    if result.share is not None:
        share = f"{result.share:.6%}"
        if not result.complete and result.upper is not None:
            least, most = (
                Decimal(bound) for bound in (query.down(result.share, 8), query.up(result.upper, 8))
            )
            share = f"between {least:%} and {most:%}"
        lines.append(f"The preimage takes {share} of the domain's volume.")
    polyhedra = [{"A": polyhedron.A, "b": polyhedron.b} for polyhedron in result.polyhedra]
    query.finish_bounds(as_json, query.facts_of(result, network.head) | {"polyhedra": polyhedra}, lines)
