"""Reading yes and no."""

import re

import polars as pl

from edl.values.parsed import Parsed, keeping, mapped

_YES = (
    "true t yes y 1 1.0 1,0 on x ✓ ✔ ja j wahr oui vrai si sí sì verdadero vero sim verdadeiro waar tak ano"
)
_NO = "false f no n 0 0.0 0,0 off nein falsch non faux falso não nao nee onwaar nej nei nie ne"
_WORDS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
_ANY_WORD = f"(?i)^(?:{'|'.join(map(re.escape, _WORDS))})$"
_NEITHER = "is not true or false."


def read_booleans(text: pl.Series) -> Parsed:
    yes = (text == "true") | (text == "1")
    plain = keeping(yes, yes | (text == "false") | (text == "0"))
    return Parsed(plain).finishing(text, _read_words, _ANY_WORD, _NEITHER)


def _read_words(text: pl.Series) -> Parsed:
    values = mapped(text, lambda word: _WORDS.get(word.lower()), pl.Boolean())
    return Parsed(values).rejecting(values.is_null(), _NEITHER)
