"""What runs a search's tasks on one thread, here or on a cluster."""

from contextlib import suppress
from functools import cached_property

from regions._base import Bits, Stopped
from regions._parallel import Deadline
from regions._verify.batches.explorer import BatchExplorer
from regions._verify.explorer import Explorer
from regions._verify.question import Question
from regions._verify.tasks import Outcome, SearchNode, SearchTask


class Worker:
    """Its tasks are short or have checkpoints, so it has no use for a flag to ``stop`` it."""

    def __init__(
        self, question: Question, batches: BatchExplorer | None, recording: bool, stop: Bits
    ) -> None:
        self._question, self._batches, self._recording = question, batches, recording
        if batches is None:
            with suppress(Stopped):
                self._kernels  # noqa: B018  # now, where Ctrl-C can end a compilation

    @cached_property
    def _kernels(self) -> Explorer:
        return Explorer(self._question, self._recording)

    def run(self, task: SearchTask) -> Outcome:
        """A task that is stopped hands its cells back."""
        with Deadline(task.seconds).in_force(), suppress(Stopped):  # a Dask worker has no other deadline
            if self._batches is None or isinstance(task.cells[0], SearchNode):
                return self._kernels.run(task)
            return self._batches.run(task)
        return Outcome(task.cells)
