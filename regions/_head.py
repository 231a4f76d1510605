"""The final activation of a model, which the network leaves off because it is not piecewise linear."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from regions._arrays import Floats


@dataclass(frozen=True)
class HeadOutput:
    """One real output of the model: ``scale * function(logits)[logit] + offset``.

    ``function`` is "identity", "sigmoid" or "tanh" of that one logit, or "softmax" or "log-softmax" over the
    logits in ``group``, which includes it.
    """

    function: str
    logit: int
    group: tuple[int, ...] = ()
    scale: Fraction = Fraction(1)
    offset: Fraction = Fraction(0)

    def __call__(self, logits: Floats) -> Floats:
        value = logits[..., self.logit]
        if self.group:
            value = value - np.logaddexp.reduce(logits[..., list(self.group)], axis=-1)
        if self.function == "softmax":
            value = np.exp(value)
        elif self.function == "sigmoid":
            value = np.exp(-np.logaddexp(0, -value))
        elif self.function == "tanh":
            value = np.tanh(value)
        return float(self.scale) * value + float(self.offset)


@dataclass(frozen=True)
class Head:
    """What takes the network's outputs, the logits, to the model's.

    ``outputs`` lists the model's outputs in order. It is None where they have no such form, as after an
    argmax, and then no question about them can be answered.
    """

    name: str
    outputs: tuple[HeadOutput, ...] | None

    def __call__(self, logits: Floats) -> Floats:
        """The model's outputs in float64, along the last axis."""
        assert self.outputs is not None
        return np.stack([output(logits) for output in self.outputs], axis=-1)
