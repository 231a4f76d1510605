"""The room for the traversal's own folds, and what it needs to know of the network to plan them."""

import numpy as np

from regions._base import Floats, Ints
from regions._enumerate.blocks import NetworkBlocks
from regions._enumerate.flat_network import FlatNetwork, aligned_zeros
from regions._enumerate.kernels.folds import LINKS_FOR_A_UNIT
from regions._enumerate.kernels.state import CHUNK, MOST_FOLDS, Folds, VertexCells
from regions._jit.simd import VLEN, padded

_MOST_VARIABLES = 4096  # of all the folds on the stack
_MOST_LINKS = 1 << 19
_MOST_IN_TAILS = 1 << 25  # floats. That is address space, of which a run touches only what it needs.
_ITEMS_FOR_A_VARIABLE = 8

_LEAST_WORK = 600  # after the stage in hand, for a fold to pay
# A fold's variables, over the root of the work that it replaces.
_SHRINKING = 0.55
_SHRINKING_TO_PRUNE = (
    2.0  # for folds of folds in a run that prunes, since a larger one may drop a larger cell
)


def fold_room(flat_net: FlatNetwork, ws: VertexCells, *, prunes: bool) -> Folds:
    """For a workspace that has its network. A run that ``prunes`` folds even where it cannot keep the fold."""
    folds = Folds()
    _describe_network(flat_net, ws.stages, folds)
    if not (prunes or flat_net.heuristics.may_fold):
        folds.work_after = np.zeros_like(folds.work_after)
    folds.least_work, folds.fewest_pending = (1, 1) if prunes else (_LEAST_WORK, 2)
    folds.shrinking = np.array([_SHRINKING, _SHRINKING_TO_PRUNE if prunes else _SHRINKING])

    is_used = folds.work_after.max(initial=0) >= folds.least_work
    variables = min(_MOST_VARIABLES, 2 * ws.gates) if is_used else 0
    blocks = flat_net.blocks if is_used else NetworkBlocks.of([])
    folds.first_network_block, folds.network_nodes, folds.network_links = blocks[:3]
    folds.network_sources, folds.network_weights = blocks[3:]
    _allocate_stack(ws, folds, variables)
    _allocate_forms(flat_net, ws, folds, variables)
    return folds


def _describe_network(flat_net: FlatNetwork, count: int, folds: Folds) -> None:
    """Of the first ``count`` stages, which end with the last gates."""
    work, groups = np.zeros((2, count + 1))
    last_readers = np.full(count + 1, -1)  # of each value
    for index, stage in enumerate(flat_net.stages[:count]):
        first = flat_net.first_node[index]
        links = flat_net.link_offsets[first + stage.width] - flat_net.link_offsets[first]
        work[index] = links / 2 + LINKS_FOR_A_UNIT * stage.width  # half the sources are off
        groups[index] = stage.width * stage.gated if stage.pools is None else len(stage.pools) - 1
        last_readers[[source for source, _ in stage.sources]] = index
    folds.work_after, folds.groups_after = _sums_after(work), _sums_after(groups)
    folds.work_after[np.cumsum(groups) == 0] = 0  # no cell is cut before the first gates
    folds.last_readers = last_readers[1:].copy()
    folds.reads_inputs_after = (np.arange(count) < last_readers[0]).astype(np.int64)
    folds.first_input, folds.inputs = flat_net.first_input, flat_net.inputs


def _sums_after(values: Floats) -> Ints:
    return (values.sum() - np.cumsum(values)).astype(np.int64)


def _allocate_stack(ws: VertexCells, folds: Folds, variables: int) -> None:
    items = _ITEMS_FOR_A_VARIABLE * variables + VLEN
    folds.variable_room, folds.item_room = ws.stride + variables, items
    folds.link_room = min(_MOST_LINKS, items * (variables + CHUNK) // VLEN)
    folds.depths, folds.first_stages = np.zeros((2, MOST_FOLDS + 1), np.int64)
    folds.stage_variables, folds.stage_blocks = np.zeros((2, (MOST_FOLDS + 1) * (ws.stages + 1)), np.int64)

    places = folds.variable_room + CHUNK if variables else 0
    folds.owners, folds.variable_items = np.zeros((2, places), np.int64)
    folds.sizes, folds.middles, folds.spreads, folds.variable_errors = np.zeros((4, places))
    folds.variable_rows = aligned_zeros(places * VLEN)
    folds.item_nodes, folds.item_starts, folds.item_ends, folds.item_places = np.zeros((4, items), np.int64)
    folds.item_leans, folds.item_norms, folds.item_errors = np.zeros((3, items))
    folds.item_heads = aligned_zeros(items * VLEN)
    folds.block_links = np.zeros(items + 1, np.int64)
    folds.link_variables = np.zeros(folds.link_room, np.int64)
    folds.link_weights = aligned_zeros(folds.link_room * VLEN)


def _allocate_forms(flat_net: FlatNetwork, ws: VertexCells, folds: Folds, variables: int) -> None:
    forms = folds.variable_room + 1 if variables else 1
    folds.spare_form = forms - 1
    folds.heads = aligned_zeros(forms * VLEN)
    folds.norms, folds.errors = np.zeros((2, forms))
    folds.starts, folds.ends, folds.places = np.zeros((3, forms), np.int64)
    folds.arena_room = CHUNK + min(_MOST_IN_TAILS, 2 * forms * padded(variables, CHUNK))
    folds.arena = aligned_zeros(folds.arena_room)

    group = int(np.diff(flat_net.pool_offsets).max(initial=1))
    terms = max(int(np.diff(flat_net.first_read).max()), variables, group) + 2
    folds.term_sources, folds.term_links = np.zeros((2, terms), np.int64)
    folds.term_weights = np.zeros(terms)
    folds.block_forms, folds.lanes = np.zeros(VLEN, np.int64), aligned_zeros((VLEN + 3) * VLEN)
    folds.group_nodes, folds.group_chances = np.zeros((2, group), np.int64)
    folds.group_gains, folds.group_lows, folds.group_highs = np.zeros((3, group))
    folds.corners, folds.radius = aligned_zeros(padded(ws.room) * ws.dim), np.zeros(1)
    folds.constant = np.eye(VLEN)[ws.dim]
