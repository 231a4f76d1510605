"""The words that options take and results give, as types, so that an editor can offer them."""

from typing import Any, Literal, TypeAlias, get_args

from regions._base.errors import InputError

Arithmetic: TypeAlias = Literal["exact", "float64"]
ArithmeticChoice: TypeAlias = Literal["auto", "exact", "float64"]
Best: TypeAlias = Literal["max", "min"]
Engine: TypeAlias = Literal["auto", "lp", "vertex"]
Method: TypeAlias = Literal["auto", "bounds", "regions"]
Norm: TypeAlias = Literal[1, 2, "1", "2", "inf"] | float
OutputKind: TypeAlias = Literal["model", "logits"]
PoolTies: TypeAlias = Literal["count", "ignore"]
Precision: TypeAlias = Literal["float32", "float64", "rational"]
Status: TypeAlias = Literal["holds", "violated", "unknown"]


def check_choice(name: str, value: object, choices: Any) -> None:
    """Refuse a ``value`` of the option ``name`` that is not among a ``Literal``'s ``choices``."""
    *others, last = words = get_args(choices)
    if not isinstance(value, str) or value not in words:
        listed = ", ".join(f'"{word}"' for word in others)
        raise InputError(f'{name} must be {listed} or "{last}", not {value!r}')
