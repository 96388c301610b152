"""commercetools money, which counts in a currency's minor unit or in a precision of its own."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from edl.data.cells import to_json
from edl.errors import Reject

# The ISO 4217 currencies, with the withdrawn ones that shops still hold, whose minor unit is not a hundredth.
_BY_DIGITS = {
    0: "BIF BYR CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
    3: "BHD IQD JOD KWD LYD OMR TND",
    4: "CLF UYW",
}
_DIGITS = {code: digits for digits, codes in _BY_DIGITS.items() for code in codes.split()}


def minor_digits(currency: str) -> int:
    if len(currency) != 3 or not currency.isalpha():
        raise Reject(f'currencyCode: "{currency}" is no ISO 4217 code, so its amount needs fractionDigits.')
    return _DIGITS.get(currency.upper(), 2)


def is_money(value: Mapping[str, Any]) -> bool:
    return "currencyCode" in value and ("centAmount" in value or "preciseAmount" in value)


def _whole(value: Any) -> int | None:
    """Some exporters write 108 as 108.0."""
    if isinstance(value, Decimal) and value.adjusted() < 40 and value == int(value):
        return int(value)
    return value if type(value) is int else None


def read_money(money: Any) -> dict[str, Any]:
    if not isinstance(money, dict) or not is_money(money) or not isinstance(money["currencyCode"], str):
        raise Reject("A price needs a value with a currencyCode and a centAmount.")
    currency, digits = money["currencyCode"], money.get("fractionDigits")
    name = "centAmount" if money.get("preciseAmount") is None else "preciseAmount"
    if name == "centAmount" and (digits is None or money.get("type") == "highPrecision"):
        digits = minor_digits(currency)
    if (units := _whole(money.get(name))) is None:
        raise Reject(f"{name}: {to_json(money.get(name))[:80]} is not a whole number.")
    if (digits := _whole(digits)) is None or not 0 <= digits <= 20:
        raise Reject(f"{name} {units} needs fractionDigits from 0 to 20.")
    return {"amount": Decimal(f"{units}e-{digits}"), "currency": currency}
