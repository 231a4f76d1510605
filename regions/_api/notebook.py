"""How networks, regions and partitions show in a notebook: plain HTML, with no scripts."""

import base64
import io
from html import escape

from regions._complex.cell import Region
from regions._complex.description import describe_region
from regions._complex.subdivision import Partition
from regions._model.network import Network
from regions._model.stage import Stage
from regions._report.tables import claim, counts_by_layer, paragraphs, shape, table

_MOST_REGIONS_DRAWN = 20_000  # so that evaluating a cell stays quick


def network_html(network: Network) -> str:
    gated = [stage for stage in network._stages if stage.gated]
    rows = [(layer, stage.name, _gates(stage), stage.width) for layer, stage in enumerate(gated, start=1)]
    classes = [f"Classes: {', '.join(network.classes)}"] if network.classes else []
    notes = paragraphs([*classes, *(f"Note: {note}" for note in network.notes)])
    return (
        f"<div><b>Network {shape(network)}</b>{table(('Layer', 'Name', 'Gates', 'Units'), rows)}{notes}</div>"
    )


def region_html(region: Region) -> str:
    heading, _, body = describe_region(region).partition("\n")
    return f"<div><b>{escape(heading)}</b><pre>{escape(body)}</pre></div>"


def partition_html(part: Partition) -> str:
    return f"<div><b>{escape(claim(part))}</b>{counts_by_layer(part)}{_picture(part)}</div>"


def _gates(stage: Stage) -> str:
    if stage.pools is not None:
        return "max"
    assert stage.slopes is not None
    return "ReLU" if not stage.slopes.any() else "abs" if (stage.slopes == -1).all() else "leaky ReLU"


def _picture(part: Partition) -> str:
    dim = len(part._problem.free)
    if dim not in (1, 2) or not part.complete or len(part) > _MOST_REGIONS_DRAWN:
        return ""
    from matplotlib.figure import Figure

    from regions import plot

    figure, png = Figure(figsize=(5.6, 4.2), layout="compressed"), io.BytesIO()
    (plot.partition if dim == 2 else plot.function)(part, ax=figure.add_subplot())
    figure.savefig(png, format="png", dpi=110, bbox_inches="tight")
    return f'<img alt="The regions" src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'
