"""Telling whether two currency signs or codes can name the same currency."""

_CODES = {
    "€": "EUR",
    "£": "GBP",
    "¥": "JPY CNY",
    "₹": "INR",
    "₺": "TRY",
    "$": "USD CAD AUD NZD MXN HKD SGD",
    "US$": "USD",
    "A$": "AUD",
    "C$": "CAD",
    "R$": "BRL",
    "zł": "PLN",
    "Kč": "CZK",
    "kr": "SEK NOK DKK",
    "kr.": "SEK NOK DKK",
    "Fr.": "CHF",
}


def same_currency(one: str, other: str) -> bool:
    """`€` is `EUR`, and `$` may be any of several dollars."""
    return not set(_CODES.get(one, one).split()).isdisjoint(_CODES.get(other, other).split())
