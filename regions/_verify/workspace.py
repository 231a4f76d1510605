"""Laying a question out for the kernels. Nothing there checks an index, so every size is set here."""

import numpy as np

from regions._base import InputError, paced, ragged_offsets
from regions._exact.numbers import nearest_float
from regions._jit.simd import VLEN, padded
from regions._verify.graph import UNGATED
from regions._verify.kernels.space import NOTES, ROUNDING, Space
from regions._verify.question import Question

MAX_BYTES = 8 << 30

_SLOTS = 128
_FIRST_GATES = 300


def new_space(question: Question) -> Space:
    graph, ws = question.graph, Space()
    ws.inputs, ws.nodes, ws.slopes, ws.slots = graph.inputs, graph.size, graph.slopes, _SLOTS
    ws.opens_level = np.isin(np.arange(graph.size), graph.levels).view(np.uint8)
    ws.finest = 2.0**-24 * np.max([np.maximum(abs(g.lower), abs(g.upper)) for g in question.goals], axis=0)
    _write_sums(ws, question)
    ws.boxes, ws.notes, ws.point = (
        np.zeros(_SLOTS * 2 * ws.inputs),
        np.zeros(_SLOTS * NOTES),
        np.zeros(ws.inputs),
    )
    ws.signs = np.zeros(_SLOTS * ws.nodes, dtype=np.uint8)
    ws.middle, ws.radius, ws.slack, ws.low, ws.high = np.zeros((5, ws.nodes))
    ws.form_length, ws.column = np.zeros((2, ws.nodes), dtype=np.int64)
    ws.numbers = np.zeros(2)
    make_room(ws, min(_FIRST_GATES, int((graph.slopes != UNGATED).sum()) + 1))
    return ws


def _write_sums(ws: Space, question: Question) -> None:
    graph = question.graph
    conditions = [condition for goal in question.goals for condition in goal.conditions]
    terms = [term for condition in conditions for term in condition.terms]
    ends = ragged_offsets(np.array([len(condition.terms) for condition in conditions], dtype=np.int64))[1:]
    ws.offsets = np.append(graph.offsets, graph.offsets[-1] + ends)
    ws.sources = np.append(graph.sources, np.array([node for node, _ in terms], dtype=np.int64))
    ws.weights = np.append(graph.weights, [nearest_float(weight) for _, weight in paced(terms, 1)])
    ws.goal_offsets = graph.size + ragged_offsets(np.array([len(goal.conditions) for goal in question.goals]))
    ws.soft = np.array([False] * graph.size + [c.soft for c in conditions], dtype=np.uint8)
    ws.strict = np.array([False] * graph.size + [c.strict for c in conditions], dtype=np.uint8)


def make_room(ws: Space, gates: int) -> None:
    """Size the forms and rows for this many gates that are open or held."""
    columns, rows = padded(1 + ws.inputs + gates), 2 * gates + int(np.diff(ws.goal_offsets).max()) + 1
    ws.most_gates, ws.stride = gates, columns + VLEN * (columns % 32 == 0)  # a power of two crowds the cache
    if 8 * ws.stride * (ws.nodes + 2 * rows + ws.inputs) > MAX_BYTES:
        raise InputError(
            f"bounding {ws.nodes - ws.inputs:,} units on this domain needs more than {MAX_BYTES >> 30} GB; "
            "use a smaller domain, or a slice"
        )
    longest_sum = max(int(np.diff(ws.offsets).max()), columns, rows)
    ws.numbers[ROUNDING] = (longest_sum + 16) * 2.0**-51
    ws.forms, ws.spread = np.zeros(ws.nodes * ws.stride), np.zeros((columns + 1) * ws.inputs)
    ws.rows, ws.tableau = np.zeros((2, rows * ws.stride))
    ws.row_size, ws.row_slack, ws.multipliers, ws.basic_values, ws.norms = np.zeros((5, rows))
    ws.dials, ws.trial, ws.momentum, ws.steepest = np.zeros((4, rows))
    ws.form, ws.combined, ws.variables, ws.scores, ws.factors = np.zeros((5, columns))
    ws.nonbasic_values, ws.ratios = np.zeros((2, columns))
    ws.owner, ws.chord_row, ws.nonbasic = np.zeros((3, columns), dtype=np.int64)
    ws.row_length, ws.basic = np.zeros((2, rows), dtype=np.int64)
    ws.row_soft, ws.row_condition = np.zeros((2, rows), dtype=np.uint8)
    ws.leans_on, ws.picked = np.zeros(columns, dtype=np.uint8), np.zeros(longest_sum + 1, dtype=np.int64)
