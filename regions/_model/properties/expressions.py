"""The bracketed expressions that a VNN-LIB file is made of."""

import re
from typing import NamedTuple, TypeAlias

from regions._base import InputError, counted, paced
from regions._model.properties.text import PropertyText, Token


class Application(NamedTuple):
    head: Token
    arguments: list["Expression"]


Expression: TypeAlias = Token | Application


def expressions(source: PropertyText, tokens: re.Pattern[str]) -> list[Expression]:
    open_lists: list[tuple[Token, list[Expression]]] = [(Token("", 0), [])]
    for match in paced(tokens.finditer(source.text), 2):
        token = Token(match[0], match.start())
        if token.text == "(":
            source.check_depth(token, len(open_lists))
            open_lists.append((token, []))
        elif token.text == ")":
            if len(open_lists) == 1:
                raise source.error(token, "this ')' closes nothing")
            opening, items = open_lists.pop()
            head, *rest = items if items and isinstance(items[0], Token) else [opening, *items]
            open_lists[-1][1].append(Application(head, rest))  # type: ignore[arg-type]
        elif token.text[0] != ";":
            open_lists[-1][1].append(token)
    if len(open_lists) > 1:
        raise source.error(open_lists[1][0], "this '(' is never closed")
    return open_lists[0][1]


def unexpected(source: PropertyText, found: Expression, wanted: str) -> InputError:
    if isinstance(found, Token):
        return source.error(found, f"expected {wanted}, but found {found}")
    shape = f"{found.head} with {counted(len(found.arguments), 'argument')}"
    return source.error(found.head, f"expected {wanted}, but found {shape}")
