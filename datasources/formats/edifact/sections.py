"""What the segments of a message's heading, of a product group or of a line say, by the EANCOM guides."""

import datetime as dt
import re
from decimal import Decimal
from typing import Any

from datasources.formats.edifact.segments import Segment

MOST_SEGMENTS = 10_000
_NUMBER = re.compile(r"-?([0-9]+[.,]?[0-9]*|[.,][0-9]+)")
_TIME_FORMATS = {"101": "%y%m%d", "102": "%Y%m%d", "203": "%Y%m%d%H%M", "204": "%Y%m%d%H%M%S"}
_IDS = {"SA": "supplier_id", "IN": "buyer_id", "BP": "buyer_id", "MF": "manufacturer_id"}
_GTINS = ("EN", "SRV", "UP")
_PARTIES = {"BY": "buyer", "SU": "supplier", "DP": "delivery_party", "IV": "invoicee"}
_DATES = {"137": "document_date", "2": "delivery_date", "157": "valid_from", "194": "valid_from"}
_DATES |= {"36": "valid_to", "206": "valid_to"}
_QUANTITIES = {"21": "quantity", "53": "quantity_min", "54": "quantity_max"}
#: These start a segment group whose quantities, dates, parties and taxes are not those of the line itself.
_SUBORDINATE = {"ALC", "PAC", "LOC", "SCC", "TDT", "PAT", "PYT", "STG"}
_PRICE_DETAILS = {"CUX", "APR", "RNG", "DTM"}


class Section:
    """Takes segments one by one. Whatever gives no field is kept, as it came, in `other`."""

    def __init__(self) -> None:
        self.fields: dict[str, Any] = {}
        self.prices: list[dict[str, Any]] = []
        self.other: list[list[Any]] = []
        self.problem: str | None = None
        #: The tag that started the segment group which is being read.
        self._group = ""
        self._segments = 0

    def add(self, segment: Segment, *, understood: bool = True) -> None:
        self._segments += 1
        if self._segments > MOST_SEGMENTS:
            raise segment.error(f"A line or a heading may have at most {MOST_SEGMENTS:,} segments.")
        if not (understood and self._take(segment)):
            self.other.append([segment.tag, *segment.elements])

    def identify(self, number: str, type: str) -> bool:
        name = "gtin" if type in _GTINS else _IDS.get(type)
        return bool(name and self._set(name, number))

    def _take(self, segment: Segment) -> bool:
        """Whether all that matters of the segment has become fields."""
        tag, qualifier = segment.tag, segment.get(1)
        if self._group == "PRI" and tag in _PRICE_DETAILS:
            return self._price_detail(segment)
        if tag in _SUBORDINATE or tag == "PRI":
            self._group = tag
        elif self._group == "PRI" or tag == "NAD" or (tag == "TAX" and self._group != "ALC"):
            self._group = ""
        if tag == "PRI":
            return self._price(segment)
        if tag == "CUX":
            return self._set("currency", segment.get(1, 2)) and len(segment.elements) == 1
        if self._group:
            return False
        if tag == "PIA" and qualifier in ("1", "5"):  # Other functions name a substitute, for example.
            if qualifier == "5":
                self._set("id", segment.get(2))
            places = range(2, len(segment.elements) + 1)
            return all([self.identify(segment.get(n), segment.get(n, 2)) for n in places])  # noqa: C419
        if tag == "IMD" and segment.get(2) in ("", "ANM", "DSC"):
            return self._describe("".join(segment.components(3)[3:5]).strip())
        if tag == "QTY" and (name := _QUANTITIES.get(qualifier)) and name not in self.fields:
            self._set(f"{name}_unit", segment.get(1, 3))
            return self._set(name, self._number(segment, 1, 2))
        if tag == "DTM" and qualifier in _DATES:
            return self._set(_DATES[qualifier], self._time(segment))
        if tag == "NAD" and qualifier in _PARTIES:
            return self._set(_PARTIES[qualifier], segment.get(2)) and len(segment.elements) == 2
        if tag == "TAX" and segment.get(2) == "VAT":
            self._set("tax_rate", self._number(segment, 5, 4))
        return False

    def _set(self, name: str, value: Any) -> bool:
        """The first value of a field stands."""
        return value not in (None, "") and self.fields.setdefault(name, value) == value

    def _describe(self, text: str) -> bool:
        if text and not self._set("name", text):
            self.fields["description"] = f"{self.fields.get('description', '')}\n{text}".lstrip()
        return bool(text)

    def _price(self, segment: Segment) -> bool:
        price = {
            "type": segment.get(1),
            "amount": self._number(segment, 1, 2),
            "basis": segment.get(1, 3),
            "specification": segment.get(1, 4),
            "quantity": self._number(segment, 1, 5),
            "unit": segment.get(1, 6),
        }
        self.prices.append({name: value for name, value in price.items() if value not in (None, "")})
        return True

    def _price_detail(self, segment: Segment) -> bool:
        price, qualifier = self.prices[-1], segment.get(1)
        if segment.tag == "CUX" and segment.get(1, 2):
            price["currency"] = segment.get(1, 2)
        elif segment.tag == "RNG" and qualifier == "4":
            bounds = {"lower_bound": self._number(segment, 2, 2), "upper_bound": self._number(segment, 2, 3)}
            price |= {name: bound for name, bound in bounds.items() if bound is not None}
        elif segment.tag == "DTM" and _DATES.get(qualifier, "").startswith("valid"):
            price[_DATES[qualifier]] = self._time(segment)
        elif segment.tag == "DTM" and qualifier in _DATES:
            return self._set(_DATES[qualifier], self._time(segment))
        else:
            price.setdefault("other", []).append([segment.tag, *segment.elements])
        return True

    def _number(self, segment: Segment, element: int, component: int) -> Decimal | None:
        """EDIFACT has no thousands separator, so a point and a comma can only be the decimal mark."""
        text = segment.get(element, component)
        if _NUMBER.fullmatch(text):
            return Decimal(text.replace(",", "."))
        if text:
            self._reject(segment, f'"{text[:80]}" is not a number.')
        return None

    def _time(self, segment: Segment) -> dt.date | None:
        """None for a format such as a week or a period, whose segment is then kept as it is."""
        text, format = segment.get(1, 2), _TIME_FORMATS.get(segment.get(1, 3))
        if format is None:
            return None
        try:
            time = dt.datetime.strptime(text, format)
            if time.strftime(format) == text:  # strptime would take a month or a day of one digit.
                return time if "%H" in format else time.date()
        except ValueError:
            pass
        self._reject(segment, f'"{text[:80]}" is not a date in the format {segment.get(1, 3)}.')
        return None

    def _reject(self, segment: Segment, cause: str) -> None:
        self.problem = self.problem or str(segment.error(cause))
