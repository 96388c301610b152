"""Which functions an expression may call, and with how many arguments.

This is checked on the tokens, since the parser drops some functions' surplus arguments without a word.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from edl.errors import Refused

#: The names, with their usual synonyms, by the fewest and the most arguments.
_NAMES = {
    (1, 1): "abs ceil ceiling floor lower lcase upper ucase trim length len char_length character_length"
    " year month day has cast",
    (2, 2): "mod left right starts_with startswith ends_with endswith contains nullif ifnull nvl",
    (3, 3): "replace split_part",
    (1, 2): "round",
    (2, 3): "lpad rpad if iif substring substr",
    (1, math.inf): "coalesce concat least greatest",
}
ARITIES = {name: arity for arity, names in _NAMES.items() for name in names.split()}


@dataclass
class _Brackets:
    function: str
    arguments: int = 0
    #: Whether the next token begins an argument.
    between: bool = True


def check_calls(tokens: Sequence[Any]) -> None:
    """Refuse an unlisted function, and a listed one with too few, too many or empty arguments."""
    open: list[_Brackets] = []
    for before, token in zip([None, *tokens], tokens, strict=False):
        kind, inner = token.token_type.name, open[-1] if open else _Brackets("")
        if kind in ("COMMA", "R_PAREN") and inner.function and inner.between:
            raise _miscounted(inner.function)
        # SUBSTRING(name FROM 2 FOR 3) parts its arguments by words.
        if kind in ("COMMA", "FROM", "FOR"):
            inner.between = True
        elif kind != "R_PAREN":
            inner.arguments, inner.between = inner.arguments + inner.between, False
        if kind == "L_PAREN":
            open.append(_Brackets(_function(before)))
        elif kind == "R_PAREN" and open and (name := open.pop().function):
            fewest, most = ARITIES[name]
            if not fewest <= inner.arguments <= most:
                raise _miscounted(name)


def _function(token: Any) -> str:
    """The function that an opening bracket after this token calls, if it calls one."""
    kind, name = (token.token_type.name, token.text.lower()) if token else ("", "")
    if kind in ("VAR", "IDENTIFIER") and name not in ARITIES:
        raise Refused(f'The function "{token.text[:80]}" is not allowed in an expression.')
    return name if name in ARITIES and kind != "STRING" else ""


def _miscounted(name: str) -> Refused:
    fewest, most = ARITIES[name]
    count = f"{fewest}" if fewest == most else f"{fewest} or {'more' if most == math.inf else most}"
    return Refused(f'The function "{name}" takes {count} argument{"s" * (most > 1)}.')
