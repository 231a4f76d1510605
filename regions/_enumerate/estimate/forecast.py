"""How much of a run is left, worked out beside it for the progress bar and the early warning."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import chain, repeat

import numpy as np

from regions._base import Stopped, duration, power_of_two, rough
from regions._enumerate.estimate.descents import Descents
from regions._enumerate.prepared import PreparedProblem
from regions._parallel import in_background

_SINGLES, _FIRST_POPULATIONS, _POPULATION = 4, (8, 32), 128
_REST = 50  # times as long as it worked, so that it takes 2% of a core
_HOPELESS_SECONDS = 7 * 86_400
_HOPELESS_BYTES = 16 << 30

Standing = Callable[[], tuple[int, bytes]]


class Forecast:
    """``standing`` gives the number of regions found and the position.

    ``total`` is the latest estimate of the regions that the run will have found at its end.
    """

    def __init__(self, prepared: PreparedProblem, engine: str, standing: Standing) -> None:
        self.total: int | None = None
        self._descents: Descents | None = None
        self._deepest = 0.0
        self._stop, self._stopped = np.zeros(1, dtype=np.uint8), threading.Event()
        self._work = in_background(lambda: self._follow(prepared, engine, standing))

    def stop(self) -> None:
        self._stop[0] = 1
        self._stopped.set()

    def warning(self, found: int, rate: float, most: int | None = None, region_bytes: int = 0) -> str | None:
        """What to tell the user, if the run needs too much time at ``rate`` regions a second, or too much memory."""
        size, total = self._best_guess()
        wanted = min(total, most or total)
        log_seconds = math.log2(max(1, wanted - found)) - math.log2(rate)
        if log_seconds >= math.log2(_HOPELESS_SECONDS):
            cost = duration(log_seconds)
        elif wanted * region_bytes >= _HOPELESS_BYTES:
            cost = f"{rough(wanted * region_bytes >> 30)} GB of memory unless saved to a folder as they come"
        else:
            return None
        return (
            f"this run is unlikely to finish: random descents suggest {size} {rough(total)} activation "
            f"regions, which would take {size} {cost}"
        )

    def _best_guess(self) -> tuple[str, int]:
        if self._work.done():
            self._work.result()  # raises what went wrong there
        if self.total is not None:
            return "about", self.total
        # One slow descent can take minutes, but the depth that it has reached already says enough.
        descents = self._descents
        deepest = max(self._deepest, 0 if descents is None else descents.depth_so_far)
        return "more than", power_of_two(deepest - math.log2(_SINGLES))

    def _follow(self, prepared: PreparedProblem, engine: str, standing: Standing) -> None:
        with suppress(Stopped):
            self._descents = descents = Descents(prepared, engine, 0, self._stop)
            for _ in range(_SINGLES):
                self._deepest = max(self._deepest, descents.single())
            self._descents = None
            for population in chain(_FIRST_POPULATIONS, repeat(_POPULATION)):
                started, (found, position) = time.thread_time(), standing()
                uncles = [position[:i] + b"\1" for i in reversed(range(len(position))) if not position[i]]
                self.total = found + power_of_two(descents.together(population, [position, *uncles]))
                if self._stopped.wait(_REST * (time.thread_time() - started)):
                    return
