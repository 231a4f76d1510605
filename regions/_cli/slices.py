"""The options that choose a slice of a large input space."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import click
import numpy as np

from regions._api.windows import window
from regions._base import Extent, Floats, InputError, real_array
from regions._cli import options
from regions._cli.inputs import file_names, image_options
from regions._cli.options import combined, read_domain
from regions._cli.tables import read_data, table_options
from regions._enumerate.folding import window_options
from regions._model import MAX_WINDOW_DIM, Box, Domain, Network, Slice, fit_domain

_through = click.option(
    "--through",
    metavar="FILE...",
    multiple=True,
    callback=file_names,
    help="Use the segment between two inputs, or a rectangle around three in their plane: image files, or the "
    "rows of a CSV or .npy file. --box is then in distances from the first of them.",
)
_extent = click.option(
    "--extent",
    type=click.Choice(get_args(Extent)),
    help="How far --through reaches: the segment or triangle with the inputs as corners (hull), or the whole "
    "unbounded line or plane (all).",
)
_axes = click.option(
    "--axes", metavar="I,J", help="Vary only these inputs, counted from 0, as in 0,3 or x0,x3."
)
_at = click.option(
    "--at",
    metavar="VALUES|FILE",
    help="Where --axes holds the other inputs: one number, one for each input, or a file with one row. "
    "Default: the middle of --box, or 0.",
)
_window = click.option(
    "--window",
    type=int,
    metavar="N",
    help="Keep only a cube of the box or slice that holds about N regions.",
)
_around = click.option(
    "--around",
    metavar="T,T",
    help="The centre of that cube, in the slice's coordinates. Default: the first input of --through.",
)
domain_options = combined(
    options.box, _through, _extent, image_options, table_options, _axes, _at, _window, _around
)


def read_slice(
    network: Network,
    box: str | None,
    through: Floats | None = None,
    axes: str | None = None,
    at: str | None = None,
    names: Sequence[str] | None = None,
    extent: Extent | None = None,
) -> Domain | None:
    """The domain that ``--box`` and the slice options describe. ``--axes`` may use the inputs' ``names``."""
    if through is not None and axes is not None:
        raise InputError("give --through or --axes, not both")
    if at is not None and axes is None:
        raise InputError("--at fixes the inputs that --axes leaves out, so it needs --axes")
    if extent is not None and through is None:
        raise InputError("--extent says how far the slice of --through reaches, so it needs --through")
    if extent is not None and box is not None:
        raise InputError("give --extent or --box, not both: each says how far the slice reaches")
    domain = read_domain(box)
    if through is not None:
        return _slice_through(through, domain, extent)
    if axes is not None:
        return _slice_along(network, axes, at, names, domain)
    return domain


def narrowed(network: Network, domain: Domain | None, count: int | None, around: str | None) -> Domain | None:
    """By ``--window`` and ``--around``."""
    if count is None:
        if around is not None:
            raise InputError("--around is the centre of --window, so it needs --window N")
        return domain
    try:
        centre = None if around is None else [float(value) for value in around.split(",")]
    except ValueError:
        raise InputError(f"--around takes coordinates, as in 0.5,2, not {around!r}") from None
    chosen = window(network, domain, count, around=centre)
    box = chosen.domain if isinstance(chosen, Slice) else chosen
    if isinstance(box, Box) and len(box.lower) <= MAX_WINDOW_DIM:
        described = window_options(chosen, box.lower, box.upper)
    else:
        described = str(chosen)
    click.echo(f"Note: the window is {described}.", err=True)
    return chosen


def _slice_through(points: Floats, domain: Any, extent: Extent | None) -> Slice:
    if len(points) not in (2, 3):
        raise InputError(
            f"--through needs two inputs for a segment or three for a plane, but was given {len(points)}"
        )
    return Slice.through(*points, domain=domain, extent=extent)


def _slice_along(
    network: Network, axes: str, at: str | None, names: Sequence[str] | None, domain: Any
) -> Slice:
    dim = network.input_dim
    origin, headings = (None, None) if at is None else fixed_input(at, network)
    chosen = [
        _axis(name.strip(), dim, names or headings or network.input_names or ()) for name in axes.split(",")
    ]
    if len(set(chosen)) < len(chosen):
        raise InputError(f"--axes {axes} names an input twice")
    middle = np.zeros(dim)
    if isinstance(domain, Box) and (domain.lower.ndim == 0 or len(domain.lower) == dim > len(chosen)):
        whole: Any = fit_domain(domain, dim)
        finite = np.isfinite(whole.lower) & np.isfinite(whole.upper)
        middle[finite] = whole.lower[finite] / 2 + whole.upper[finite] / 2
        middle = np.clip(middle, whole.lower, whole.upper)
        domain = Box(whole.lower[chosen], whole.upper[chosen])
    if origin is None:
        origin = middle
        if len(chosen) < dim:
            place = "the middle of the box" if middle.any() else "0"
            click.echo(f"Note: the other inputs are held at {place}; --at sets them.", err=True)
    directions = np.zeros((len(chosen), dim))
    directions[range(len(chosen)), chosen] = 1
    return Slice(np.where(directions.any(axis=0), 0, origin), directions, domain)


def _axis(name: str, dim: int, names: Sequence[str]) -> int:
    if name in names:
        return names.index(name)
    index = name.lower().removeprefix("x").removeprefix("_")
    if not index.isdecimal() or int(index) >= dim:
        raise InputError(f"there is no input {name!r}: --axes takes indices from 0 to {dim - 1}, or headings")
    return int(index)


def fixed_input(at: str, network: Network, option: str = "--at") -> tuple[Floats, Sequence[str] | None]:
    dim = network.input_dim
    try:
        values = [float(value) for value in at.split(",")]
    except ValueError:
        if not Path(at).suffix[1:].isalpha():
            raise InputError(
                f"{option} takes numbers, as in 0.5,0,1, or a CSV or .npy file, not {at!r}"
            ) from None
        points, _, names, _ = read_data(at, network)
        if len(points) != 1:
            raise InputError(f"{option} needs one input, but {at} has {len(points)}") from None
        return points[0], names
    if len(values) not in (1, dim):
        raise InputError(
            f"{option} has {len(values)} numbers, but needs one, or one for each of {dim} inputs"
        )
    return np.broadcast_to(real_array(values, option), dim), None
