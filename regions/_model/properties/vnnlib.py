"""VNN-LIB 1.0: SMT-LIB assertions on ``X_i`` and ``Y_j`` that describe the unsafe set."""

import os
import re
from fractions import Fraction
from functools import reduce
from itertools import count
from typing import NamedTuple, TypeAlias

from regions._base import InputError, checkpoint, counted, paced, read_text
from regions._model.properties import formula as f
from regions._model.properties.formula import Formula, Sum, Variable
from regions._model.properties.text import MAX_BYTES, PropertyText, Token

_TOKEN = re.compile(r";[^\n]*|[()]|[^\s();]+")
_NUMBER = re.compile(rf"[-+]?{f.NUMBER}")
_BRIEF = 2000  # conditions between checkpoints
_VERSION_2 = ("vnnlib-version", "declare-network")
_IGNORED = ("set-logic", "set-info", "set-option", "check-sat", "get-model", "exit")


class _Application(NamedTuple):
    head: Token
    arguments: list["_Expression"]


_Expression: TypeAlias = Token | _Application


def read_vnnlib(path: str | os.PathLike[str]) -> tuple[Formula, set[Variable]]:
    """The unsafe set, and the variables that the file declares."""
    return parse_vnnlib(PropertyText(str(path), read_text(path, MAX_BYTES)))


def parse_vnnlib(source: PropertyText) -> tuple[Formula, set[Variable]]:
    reader = _Reader(source)
    for command in _commands(source):
        reader.obey(command)
    if not reader.assertions:
        raise InputError(f"{source.name} has no (assert ...), so it states no property")
    return f.join("and", reader.assertions), set(reader.declared.values())


def _commands(source: PropertyText) -> list[_Expression]:
    open_lists: list[tuple[Token, list[_Expression]]] = [(Token("", 0), [])]
    for match in paced(_TOKEN.finditer(source.text), 2):
        token = Token(match[0], match.start())
        if token.text == "(":
            source.check_depth(token, len(open_lists))
            open_lists.append((token, []))
        elif token.text == ")":
            if len(open_lists) == 1:
                raise source.error(token, "this ')' closes nothing")
            opening, items = open_lists.pop()
            head, *rest = items if items and isinstance(items[0], Token) else [opening, *items]
            open_lists[-1][1].append(_Application(head, rest))  # type: ignore[arg-type]
        elif token.text in _VERSION_2:
            raise source.error(token, "this is VNN-LIB 2.0; only version 1.0, with declare-const, is read")
        elif token.text[0] != ";":
            open_lists[-1][1].append(token)
    if len(open_lists) > 1:
        raise source.error(open_lists[1][0], "this '(' is never closed")
    return open_lists[0][1]


class _Reader:
    def __init__(self, source: PropertyText) -> None:
        self.source = source
        self.declared: dict[str, Variable] = {}
        self.assertions: list[Formula] = []
        self._read = count(1)

    def obey(self, command: _Expression) -> None:
        match command:
            case _Application(Token("assert"), [condition]):
                self.assertions.append(self._condition(condition))
            case _Application(Token("declare-const"), [Token() as name, Token() as sort]):
                self._declare(name, sort)
            case _Application(
                Token("declare-fun"), [Token() as name, _Application(Token("("), []), Token() as sort]
            ):
                self._declare(name, sort)
            case _Application(Token(text)) if text in _IGNORED:
                pass
            case _:
                raise self._unexpected(command, "(declare-const NAME Real) or (assert CONDITION)")

    def _declare(self, name: Token, sort: Token) -> None:
        if (variable := f.variable(name.text)) is None:
            raise self.source.error(
                name, f"unknown variable {name}: inputs are X_0, ... and outputs Y_0, ..."
            )
        if sort.text != "Real":
            raise self.source.error(sort, f"{name} must be Real, not {sort}")
        self.declared[name.text] = variable

    def _condition(self, expression: _Expression) -> Formula:
        if next(self._read) % _BRIEF == 0:
            checkpoint()
        match expression:
            case Token("true" | "false" as truth):
                return f.join("and" if truth == "true" else "or", [])
            case _Application(Token("and" | "or" as word), [_, *_] as parts):
                return f.join(word, map(self._condition, parts))
            case _Application(Token("not"), [part]):
                return f.negate(self._condition(part))
            case _Application(Token("=>"), [premise, conclusion]):
                return f.join("or", [f.negate(self._condition(premise)), self._condition(conclusion)])
            case _Application(Token("<=" | ">=" | "<" | ">" | "=") as head, [_, _, *_] as sides):
                return self.source.apply(head, f.compare, head.text, [self._sum(side) for side in sides])
        raise self._unexpected(expression, "a comparison of two terms, or and, or, not")

    def _sum(self, expression: _Expression) -> Sum:
        match expression:
            case Token(text) if text in self.declared:
                return {self.declared[text]: Fraction(1)}
            case Token(text) if _NUMBER.fullmatch(text):
                return self.source.apply(expression, f.number, text)
            case Token(text) if text[0].isalpha():
                raise self.source.error(expression, f"unknown variable {expression}: it is not declared")
            case _Application(Token("-"), [operand]):
                return f.minus(self._sum(operand))
            case _Application(Token("+" | "-" | "*" | "/") as head, [_, *_] as operands):
                first, *rest = map(self._sum, operands)
                if head.text in "*/":
                    return self.source.apply(
                        head, reduce, f.multiply if head.text == "*" else f.divide, rest, first
                    )
                return self.source.apply(
                    head, f.add, [first, *(rest if head.text == "+" else map(f.minus, rest))]
                )
        raise self._unexpected(expression, "a linear term: a number, a variable, +, -, * or /")

    def _unexpected(self, found: _Expression, wanted: str) -> InputError:
        if isinstance(found, Token):
            return self.source.error(found, f"expected {wanted}, but found {found}")
        shape = f"{found.head} with {counted(len(found.arguments), 'argument')}"
        return self.source.error(found.head, f"expected {wanted}, but found {shape}")
