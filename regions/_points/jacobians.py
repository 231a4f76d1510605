"""Regions' maps by passes through the network: one for each input or for each output, whichever are fewer.

The worst case of a pass's rounding is bounded by a pass of the weights' magnitudes. That is enough for a few layers.
Beyond those the true error is measured with random probes, and only rows that fail are worked out again.
"""

import math
from collections import deque
from collections.abc import Iterator

import numpy as np

from regions._base import Bits, Floats, Ints, checkpoint, random_for
from regions._exact.fixed import Fixed
from regions._exact.fixed_pass import fixed_forward
from regions._exact.gradients import ExactGradients
from regions._exact.numbers import nearest_float, nearest_floats
from regions._exact.probes import PROBES, length_bounds
from regions._exact.rows import ExactStages
from regions._exact.transposed import transposed_stages
from regions._exact.vanishing import CLAIM_RISK, flat_outputs, unbiased_outputs
from regions._model import Dense, Problem, Stage, backward, forward, outputs_of
from regions._parallel import progress
from regions._points.bounded_rows import BoundedRows, is_accurate
from regions._rounding import SAFETY, UNDERFLOW, factor_sizes, relative_error

_NUMBERS_PER_PASS = 1 << 21  # in the widest stage
_LIMBS = 16  # about so many floats stand for one number in fixed point
_BITS_FOR_PROBES = 8
_BITS_FOR_UNEQUAL_ROWS = 40  # the rows of a map may differ much in size
_BITS_THAT_MAY_CANCEL = (0, 100, 400)  # in successive tries


def backward_maps(problem: Problem, patterns: Bits) -> BoundedRows:
    """A row for each pattern and output, from one backward pass of them all."""
    seeds = np.tile(np.eye(problem.network.output_dim), (len(patterns), 1, 1))
    maps = np.empty((*seeds.shape[:2], problem.dim + 1))
    maps[..., :-1], maps[..., -1] = backward(problem.stages, seeds, problem.stage_states(patterns[:, None]))
    errors = _worst_errors(problem, patterns, backwards=True)
    return BoundedRows(maps.reshape(-1, problem.dim + 1), errors[:, 0].flatten(), errors[:, 1].flatten())


def refine_by_passes(found: BoundedRows, problem: Problem, patterns: Bits) -> None:
    """Settle all the loose rows. ``found`` has a row for each pattern and output."""
    outputs = problem.network.output_dim
    for region in np.unique(np.flatnonzero(found.loose_slopes) // outputs):
        own = slice(region * outputs, (region + 1) * outputs)
        _refine_slopes(problem, patterns[region], found.rows[own, :-1], found.slope_errors[own])
    for region in np.unique(np.flatnonzero(found.loose_constants) // outputs):
        own = slice(region * outputs, (region + 1) * outputs)
        found.rows[own, -1], found.constant_errors[own] = _precise_constants(problem, patterns[region])


@np.errstate(all="ignore")
def constant_terms(problem: Problem, pattern: Bits) -> Floats:
    """Those of a region's map. With no slopes to judge them by, each is accurate in itself."""
    constants = outputs_of(problem.stages, np.zeros(problem.dim), problem.stage_states(pattern))
    errors = _worst_errors(problem, pattern[None], backwards=False)[0, 1]
    if is_accurate(abs(constants), errors).all():
        return constants
    return _precise_constants(problem, pattern)[0]


@np.errstate(all="ignore")
def fill_slopes(problem: Problem, pattern: Bits, slopes: Floats) -> Floats:
    """Write a row of ``slopes`` for each output, and return bounds on their errors."""
    held, backwards = problem.stage_states(pattern), slopes.shape[0] < slopes.shape[1]
    lines = slopes if backwards else slopes.T
    step = _rows_per_pass(problem)
    with progress("passes") as show:
        for start in range(0, len(lines), step):
            checkpoint()
            show(start, len(lines))
            seeds = np.eye(min(step, len(lines) - start), len(lines), start)
            if backwards:
                lines[start : start + step] = backward(problem.stages, seeds, held)[0]
            else:
                lines[start : start + step] = outputs_of(problem.stages, seeds, held, constant=0.0)
    errors = _worst_errors(problem, pattern[None], backwards)[0, 0]
    _refine_slopes(problem, pattern, slopes, errors)
    return errors


def _rows_per_pass(problem: Problem) -> int:
    return max(1, _NUMBERS_PER_PASS // max(problem.dim, *(stage.width for stage in problem.stages)))


def _worst_errors(problem: Problem, patterns: Bits, backwards: bool) -> Floats:
    """Bounds on a pass's rounding, indexed [pattern, slopes or constant, output]. That of slopes is in the 1-norm.

    A coefficient is a sum over paths of products of weights. Each is rounded at most so many times, so the error is
    at most that share of the same sum of magnitudes. What underflows in a unit is multiplied by the paths before it
    in a backward pass. In a forward pass it is multiplied by those after it, which the floor under each size covers.
    """
    roundings = 0
    for stage in problem.stages:
        terms = stage.width if backwards else sum(linear.terms for _, linear in stage.sources)
        roundings += terms + len(stage.sources) + 2

    magnitudes = [stage.mapped(factor_sizes) for stage in problem.stages]
    inputs = np.array([np.ones(problem.dim), np.zeros(problem.dim)])
    constants = np.array([[0.0], [1.0]])
    held = problem.stage_states(patterns[:, None])
    all_sizes = np.full((len(patterns), 2, 1), float(problem.dim))
    for step in forward(magnitudes, inputs, held, constants, factor_sizes):
        all_sizes += step.z.sum(axis=-1, keepdims=True)
    return relative_error(roundings) * step.z + UNDERFLOW * all_sizes * (step.z != 0)


def _refine_slopes(problem: Problem, pattern: Bits, slopes: Floats, errors: Floats) -> None:
    """Make each output's slopes accurate, in place, with the bounds on their errors."""
    sizes = np.array([abs(row).sum() for row in slopes])
    loose = ~is_accurate(sizes, errors)
    if not loose.any():
        return

    errors[loose] = _measured_errors(problem, pattern, slopes)[loose]
    lengths = np.array([np.linalg.norm(row) for row in slopes])
    loose &= ~is_accurate(lengths, errors)

    suspects = loose & ~(lengths > 2 * errors)
    flat = flat_outputs(problem.everywhere, pattern[None], suspects[None])[0]
    slopes[flat] = 0.0
    errors[flat] = 0.0
    outputs = np.flatnonzero(loose & ~flat)

    for more_bits in _BITS_THAT_MAY_CANCEL[1:]:  # the probes have shown that some do
        for some, values, entry_errors in _fixed_gradients(problem, pattern, outputs, more_bits):
            slopes[some] = values
            errors[some] = entry_errors.sum(axis=1) * SAFETY
            sizes[some] = abs(values).sum(axis=1)
        outputs = outputs[~is_accurate(sizes[outputs], errors[outputs])]

    for output in outputs.tolist():
        slopes[output] = _exact_gradient(problem, pattern, output)
        errors[output] = relative_error(1) * abs(slopes[output]).sum()


def _measured_errors(problem: Problem, pattern: Bits, slopes: Floats) -> Floats:
    """A bound on the Euclidean length of each row's error, which fails with a chance below ``CLAIM_RISK``."""
    probes = random_for("probes of a map", problem.digest, pattern).normal(size=(PROBES, problem.dim))
    held = problem.stage_states(pattern)
    true, misses = _last(fixed_forward(problem.stages, probes, held, False, _BITS_FOR_PROBES))

    # Rounding in a product of so many terms would be far above the error that is to be measured.
    step = max(1, _NUMBERS_PER_PASS // problem.dim)
    for start in range(0, len(slopes), step):
        some = slice(start, start + step)
        finite = np.nan_to_num(slopes[some], posinf=0.0, neginf=0.0)
        stage = Stage(((0, Dense(finite)),), np.zeros(len(finite)))
        claimed, errors = _last(fixed_forward([stage], probes, [None], False, _BITS_FOR_UNEQUAL_ROWS))
        misses[:, some] += abs(claimed - true[:, some]) + errors
    return length_bounds(misses * SAFETY, CLAIM_RISK)


def _fixed_gradients(
    problem: Problem, pattern: Bits, outputs: Ints, more_bits: int
) -> Iterator[tuple[Ints, Floats, Floats]]:
    """Some of the outputs at a time, with their slopes from a backward pass in fixed point, and each one's error."""
    if not len(outputs):
        return
    stages, held = transposed_stages(problem.stages, problem.stage_states(pattern), problem.dim)
    step = max(1, _rows_per_pass(problem) // _LIMBS)
    for some in np.split(outputs, range(step, len(outputs), step)):
        seeds = (some[:, None] == np.arange(problem.network.output_dim)).astype(np.float64)
        yield some, *_last(fixed_forward(stages, seeds, held, False, more_bits))


def _exact_gradient(problem: Problem, pattern: Bits, output: int) -> Floats:
    gradients = ExactGradients(problem.stages, problem.stage_states(pattern), math.inf)
    form = gradients.form(len(problem.stages) - 1, {output: 1})
    assert form is not None
    slopes = np.zeros(problem.dim)
    slopes[list(form.slopes)] = nearest_floats(list(form.slopes.values()))
    return slopes


def _precise_constants(problem: Problem, pattern: Bits) -> tuple[Floats, Floats]:
    """Each output's constant, accurate in itself, and a bound on its error."""
    origin, held = np.zeros(problem.dim), problem.stage_states(pattern)
    for more_bits in _BITS_THAT_MAY_CANCEL:
        (constants,), (errors,) = _last(fixed_forward(problem.stages, origin, held, True, more_bits))
        loose = ~is_accurate(abs(constants), errors)
        suspects = loose & ~(abs(constants) > 2 * errors)
        zero = unbiased_outputs(problem.everywhere, pattern[None], suspects[None])[0]
        constants[zero] = 0.0
        errors[zero] = 0.0
        if not (loose & ~zero).any():
            break

    if len(outputs := np.flatnonzero(loose & ~zero)):
        exact = ExactStages(problem.stages).rows(origin[:, None])
        exact.select(pattern)
        constants[outputs] = [nearest_float(value) for (value,) in exact.rationals(-1, outputs)]
        errors[outputs] = relative_error(1) * abs(constants[outputs])
    return constants, errors


def _last(steps: Iterator[Fixed]) -> tuple[Floats, Floats]:
    """The outputs of a pass in fixed point, and their errors."""
    return deque(steps, maxlen=1)[0].entries()
