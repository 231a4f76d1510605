"""What ``info``, ``analyze`` and ``count`` say about a network and its regions."""

import math
from typing import Any

import click
import numpy as np

from regions import theory
from regions._api.partition import Partition
from regions._base import Ints, assurance, counted
from regions._cli.rounds import stopping
from regions._model import Network, Problem
from regions._parallel import current_deadline

_LISTED_UNITS = 6
_MOST_SUMMED = 20_000  # inputs; with more, a bound takes minutes to add up exactly


def network_facts(network: Network) -> dict[str, Any]:
    return {
        "input_dim": network.input_dim,
        "input_shape": network.input_shape,
        "output_dim": network.output_dim,
        "layers": [
            {"name": stage.name, "kind": stage.kind, "units": stage.width} for stage in network.hidden_stages
        ],
        "notes": network.notes,
    }


def network_line(network: Network) -> str:
    hidden = f"{counted(sum(network.widths), 'unit')} in {counted(len(network.widths), 'hidden layer')}"
    return f"{counted(network.input_dim, 'input')}, {hidden}, {counted(network.output_dim, 'output')}"


def upper_bound(problem: Problem) -> tuple[str, str]:
    """The most regions that any weights could give this architecture, and whose bound that is."""
    dim, network = len(problem.free), problem.network
    gated = network.hidden_stages
    if not dim or not gated:
        return "1", "no unit can switch"
    chain = all([k for k, _ in stage.sources] == [index] for index, stage in enumerate(network.stages))
    kinds = {stage.kind for stage in gated}
    if chain and kinds == {"ReLU"} and dim <= _MOST_SUMMED:
        return large_number(theory.serra_upper_bound(dim, network.widths)), "Serra et al."
    # A pool's winner is settled by comparing each two candidates.
    cuts = [
        stage.width if stage.pools is None else int(np.diff(stage.pools) @ (np.diff(stage.pools) - 1)) // 2
        for stage in gated
    ]
    if dim > _MOST_SUMMED:
        digits = sum(_digits_of_zaslavsky(dim, count) for count in cuts)
        return f"10^{math.ceil(digits)}", "Zaslavsky, layer by layer, rounded up"
    bound = math.prod(theory.zaslavsky(dim, count) for count in cuts if count)
    return large_number(bound), "Zaslavsky, layer by layer"


def _digits_of_zaslavsky(dim: int, cuts: int) -> float:
    """No fewer: the binomial coefficients up to ``dim`` add up to at most 2 to the entropy times ``cuts``."""
    share = min(dim / max(cuts, 1), 0.5)
    return -cuts * (share * math.log10(share) + (1 - share) * math.log10(1 - share))


def large_number(number: int) -> str:
    """Never below ``number``."""
    return f"{number:,}" if number < 10**15 else f"10^{math.ceil(math.log10(number))}"


def count_line(found: int, part: Partition, stopped_by: str | None) -> str:
    """``stopped_by`` is None for a complete run."""
    regions, domain = counted(found, "activation region"), part.domain
    if part.arithmetic != "exact":
        line = f"{regions} on {domain} ({assurance(part.arithmetic)})"
        return line if stopped_by is None else f"INCOMPLETE: {line}; {stopped_by} stopped the run"
    if stopped_by is None:
        return f"{regions} on {domain} (exact count)"
    return f"INCOMPLETE: at least {regions} on {domain} (lower bound; {stopped_by} stopped the run)"


def piece_facts(part: Partition) -> dict[str, int]:
    """Empty if the work is stopped."""
    with stopping():
        pieces = part.pieces()
        return {"pieces": len(pieces), "distinct_maps": pieces.distinct_maps}
    click.echo(f"Note: {current_deadline().stopped_by} stopped the count of linear pieces.", err=True)
    return {}


def piece_line(facts: dict[str, Any]) -> str:
    pieces, maps = (
        counted(facts["pieces"], "linear piece"),
        counted(facts["distinct_maps"], "distinct affine map"),
    )
    how = "(exact counts)" if facts["arithmetic"] == "exact" else f"({assurance(facts['arithmetic'])})"
    return f"{pieces} once neighbours with the same map are joined; {maps} {how}"


def unit_list(units: Ints) -> str:
    if len(units) > _LISTED_UNITS:
        return f"{len(units):,} units"
    return ("unit " if len(units) == 1 else "units ") + ", ".join(map(str, units)) if len(units) else "-"


def table_lines(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def print_table(rows: list[list[str]]) -> None:
    click.echo("\n".join(table_lines(rows)))
