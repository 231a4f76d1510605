"""abs, min and max in typed conditions, against Python's own."""

import operator
import random
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import regions
from regions import Box, Network, Property, RegionsError
from regions._model.properties.formula import ONE, Atom, atoms
from regions._model.properties.typed import parse_condition

PAIR = Network([np.eye(2)])


def truth(formula, values):
    if not isinstance(formula, Atom):
        return (all if formula.word == "and" else any)(truth(part, values) for part in formula.parts)
    total = sum(c * (1 if key == ONE else values[f"{key[0]}{key[1]}"]) for key, c in formula.terms)
    return (operator.gt if formula.strict else operator.ge)(total, 0)


def term(rng, depth):
    if not depth:
        return rng.choice(["x0", "y0", "y1", "1", "0", "-y0"])
    form = rng.choice(
        ["abs({})", "min({}, {})", "max({}, {}, {})", "({} + {})", "({} - {})", "-2*{}", "{}/2", "0*{}"]
    )
    return form.format(*(term(rng, rng.randrange(depth)) for _ in range(3)))


def test_random_conditions_mean_what_they_do_in_python():
    rng, outcomes = random.Random(0), []
    for _ in range(150):
        relation = rng.choice(["<", "<=", ">", ">=", "==", "!="])
        text = f"{rng.choice(['', 'not '])}{term(rng, 3)} {relation} {term(rng, 3)}"
        formula = parse_condition(text)
        for point in product((-1, 0, 1), repeat=3):  # where the two sides often tie
            values = dict(zip(("x0", "y0", "y1"), point, strict=True))
            outcomes.append(truth(formula, values))
            assert outcomes[-1] == eval(text, values), (text, point)
    assert 0.3 < np.mean(outcomes) < 0.7


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("max(y0, y1, y2) <= 1", "y0 <= 1 and y1 <= 1 and y2 <= 1"),
        ("abs(y0 - y1) <= 0.5", "y0 - y1 <= 0.5 and y1 - y0 <= 0.5"),
        ("y0 > MAX(y1, max(y2, y3))", "y0 > y1 and y0 > y2 and y0 > y3"),
        ("min(y0, y1) < 0", "y0 < 0 or y1 < 0"),
        ("max(y0, y1) > max(y2, y3)", "(y0 > y2 or y1 > y2) and (y0 > y3 or y1 > y3)"),
        ("abs(y0) + abs(-y0) >= 1", "2*y0 >= 1 or -2*y0 >= 1"),
        ("abs(-2) * y0 / min(4, 8) <= max(y1)", "y0 / 2 <= y1"),
    ],
)
def test_common_forms_are_what_one_would_write_by_hand(text, plain):
    assert parse_condition(text) == parse_condition(plain)


@pytest.mark.parametrize(
    ("text", "status", "share"),
    [
        ("abs(y0) + abs(y1) <= 2", "holds", 1),
        ("abs(y0) + abs(y1) < 2", "violated", 1),
        ("abs(y0) + abs(y1) <= 1", "violated", 1 / 2),
        ("max(y0, y1) == (y0 + y1 + abs(x0 - x1)) / 2", "holds", 1),
        ("abs(y0) > y0", "violated", 1 / 2),
        ("min(abs(y0), abs(y1)) >= 0.5", "violated", 1 / 4),
    ],
)
def test_verdicts_and_preimages(text, status, share):
    verdict = regions.verify(PAIR, Property(Box(-1, 1), text))
    assert verdict.status == status
    if status == "violated":
        assert not eval(text, dict(zip(("y0", "y1"), map(Fraction, verdict.witness), strict=True)))
    assert regions.preimage(PAIR, Box(-1, 1), text).share == pytest.approx(share)


def one_norm(size):
    return " + ".join(f"abs(y{index})" for index in range(size))


def test_a_sum_has_a_comparison_for_each_choice_of_signs():
    assert len(set(atoms(parse_condition(f"{one_norm(6)} <= 1")))) == 2**6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("abs(y0, y1) <= 1", "column 1: abs takes one argument, not 2"),
        ("max() <= 1", "column 5: expected a number or a variable"),
        ("max(y0 y1) <= 1", r"expected ',' or '\)'"),
        ("abs y0 <= 1", r"expected '\(' after 'abs'"),
        ("abs(y0 <= 1)", "not a comparison"),
        ("abs(y0) * y1 <= 1", r"the term \(abs\(...\)\) \* \(y1\) is not linear"),
        ("1 / max(y0, 1) <= 1", "not linear"),
        ("abs(" * 100 + "y0" + ")" * 100 + " <= 1", "nested more than 64"),
        (f"{one_norm(30)} <= 1", "more than 100,000 terms"),
        (f"{one_norm(500)} <= 1", "64 levels"),
    ],
    ids=lambda text: text[:30],
)
def test_refusals(text, message):
    with pytest.raises(RegionsError, match=message):
        Property(None, text)
