"""The memory that the kernels work in.

A *cell* is a box of inputs with a sign for some gates. On a cell, every node is an affine *form* in variables
that lie in [-1, 1]: column 0 is the constant, then come the inputs that vary, then the output of each gate
whose sign is open. A *row* is a form that is certainly >= 0 at every input of the cell that meets the goal.
"""

from regions._base import Bits, Floats, Ints
from regions._jit.compiler import Counter, Workspace, routine
from regions._jit.simd import VLEN, load, magnitude, multiply_add, splat, store, total

OPEN, OFF, ON, HELD_OFF, HELD_ON = range(5)  # a held sign is a constraint; the others follow from the bounds
GOAL, BOUND, PROMISE, GATES, STALLS, NUMBER, NOTES = range(7)
ROUNDING, LEVEL = range(2)
EXHAUSTED, PAUSED, PROMISING, DOUBTFUL, OVERFLOWED, CROWDED = range(6)

UNDERFLOW = 1e-290


class Space(Workspace):
    # The nodes, then the conditions of every goal, as weighted sums.
    inputs: int
    nodes: int
    offsets: Ints
    sources: Ints
    weights: Floats
    slopes: Floats
    opens_level: Bits
    goal_offsets: Ints
    soft: Bits
    strict: Bits
    numbers: Floats  # ROUNDING bounds the relative error of any sum here; soft conditions must reach LEVEL
    levels: Floats  # of each goal
    finest: Floats  # an input is not split below this radius

    # A stack of cells. A box is its lower sides, then its upper sides.
    slots: int
    top: Counter
    children: Counter
    boxes: Floats
    signs: Bits
    notes: Floats
    doubts_to_skip: Counter  # splitting is often cheaper than settling a doubt exactly
    work: Counter
    work_limit: int
    signs_only: int

    # The value of a node is its form, plus middle + radius * variable[column], to within slack.
    # A slack of zero marks a value that is exactly zero.
    stride: int
    most_gates: int
    crowded: Counter
    columns: Counter
    first_gate: Counter  # the column of the first open gate
    borderline: Counter  # an open gate that needed no column, or -1
    forms: Floats
    form_length: Ints
    middle: Floats
    radius: Floats
    column: Ints
    slack: Floats
    low: Floats
    high: Floats
    picked: Ints

    # For each column: its node, and for a gate its two rows and how its input depends on the box's.
    owner: Ints
    chord_row: Ints
    leans_on: Bits
    spread: Floats

    row_count: Counter
    rows: Floats
    row_length: Ints
    row_size: Floats
    row_slack: Floats
    row_soft: Bits
    row_condition: Bits
    row_sum: Ints  # the node or condition of which the row is a multiple
    row_factor: Floats
    multipliers: Floats
    form: Floats
    combined: Floats

    # For gradient steps on the multipliers.
    dials: Floats
    trial: Floats
    momentum: Floats
    steepest: Floats
    factors: Floats

    # For the linear program.
    tableau: Floats
    basic: Ints
    basic_values: Floats
    norms: Floats
    nonbasic: Ints
    nonbasic_values: Floats
    ratios: Floats

    variables: Floats  # where either of them ends
    point: Floats
    scores: Floats

    # The steps of a certificate, three numbers each. None are written unless there is room.
    steps: Floats
    step_count: Counter
    step_room: int
    next_number: Counter


@routine
def whole_vectors(length: int) -> int:
    return (length + VLEN - 1) & -VLEN


@routine
def clear(form: Floats, start: int, end: int) -> None:
    for c in range(start, end, VLEN):
        store(form, c, splat(0.0))


@routine
def copy_scaled(target: Floats, factor: float, form: Floats, length: int) -> None:
    for c in range(0, length, VLEN):
        store(target, c, splat(factor) * load(form, c))


@routine
def add_scaled(target: Floats, factor: float, form: Floats, length: int) -> None:
    for c in range(0, length, VLEN):
        store(target, c, multiply_add(splat(factor), load(form, c), load(target, c)))


@routine
def size_of(form: Floats, length: int) -> float:
    """The largest magnitude that the form can take."""
    sums = splat(0.0)
    for c in range(0, length, VLEN):
        sums = sums + magnitude(load(form, c))
    return total(sums)


@routine
def dot(first: Floats, second: Floats, length: int) -> float:
    sums = splat(0.0)
    for c in range(0, length, VLEN):
        sums = multiply_add(load(first, c), load(second, c), sums)
    return total(sums)
