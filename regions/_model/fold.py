"""A large network as it is on a small window: only the gates that may switch there."""

from dataclasses import dataclass, replace

import numpy as np

from regions._base import Bits, Ints
from regions._model.stage import Stage

ARITHMETICS = ("auto", "exact", "float64")


@dataclass(frozen=True, eq=False)
class Fold:
    """``stages`` have the ``gates``, which are places in the network's pattern. The rest of that is ``common``.

    Their weights are rounded. If the fold is ``exact``, the first ``noise`` stages account for that: each of
    their nodes stands for an unknown form of norm at most 1, and close calls go back to the network itself.
    Otherwise the stages are taken as they are.
    """

    stages: tuple[Stage, ...]
    gates: Ints
    common: Bits
    exact: bool
    noise: int

    def patterns(self, own: Bits) -> Bits:
        """The network's, from one pattern of the stages or rows of them."""
        whole = np.tile(self.common, (*own.shape[:-1], 1))
        whole[..., self.gates] = own
        return whole

    def extended(self, stages: tuple[Stage, ...]) -> "Fold":
        """With these stages, which are its own and then some that the network has too."""
        more = np.arange(sum(stage.width for stage in stages[len(self.stages) :] if stage.gated))
        gates = np.append(self.gates, len(self.common) + more)
        return replace(self, stages=stages, gates=gates, common=np.pad(self.common, (0, len(more))))
