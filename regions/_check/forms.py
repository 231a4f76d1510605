"""The network as affine forms: a plain forward pass, with the gates held as a pattern says.

A form is ``(a, c)`` for ``a @ x + c``, over the coordinates in which the domain is not flat. A *margin* is the
form that must not be negative: z for a gate that is on, -z for one that is off, and the winner's lead for a
candidate of a pool. The domain's inequalities follow the gates as one more layer, which is always on.
"""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from flint import fmpq, fmpq_mat

from regions._base import Bits, Floats, checkpoint
from regions._model import Dense, Problem, Stage

Numbers = Any  # an array of floats, or of rationals


class ForwardPass:
    """``convert`` is applied to every stored number. With ``sign=1``, margins add what they would subtract."""

    def __init__(self, stages: Sequence[Stage], convert: Callable[[Any], Numbers], sign: int = -1) -> None:
        self._sign = sign
        self._stages = [
            Stage(
                tuple((source, _multiplier(linear.matrix(), convert)) for source, linear in stage.sources),
                convert(stage.bias),
                convert(stage.slopes) if stage.gated else None,
                stage.pools,
            )
            for stage in stages
        ]

    def __call__(self, inputs: Numbers, states: Bits) -> tuple[Numbers, Numbers]:
        """The margins and the outputs for each row of ``states``. All forms are indexed [row, unit, coefficient]."""
        values, margins, start = [inputs.transpose(0, 2, 1)], [], 0
        for stage in self._stages:
            checkpoint()
            z = np.zeros((1, inputs.shape[2], stage.width), inputs.dtype)
            z[:, -1] = stage.bias
            for source, multiply in cast(Any, stage.sources):
                forms = values[source]
                z = np.add(
                    z, multiply(forms.reshape(-1, forms.shape[2])).reshape(*forms.shape[:2], -1), order="C"
                )
            if stage.slopes is None:
                values.append(outputs := z)
                continue
            on = states[:, None, start : start + stage.width]
            start += stage.width
            values.append(z * (on + (1 - on) * stage.slopes))
            if stage.pools is None:
                margins.append(z * (on + (1 - on) * np.int8(self._sign)))
            else:
                winners = np.add.reduceat(values[-1], stage.pools[:-1], axis=2)
                margins.append(np.repeat(winners, np.diff(stage.pools), axis=2) + self._sign * z)
        outputs = np.broadcast_to(outputs, (len(states), *outputs.shape[1:]))
        return np.concatenate(margins, axis=2).transpose(0, 2, 1), outputs.transpose(0, 2, 1)


def hull(problem: Problem) -> Floats:
    """``(a, c) @ hull`` is the form ``a @ x + c`` without the coordinates that the domain holds fixed."""
    basis = np.eye(problem.dim + 1)[:, [*problem.free, -1]]
    basis[:-1, -1] = np.where(problem.lower == problem.upper, problem.lower, 0)
    return basis


def domain_stage(problem: Problem) -> Stage:
    """The domain's inequalities, then ``1 >= 0``, which also stands in for each that says nothing."""
    normals, offsets = -problem.A, problem.b
    real = np.count_nonzero(normals, axis=1) > 0
    if not len(offsets):
        normals = np.vstack([np.eye(problem.dim), -np.eye(problem.dim)])
        offsets = np.concatenate([-problem.lower, problem.upper])
        real = np.isfinite(offsets)
    matrix = np.vstack([normals * real[:, None], np.zeros(problem.dim)])
    return Stage(((0, Dense(matrix)),), np.append(np.where(real, offsets, 1), 1.0), np.zeros(len(matrix)))


def rationals(numbers: Any) -> Numbers:
    """Floats or Fractions as the rationals that they are."""
    given = np.asarray(numbers, object)
    return np.array([fmpq(*number.as_integer_ratio()) for number in given.flat], object).reshape(given.shape)


def whole(forms: Numbers) -> Numbers:
    """A positive multiple of rational forms, in Python's integers, which are much quicker."""
    numerators, _ = fmpq_mat(*forms.shape, list(forms.flat)).numer_denom()
    return np.array([int(entry) for entry in numerators.entries()], object).reshape(forms.shape)


def _multiplier(matrix: Any, convert: Callable[[Any], Numbers]) -> Any:
    """The function ``forms @ matrix.T``."""
    checkpoint()
    if convert is not rationals:
        floats = convert(matrix)
        return lambda forms: (floats @ forms.T).T
    if isinstance(matrix, np.ndarray):
        dense = fmpq_mat(rationals(matrix.T).tolist())
        return lambda forms: np.array((fmpq_mat(forms.tolist()) * dense).entries(), object)
    sparse = matrix.tocoo()
    entries = rationals(sparse.data)

    def multiply(forms: Numbers) -> Numbers:
        live = np.isin(sparse.col, np.nonzero(forms)[1])
        sums = np.zeros((sparse.shape[0], len(forms)), object)
        np.add.at(sums, sparse.row[live], forms.T[sparse.col[live]] * entries[live, None])
        return sums.T

    return multiply
