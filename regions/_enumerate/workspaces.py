"""The workspaces that the kernels run in."""

from functools import cache
from typing import TypeVar

import numpy as np

from regions._base import InputError, Ints
from regions._enumerate.flat_network import aligned_zeros
from regions._enumerate.kernels.folds import FOLD_ROOM, FORM_SPAN
from regions._enumerate.kernels.rows import SPARE_COLUMNS
from regions._enumerate.kernels.simplex import HEADER
from regions._enumerate.kernels.state import PANEL, Cells, RowState, TableauCells, VertexCells
from regions._enumerate.kernels.ties import PRIME_BITS, PRIME_COUNT
from regions._enumerate.prepared import PreparedProblem
from regions._exact.numbers import grain, primes_below
from regions._jit.simd import VLEN, padded

MAX_ROW_BYTES = 8 << 30

_STACK_BYTES = 1 << 27
_COPIED = (
    "kind storage first_node width first_margin first_pool first_read first_weight most_terms largest_row_sum "
    "largest_bias underflow reads doubles singles link_offsets link_columns link_weights pool_offsets pool_of"
)

AnyRows = TypeVar("AnyRows", bound=RowState)


def with_rows(prepared: PreparedProblem, ws: AnyRows, variables: int = 0) -> AnyRows:
    """Fill in the part of a workspace that holds the network, with room for a fold's ``variables``."""
    flat_net, dim = prepared.flat_net, prepared.frame.dim
    for name in _COPIED.split():
        setattr(ws, name, getattr(flat_net, name))
    gated = [index for index, stage in enumerate(flat_net.stages) if stage.gated]
    ws.dim, ws.gates, ws.all_stages = dim, flat_net.gates, len(prepared.problem.stages)
    ws.stages, ws.fixed_stages = (gated[-1] + 1, gated[0] + 1) if gated else (0, ws.all_stages)
    ws.pattern_bytes, ws.first_side = prepared.problem.pattern_bytes, flat_net.first_side
    ws.exact_below = flat_net.exact_below(grain(np.append(prepared.frame.centre, prepared.frame.scale)))
    columns = dim + 1 + variables + SPARE_COLUMNS
    _allocate_nodes(prepared, ws, columns)
    _write_frame(prepared, ws)
    most_reads = int(np.diff(flat_net.first_read).max())
    ws.sources = aligned_zeros((most_reads + 1) * padded(columns) * (1 + ws.precise))
    ws.source_errors, ws.source_columns = np.zeros(most_reads), _ints(most_reads + 1)
    return ws


def _allocate_nodes(prepared: PreparedProblem, ws: RowState, columns: int) -> None:
    flat_net = prepared.flat_net
    ws.stride = nodes = padded(flat_net.first_side + 2 * ws.dim + PANEL, 32) + VLEN  # odd, for the cache
    if 8 * nodes * ws.dim > MAX_ROW_BYTES:
        raise InputError(
            f"{nodes:,} units in {ws.dim:,} dimensions need more than {MAX_ROW_BYTES >> 30} GB; "
            "analyze a slice, or a box that holds most inputs fixed"
        )
    extra = nodes - flat_net.first_side
    ws.bias, ws.slope = np.pad(flat_net.bias, (0, extra)), np.pad(flat_net.slope, (0, extra))
    ws.stage_of = np.append(flat_net.stage_of, np.full(extra, -1))
    ws.wall = np.append(flat_net.wall, np.full(extra, -1))
    ws.twin = np.append(flat_net.twin, 2 * np.arange(flat_net.first_side, nodes))
    ws.central = np.pad(flat_net.unbiased * (not prepared.frame.centre.any()), (0, extra))
    ws.on = (np.arange(nodes) >= flat_net.first_input).astype(np.uint8)
    ws.on_words = ws.on.view(np.int64)
    ws.rival = np.full(nodes, -1)
    ws.norm, ws.error, ws.rows = (aligned_zeros(nodes * count) for count in (1, 1, columns))
    ws.precise = flat_net.heuristics.precise
    ws.fine_error, ws.low_rows = np.zeros(nodes), np.zeros(nodes * columns * ws.precise)


def _write_frame(prepared: PreparedProblem, ws: RowState) -> None:
    """The rows of the inputs, of the box's sides and of the constant, all exact."""
    frame, dim, inputs = prepared.frame, ws.dim, prepared.problem.dim
    rows, axes = ws.rows.reshape(-1, ws.stride), np.arange(dim)
    first, sides = prepared.flat_net.first_input, ws.first_side + np.arange(2 * dim)
    rows[axes, first + frame.axes], rows[dim, first : first + inputs] = frame.scale, frame.centre
    ws.norm[first : first + inputs] = abs(frame.centre)
    ws.norm[first + frame.axes] += frame.scale

    constants = np.column_stack([-frame.lower, frame.upper]).ravel()
    rows[np.repeat(axes, 2), sides], rows[dim, sides] = np.tile([1.0, -1.0], dim), constants
    ws.norm[sides], ws.central[sides] = 1 + abs(constants), constants == 0
    rows[dim, ws.first_side + 2 * dim] = ws.norm[ws.first_side + 2 * dim] = 1.0

    polytope = prepared.flat_net.nodes(-1)
    ws.wall[sides] = ws.gates + np.column_stack([frame.axes, inputs + frame.axes]).ravel()
    ws.wall[polytope] = ws.gates + 2 * inputs + np.arange(len(polytope))
    ws.limits = polytope if frame.bounded else np.append(sides[np.isfinite(constants)], polytope)
    ws.limit_count = len(ws.limits)


def _cells(prepared: PreparedProblem, ws: Cells, cell_bytes: int, most_asked: int, unknowns: int) -> None:
    ws.slots = 64 if 64 * cell_bytes < _STACK_BYTES else 16
    ws.home = np.arange(ws.slots)
    ws.slot_stage, ws.slot_choice, ws.pending_count = _ints(ws.slots), _ints(ws.slots), _ints(ws.slots)
    ws.pending_stride = int(prepared.flat_net.width.max())
    ws.pending = _ints(ws.slots * ws.pending_stride)
    ws.path = np.zeros(ws.gates + 1, dtype=np.uint8)
    ws.centre, ws.answer = np.zeros(padded(ws.dim + 1)), np.zeros(ws.dim + 1)

    equations = ws.dim + 1 if isinstance(ws, TableauCells) else most_asked
    ws.asked, ws.chosen, ws.hint = _ints(most_asked), _ints(most_asked), np.zeros(most_asked)
    ws.spanning = np.zeros(ws.stride, dtype=np.uint8)
    ws.equation_errors, ws.residuals = np.zeros(most_asked), np.zeros(most_asked)
    ws.matrix = aligned_zeros(equations * padded(unknowns))
    ws.inverse = aligned_zeros((2 * equations + 1) * padded(unknowns))
    ws.residues, ws.primes = _ints(2 * (equations + 1) * (ws.dim + 1)), _primes()


def vertex_cells(prepared: PreparedProblem, room: int, words: int) -> VertexCells:
    foldable = prepared.flat_net.heuristics.foldable
    ws = with_rows(prepared, VertexCells(), FOLD_ROOM if foldable.any() else 0)
    ws.foldable, ws.folded_from, ws.first_open = foldable, ws.stages, _ints(ws.stages + 1)
    ws.open_nodes, ws.forms = _ints(FOLD_ROOM), aligned_zeros(FOLD_ROOM * FORM_SPAN)
    ws.form_errors, ws.leans, ws.sizes, ws.middles, ws.spreads = np.zeros((5, FOLD_ROOM))
    ws.variable_rows, ws.variable_errors = aligned_zeros(FOLD_ROOM * VLEN), np.zeros(FOLD_ROOM)
    ws.room, ws.words = room, words
    _cells(prepared, ws, room * (VLEN + 1 + words) * 8, 64 * words + 1, VLEN)
    ws.lower, ws.upper = prepared.frame.lower, prepared.frame.upper
    ws.vertex_count, ws.planes = _ints(ws.slots), _ints(ws.slots * 64 * words)
    ws.vertices, ws.radius = aligned_zeros(ws.slots * room * VLEN), np.zeros(ws.slots * room)
    ws.contacts = _ints(ws.slots * room * words)
    ws.form, ws.chunk = aligned_zeros(VLEN), aligned_zeros(10 * VLEN)
    ws.heights, ws.doubts = np.zeros((2, room))
    ws.signs, ws.positives, ws.negatives, ws.outer_contacts = _ints(4 * room).reshape(4, room)
    ws.masks, ws.faces = _ints((VLEN + 1) * words), _ints((VLEN + 1) * (room + 2))
    return ws


def tableau_cells(prepared: PreparedProblem, room: int) -> TableauCells:
    ws, frame = with_rows(prepared, TableauCells()), prepared.frame
    ws.bounded, ws.real_sides = frame.bounded, frame.bounded and frame.real_sides
    ws.variables = variables = ws.dim + (not frame.bounded)
    ws.room, ws.span, ws.crossed = room, padded(variables + 2), -1
    _cells(prepared, ws, (HEADER + room) * ws.span * 8, room + ws.span, variables + 1)
    lower, upper = (frame.lower, frame.upper) if frame.bounded else (-np.ones(variables), np.ones(variables))
    ws.lower, ws.upper = np.append(lower, [-np.inf, 0]), np.append(upper, [1, np.inf])
    ws.box_lower, ws.box_upper = (np.concatenate([side, [0, 1], np.zeros(VLEN)]) for side in (lower, upper))
    ws.cut_nodes, ws.cut_rows, ws.cut_errors = _ints(room), aligned_zeros(room * ws.span), np.zeros(room)
    ws.cut_count, ws.certain = _ints(ws.slots), np.zeros(ws.slots, dtype=np.uint8)
    ws.tableaux = aligned_zeros(ws.slots * (HEADER + room) * ws.span)
    ws.basic, ws.nonbasic = _ints(ws.slots * room), _ints(ws.slots * ws.span)
    ws.ratios, ws.combination = aligned_zeros(2 * ws.span), aligned_zeros(ws.span)
    ws.candidates = _ints(ws.gates + ws.limit_count + 1)
    ws.kept = np.zeros(len(ws.candidates), dtype=np.uint8)
    return ws


def _ints(size: int) -> Ints:
    return np.zeros(size, dtype=np.int64)


@cache
def _primes() -> Ints:
    return np.fromiter(primes_below(2 << PRIME_BITS), dtype=np.int64, count=PRIME_COUNT)
