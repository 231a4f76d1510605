"""Rows as sums of two floats, for the signs that one float leaves in doubt."""

import math

import numpy as np

from regions._base import Bits, Ints
from regions._enumerate.kernels.rows import read_rows
from regions._enumerate.kernels.state import NO_REGION, RowState
from regions._enumerate.prepared import PreparedProblem
from regions._enumerate.workspaces import with_rows
from regions._exact.close_rows import CloseRow
from regions._exact.numbers import rational


class TwoFloatRows:
    """For a problem that is ``sharpened``, and for one thread."""

    def __init__(self, prepared: PreparedProblem) -> None:
        self._ws = with_rows(prepared, RowState())
        self._ws.wall_offsets, self._ws.capacity = np.zeros(2, np.int64), 1

    def of(self, pattern: Bits, gates: Ints) -> list[CloseRow] | None:
        """The rows of these gates, which ascend. None if they overflow."""
        ws = self._ws
        ws.patterns, ws.followed = np.packbits(pattern, bitorder="little"), NO_REGION
        ws.stages = int(ws.stage_of[gates[-1]]) + 1
        read_rows(ws)

        rows = []
        for gate in gates.tolist():
            if not math.isfinite(ws.fine_error[gate]):
                return None
            places = gate + ws.stride * np.arange(ws.dim + 1)
            parts = zip(ws.rows[places].tolist(), ws.low_rows[places].tolist(), strict=True)
            entries = [rational(high) + rational(low) for high, low in parts]
            rows.append(CloseRow(entries, rational(float(ws.fine_error[gate]))))
        return rows
