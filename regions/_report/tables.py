"""Pieces of HTML. Every value passes through ``escape`` here, so that users' text stays text."""

from collections.abc import Iterable, Sequence
from html import escape

from regions._complex.description import counted
from regions._complex.subdivision import Partition
from regions._model.network import Network


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], name: str = "") -> str:
    head = "".join(f"<th>{escape(heading)}</th>" for heading in headings)
    body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows)
    return (
        f'<table class="{name}">{f"<thead><tr>{head}</tr></thead>" * bool(head)}<tbody>{body}</tbody></table>'
    )


def paragraphs(texts: Iterable[str]) -> str:
    return "".join(f"<p>{escape(text)}</p>" for text in texts)


def shape(network: Network) -> str:
    return " \u2192 ".join(f"{width:,}" for width in (network.input_dim, *network.widths, network.output_dim))


def claim(part: Partition) -> str:
    found = counted(len(part), "activation region")
    return f"{'Exactly' if part.complete else 'Incomplete: at least'} {found} on {part.domain}"


def counts_by_layer(part: Partition) -> str:
    rows = zip(range(1, len(part.layer_counts) + 1), part.network.widths, part.layer_counts, strict=True)
    return table(
        ("Layer", "Units", "Regions after it" if part.complete else "Regions, at least"), rows, "counts"
    )


def _cell(value: object) -> str:
    return f"<td>{value:,}</td>" if isinstance(value, int) else f"<td>{escape(str(value))}</td>"
