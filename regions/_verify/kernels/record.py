"""Writing down what each cell has shown, as the steps of a certificate."""

from regions._jit.compiler import routine
from regions._model.proof import MULTIPLIER, NEXT, WEIGHT
from regions._verify.kernels.space import GOAL, NOTES, NUMBER, Space


@routine
def record(ws: Space, kind: int, index: int, value: float) -> None:
    if ws.step_room:
        at = 3 * ws.step_count
        ws.steps[at], ws.steps[at + 1], ws.steps[at + 2] = kind, index, value
        ws.step_count += 1


@routine
def coarser(bound: float) -> float:
    """A positive bound, raised to a number of 24 bits. That leaves the checker room, and compresses well."""
    raised = bound * (1 + 2.0**-22)
    shifted = raised * (1 + 2.0**29)
    short = shifted - (shifted - raised)
    return short if short >= bound else bound


@routine
def record_row(ws: Space, r: int, multiplier: float) -> None:
    """Of a condition or of a held gate."""
    if ws.row_sum[r] < ws.nodes:
        record(ws, MULTIPLIER, ws.row_sum[r], multiplier * ws.row_factor[r])
    else:
        first = ws.goal_offsets[int(ws.notes[ws.top * NOTES + GOAL])]
        record(ws, WEIGHT, ws.row_sum[r] - first, multiplier)


@routine
def record_multipliers(ws: Space) -> None:
    """An open gate's two rows are both multiples of its input, so they make one step."""
    if not ws.step_room:
        return
    for column in range(ws.first_gate, ws.columns):
        total = 0.0
        for r in range(ws.chord_row[column], ws.chord_row[column] + 2):
            total += max(ws.multipliers[r], 0.0) * ws.row_factor[r]
        record(ws, MULTIPLIER, ws.owner[column], total)
    for r in range(ws.row_count):
        if ws.row_condition[r] and ws.multipliers[r] > 0:
            record_row(ws, r, ws.multipliers[r])


@routine
def number_children(ws: Space, below: int, above: int) -> None:
    """The cells in these slots, which may be the same, go on from the one just examined."""
    record(ws, NEXT, 0, float(ws.next_number))
    ws.notes[above * NOTES + NUMBER] = ws.next_number + 1
    ws.notes[below * NOTES + NUMBER] = ws.next_number
    ws.next_number += 2
