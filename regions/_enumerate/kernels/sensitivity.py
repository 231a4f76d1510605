"""A tighter bound on a two-float row, for networks so deep that the running bound has outgrown even those.

With the gates held, a row's error is the sum of what each earlier node has rounded, times the row's derivative in that
node. The running bound multiplies magnitudes, and so grows with depth, while those derivatives do not. A backward pass
in floats finds them. Its own bound grows as fast, but starts from one more rounding, so it lasts that much longer.
"""

import math

from regions._enumerate.kernels.precise import stage_rounding
from regions._enumerate.kernels.state import RowState
from regions._jit.compiler import routine, tail
from regions._rounding import LEAST_FACTOR, SAFETY, UNDERFLOW, relative_error


@routine
def tighten(ws: RowState, target: int) -> None:
    """Lower the bounds on the errors of a stage's node, if its derivatives allow."""
    last = ws.stage_of[target]
    bound = 0.0
    for stage in range(last, -1, -1):
        bound += _pass_back(ws, stage, target)
    bound *= SAFETY
    if bound < ws.fine_error[target]:
        low_size = 0.0
        for c in range(ws.dim + 1):
            low_size += abs(ws.low_rows[c * ws.stride + target])
        ws.fine_error[target] = bound
        ws.error[target] = (bound + low_size) * SAFETY


@routine
def _pass_back(ws: RowState, stage: int, target: int) -> float:
    """Move the target's derivatives from this stage to its sources. Returns what the stage's rounding can add."""
    reads = tail(ws.reads, ws.first_read[stage])
    rounding = stage_rounding(ws, stage, ws.most_terms[stage])
    for k in range(ws.first_read[stage + 1] - ws.first_read[stage]):
        gain = 1.0 if ws.on[reads[k]] else ws.slope[reads[k]]
        ws.source_errors[k] = rounding * abs(gain) * ws.norm[reads[k]] + LEAST_FACTOR

    sum_rounding = relative_error(ws.first_side)  # no node has more readers
    bound = 0.0
    for node in range(ws.first_node[stage], ws.first_node[stage] + ws.width[stage]):
        gain = 1.0 if ws.on[node] else ws.slope[node]
        derivative = 1.0 if node == target else gain * ws.derivatives[node]
        error = abs(gain) * ws.derivative_errors[node] + sum_rounding * abs(derivative) + LEAST_FACTOR
        is_read = node == target or (gain != 0 and ws.derivative_errors[node] != 0)
        ws.derivatives[node] = 0.0
        ws.derivative_errors[node] = 0.0
        if not is_read:
            continue

        rounded = rounding * abs(ws.bias[node])
        for link in range(ws.link_offsets[node], ws.link_offsets[node + 1]):
            k = ws.link_columns[link]
            weight = ws.link_weights[link]
            ws.derivatives[reads[k]] += derivative * weight
            ws.derivative_errors[reads[k]] += error * abs(weight)
            rounded += abs(weight) * ws.source_errors[k]
        bound += (abs(derivative) + error) * rounded + UNDERFLOW
    return bound if ws.underflow[stage] == 0 else math.inf  # tiny weights would need more floors
