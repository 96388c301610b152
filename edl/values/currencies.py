"""Which signs and codes name a currency, by the Unicode CLDR data that Babel carries.

Collecting the local signs takes half a second, so it is done only when a number has such a sign beside it.
"""

import datetime as dt
import pickle
import unicodedata
from collections import defaultdict
from functools import cache
from pathlib import Path

#: Price lists go on naming a currency for some years after it has been replaced.
_IN_USE_SINCE = dt.date(2020, 1, 1)
_OFFICIAL = ("official", "de_facto_official")
_MISSING_FROM_CLDR = {"Fr.": "CHF", "C$": "CAD", "lei": "RON", "Lei": "RON", "TL": "TRY", "руб.": "RUB"}


def is_currency(sign: str) -> bool:
    """A single letter is none, since `5 L` and `5K` are more often litres and thousands."""
    if len(sign) == 1:
        return unicodedata.category(sign) == "Sc"
    return bool(_codes_of(sign))


def same_currency(one: str, other: str) -> bool:
    """`€` is `EUR`, and `$` may be any of several dollars."""
    return one == other or not _codes_of(one).isdisjoint(_codes_of(other))


def _codes_of(sign: str) -> set[str]:
    if any(sign in codes for codes in _codes_by_territory().values()):
        return {sign}
    return _codes_by_sign().get(_plain(sign), set())


def _plain(sign: str) -> str:
    return unicodedata.normalize("NFKC", sign).replace("\u200f", "")


@cache
def _codes_by_territory() -> dict[str, list[str]]:
    from babel.core import get_global
    from babel.numbers import get_territory_currencies

    return {
        territory: get_territory_currencies(territory, _IN_USE_SINCE, dt.date.max)
        for territory in get_global("territory_currencies")
    }


@cache
def _codes_by_sign() -> dict[str, set[str]]:
    """Each currency's international sign, and those in the official languages of the places that use it."""
    from babel.core import get_global

    signs = cache(_signs_in)
    pairs = list(_MISSING_FROM_CLDR.items())
    for territory, codes in _codes_by_territory().items():
        locales = ["root", "en"]
        for language, use in get_global("territory_languages").get(territory, {}).items():
            if use["official_status"] in _OFFICIAL:
                locales += [language, f"{language}_{territory}"]
        pairs += [(signs(name)[code], code) for name in locales for code in codes if code in signs(name)]
    found = defaultdict(set)
    for sign, code in pairs:
        found[_plain(sign)].add(code)
        found[_plain(sign).removesuffix(".")].add(code)
    return dict(found)


def _signs_in(locale: str) -> dict[str, str]:
    """The file is read directly, since `babel.Locale` would keep all of each locale's data in memory."""
    from babel import localedata

    if not localedata.exists(locale):
        return {}
    with Path(localedata.resolve_locale_filename(locale)).open("rb") as file:
        return pickle.load(file).get("currency_symbols", {})
