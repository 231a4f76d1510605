"""The data behind the report's map. Places are fractions of the window; formulas are unscaled."""

import base64
import math
import zlib
from typing import Any

import numpy as np
import shapely
from matplotlib.colors import to_hex
from numpy.typing import NDArray

from regions import _planner as planner
from regions._base import Floats, InputError, Ints
from regions._geometry.measures import MEASURES
from regions._geometry.subdivision import Subdivision
from regions._heads.thresholds import Rule
from regions._model import Problem, Slice, outputs_of
from regions.plot._classes import class_key
from regions.plot._colours import ACCENT, INK, class_colours, layer_colours, pattern_colours, tint
from regions.plot._fills import Shading, area_shading, measure_shadings
from regions.plot._images import SliceImages
from regions.plot._line import Curve
from regions.plot._mesh import Mesh
from regions.plot._overlays import label_colours
from regions.plot._scales import fractions, ticks_of
from regions.plot._scene import Scene

_BYTES_OF_A_SHAPE = 250  # four corners, four inequalities and the measures
_SHADES, _MOST_TICKS, _LARGEST_IMAGE = 256, 6, 256
_FEW_OUTPUTS, _SAMPLES = 10, 1000
_MOST_BYTES = 200 << 20  # of arrays; a browser cannot hold much more in one string


def require_room(part: Subdivision) -> None:
    if (size := _size(part, _fewest_outputs(part))) > _MOST_BYTES:
        raise InputError(
            f"a report of {len(part):,} regions needs about {size >> 20:,} MB, over the limit of "
            f"{_MOST_BYTES >> 20} MB; use a smaller --box, or regions plot"
        )


def most_mapped(problem: Problem) -> int:
    """About how many regions a map has room for. A fold would leave it few outputs and few gates."""
    if planner.may_fold(problem):
        return _MOST_BYTES // _region_bytes(_FEW_OUTPUTS, min(problem.gate_count, planner.MOST_OPEN_GATES))
    return _MOST_BYTES // _region_bytes(problem.network.output_dim, problem.gate_count)


def _fewest_outputs(part: Subdivision) -> int:
    """On a small window of an image classifier, few of the many classes matter."""
    return min(part.network.output_dim, _FEW_OUTPUTS) if part.problem.fold else part.network.output_dim


def _size(part: Subdivision, outputs: int) -> int:
    return len(part) * _region_bytes(outputs, part.problem.gate_count)


def _region_bytes(outputs: int, gates: int) -> int:
    return 24 * outputs + gates // 8 + _BYTES_OF_A_SHAPE


def shown_outputs(part: Subdivision) -> Ints:
    """All of them if there is room, or else those that come nearest to the top."""
    if _size(part, part.network.output_dim) <= _MOST_BYTES:
        return np.arange(part.network.output_dim)
    values = outputs_of(part.problem.stages, part.points[:: 1 + len(part) // _SAMPLES])
    return np.sort(
        np.argsort(-(values - values.max(axis=1, keepdims=True)).max(axis=0))[: _fewest_outputs(part)]
    )


def payload(scene: Scene, rule: Rule | None) -> dict[str, Any]:
    part, problem = scene.part, scene.part.problem
    rows, gates = part.inequalities(), problem.layer_offsets.tolist()
    colours = [pattern_colours(part.packed, end, problem.gate_count) for end in gates[1:] or gates]
    outputs = shown_outputs(part)
    view = _plane(scene, rule) if part.dim == 2 else _line(scene)
    view["arrays"] |= {
        "rows": _encoded(np.column_stack([rows.A, rows.b]), "<f8"),
        "rowUnits": _encoded(rows.units, "<i4"),
        "rowGates": _encoded(part.facet_walls[0], "<i4"),
        "rowOffsets": _encoded(rows.offsets, "<i4"),
        "patterns": _encoded(part.packed, "u1"),
        "maps": _encoded(part.joined(lambda batch: batch.maps[:, outputs]), "<f8"),
        "colours": _encoded(np.round(255 * np.array(colours)), "u1"),
    }
    if (images := SliceImages.of(scene)) is not None:
        step = math.ceil(max(images.origin.shape) / _LARGEST_IMAGE)
        forms = np.concatenate([images.origin[None], images.directions])[:, ::step, ::step]
        view["arrays"]["images"], view["imageSize"] = _encoded(forms, "<f4"), forms.shape[1:3]
    names = [*MEASURES, *["data_points"] * (scene.points is not None)]
    shadings = area_shading(part, np.arange(len(part))), *measure_shadings(scene, names)
    return view | {
        "measures": list(map(_measure, ["area", *names], shadings)),
        "dim": part.dim,
        "outputNames": [scene.output_name(index) for index in outputs],
        "variables": scene.names,
        "layerOffsets": gates,
        "folded": problem.fold is not None,
        "layerCounts": part.layer_counts,
        "layerColours": [to_hex(colour) for colour in layer_colours(len(gates) - 1)],
        "accent": ACCENT,
    }


def _measure(fill: str, found: Shading) -> dict[str, Any]:
    """A value and a shade for each region, with the colours and ticks that ``regions plot`` would give."""
    places = fractions(found.scale, np.clip(found.values, *found.scale.get_clim()))
    ticks, labels = ticks_of(found.scale, _MOST_TICKS)
    return {
        "id": fill,
        "name": found.name,
        "values": _encoded(found.values, "<f8"),
        "shades": _encoded(np.minimum(_SHADES * places, _SHADES - 1), "u1"),
        "ramp": [to_hex(colour) for colour in found.scale.cmap((np.arange(_SHADES) + 0.5) / _SHADES)],
        "ticks": list(zip(fractions(found.scale, ticks).tolist(), labels, strict=True)),
    }


def _plane(scene: Scene, rule: Rule | None) -> dict[str, Any]:
    mesh = Mesh.of(scene.part)

    def placed(points: Floats) -> Floats:
        return (points - scene.lower) / (scene.upper - scene.lower)

    def paths(lines: Any) -> list[Any]:
        return [placed(shapely.get_coordinates(line)).round(8).tolist() for line in lines]

    view = _outlines(placed(mesh.corners), mesh.layers, mesh.offsets, scene.lower, scene.upper)
    if rule is not None:
        classes = scene.class_map(rule)
        view["boundary"] = paths(classes.boundary.geoms)
        view["classes"] = [
            {
                "name": class_key(classes, index),
                "colour": to_hex(tint(class_colours(index))[0]),
                "rings": paths(shapely.get_rings(shapely.get_parts(classes.polygons[index]))),
            }
            for index in classes.present
        ]
    if scene.points is not None:
        view["points"] = _points(placed(scene.points), label_colours(scene))
    if scene.anchors is not None and isinstance(scene.part.domain, Slice):
        view["anchors"] = placed(scene.anchors).tolist()
    return view


def _line(scene: Scene) -> dict[str, Any]:
    """Each region as a strip under the graph."""
    graph = Curve.of(scene.part)
    margin = np.ptp(graph.values) / 10 or 1
    lower = np.append(scene.lower, graph.values.min() - margin)
    upper = np.append(scene.upper, graph.values.max() + margin)
    x = (graph.knots - lower[0]) / (upper[0] - lower[0])
    ranks = np.argsort(graph.order)
    sides = np.column_stack([x[ranks], x[ranks + 1]])[:, [0, 1, 1, 0]]
    corners = np.stack(np.broadcast_arrays(sides, [0, 0, 1, 1]), axis=2)
    ends = np.append(0, scene.part.problem.wall_units(graph.walls)[:, 0])
    layers = np.column_stack([0 * ranks, ends[ranks + 1], 0 * ranks, ends[ranks]])
    view = _outlines(corners, layers, 4 * np.arange(len(x)), lower, upper)
    heights = (graph.values.T - lower[1]) / (upper[1] - lower[1])
    colours = class_colours(np.arange(len(heights))) if len(heights) > 1 else [INK]
    view["curves"] = [
        {
            "name": scene.output_name(index),
            "colour": to_hex(colour),
            "path": np.column_stack([x, y]).round(8).tolist(),
        }
        for index, (y, colour) in enumerate(zip(heights, colours, strict=True))
    ]
    if scene.points is not None and scene.labels is not None and scene.labels.dtype.kind == "f":
        places = (np.column_stack([scene.points, scene.labels]) - lower) / (upper - lower)
        view["points"] = _points(places, [INK] * len(places))
    return view


def _outlines(corners: Floats, layers: Any, offsets: Any, lower: Floats, upper: Floats) -> dict[str, Any]:
    arrays = {
        "corners": _encoded(corners, "<f4"),
        "edgeLayers": _encoded(layers, "<i4"),
        "offsets": _encoded(offsets, "<i4"),
    }
    extras: dict[str, Any] = {name: [] for name in ("boundary", "classes", "curves", "points", "anchors")}
    return {"arrays": arrays, "lower": lower.tolist(), "upper": upper.tolist(), **extras}


def _points(places: Floats, colours: Any) -> list[Any]:
    return [[*place, to_hex(colour)] for place, colour in zip(places.round(7).tolist(), colours, strict=True)]


def _encoded(values: NDArray[Any], kind: str) -> dict[str, str]:
    packed = zlib.compress(np.ascontiguousarray(values, kind).tobytes(), 4)
    return {"kind": kind.lstrip("<"), "data": base64.b64encode(packed).decode()}
