"""Reading yes and no."""

import polars as pl

from edl.values.parsed import Parsed, keeping

_YES = (
    "true t yes y 1 1.0 1,0 on x ✓ ✔ ja j wahr oui vrai si sí sì verdadero vero sim verdadeiro waar tak ano"
)
_NO = "false f no n 0 0.0 0,0 off nein falsch non faux falso não nao nee onwaar nej nei nie ne"
_WORDS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)


def read_booleans(text: pl.Series) -> Parsed:
    yes = (text == "true") | (text == "1")
    return Parsed(keeping(yes, yes | (text == "false") | (text == "0"))).finishing(text, _read_words)


def _read_words(text: pl.Series) -> Parsed:
    values = text.str.to_lowercase().replace_strict(_WORDS, default=None, return_dtype=pl.Boolean)
    return Parsed(values).rejecting(values.is_null() & text.is_not_null(), "is not true or false.")
