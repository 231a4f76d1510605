"""The stored columns of a folded problem, in terms of the network itself or of the problem's chart."""

from dataclasses import replace

import numpy as np

from regions._base import Floats, Ints, paced
from regions._enumerate.table import Columns
from regions._model import Problem


def whole_points(problem: Problem, columns: Columns) -> Floats:
    """In all the coordinates, of which the table may hold only the free ones."""
    return columns.points if columns.points.shape[1] == problem.dim else problem.lifted(columns.points)


def unfolded_walls(problem: Problem, walls: Ints) -> Ints:
    """The network's own numbers for these walls of a fold."""
    assert problem.fold is not None
    of_domain = problem.network_offsets[-1] + np.arange(problem.wall_count - problem.gate_count)
    return np.append(problem.fold.gates, of_domain)[walls]


def unfolded_columns(problem: Problem, columns: Columns) -> Columns:
    """With the network's own patterns and walls."""
    fold = problem.fold
    assert fold is not None
    packed = np.tile(np.packbits(fold.common, bitorder="little"), (len(columns), 1))
    states = problem.unpack(columns.packed)
    for unit, source in paced(zip(fold.units.tolist(), fold.sources.tolist(), strict=True), len(columns)):
        packed[:, unit >> 3] |= states[:, source] << (unit & 7)
    walls = unfolded_walls(problem, columns.walls).astype(np.int32)  # type: ignore[arg-type]
    return replace(columns, packed=packed, points=whole_points(problem, columns), walls=walls)


def columns_on_chart(problem: Problem, columns: Columns) -> Columns:
    """For a box whose chart has only the free coordinates, and so only their sides."""
    gates = problem.gate_count
    walls = np.concatenate([np.arange(gates), gates + problem.free, gates + problem.dim + problem.free])
    return replace(columns, walls=np.searchsorted(walls, columns.walls).astype(np.int32))
