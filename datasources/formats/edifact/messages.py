"""Makes an item of each line of a PRICAT or ORDERS message."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple

from datasources.formats.edifact.sections import Section
from datasources.formats.edifact.segments import Segment
from edl.data import limits
from edl.data.batches import Batch
from edl.data.types import Reading

#: BGM's message functions: none, replacement, confirmation, duplicate, original, copy and definitive;
#: and addition, deletion and change.
_WHOLE, _PARTIAL, _DELETION = {"", "5", "6", "7", "9", "31", "47"}, {"2", "3", "4"}, "3"
#: LIN's actions: none, added, no action, replaced and reopened; and deleted, changed and corrected.
_PRESENT, _CHANGES, _DELETED = {"", "1", "4", "38", "74"}, {"2", "3", "96"}, "2"
_USUAL_PRICE_TYPES = ("AAA", "AAB")
_ITEMS_AT_ONCE = 500


class _Item(NamedTuple):
    fields: dict[str, Any]
    delete: bool
    problem: str | None


def message_batches(
    segments: Iterable[Segment], reading: Reading, price_types: Sequence[str], file_size: int
) -> Iterator[Batch]:
    items = _items(segments, reading, price_types)
    first, size, count = 1, 0.0, 1
    while some := list(islice(items, count)):
        fields, deletes, problems = zip(*some, strict=True)
        batch = Batch.of_items(fields, range(first, first + len(some)), deletes=deletes, problems=problems)
        # Every item repeats what its message's heading says.
        weight = batch.data.estimated_size()
        limits.check_expansion(file_size, int(size := size + weight), "The interchange")
        count = max(1, min(_ITEMS_AT_ONCE, int(limits.BATCH_BYTES * len(some) / weight)))
        first += len(some)
        yield batch


def _items(segments: Iterable[Segment], reading: Reading, price_types: Sequence[str]) -> Iterator[_Item]:
    for segment in segments:
        if segment.tag == "UNH":
            message = _Message(segment, reading, price_types)
        elif item := message.add(segment):
            yield item


class _Message:
    def __init__(self, header: Segment, reading: Reading, price_types: Sequence[str]) -> None:
        self.type = header.get(2)
        if self.type not in ("PRICAT", "ORDERS"):
            raise header.error(
                f'The message is of the type "{self.type[:20]}". Only PRICAT and ORDERS are read.'
            )
        self.reading, self.price_types = reading, price_types
        self.number = self.function = ""
        self.heading, self.group = Section(), Section()
        #: Where the next segment belongs.
        self.section = self.heading
        #: The LIN of the line that is being read, and whether its sub-lines have begun.
        self.line: Segment | None = None
        self.has_lines = self.in_sub_line = False

    def add(self, segment: Segment) -> _Item | None:
        """Return the item that this segment ends, if any."""
        if segment.tag == "LIN" and self.line and segment.get(4, 2) and segment.get(4, 2) == self.line.get(1):
            self.in_sub_line = True
        elif segment.tag in ("LIN", "UNS", "UNT") or (segment.tag, self.type) == ("PGI", "PRICAT"):
            item = self._item(self.line) if self.line else None
            self._start(segment)
            if segment.tag == "UNT" and not self.has_lines and (problem := self._function_problem()):
                return _Item({}, False, problem)
            return item
        if segment.tag == "BGM":
            self.number, self.function = segment.get(2), segment.get(3)
            self.reading.whole &= self.function in _WHOLE
        else:
            self.section.add(segment, understood=not self.in_sub_line)
        return None

    def _start(self, segment: Segment) -> None:
        self.section, self.line, self.in_sub_line = Section(), None, False
        if segment.tag == "LIN":
            self.line, self.has_lines = segment, True
            self.section.identify(segment.get(3), segment.get(3, 2))
            if segment.get(3):
                self.section.fields["id"] = segment.get(3)
        elif segment.tag == "PGI":
            self.group = self.section
            if name := segment.get(2) or segment.get(2, 4):
                self.group.fields["group"] = name

    def _item(self, line: Segment) -> _Item:
        own, action = self.section, line.get(2) or (_DELETED if self.function == _DELETION else "")
        self.reading.whole &= action not in _CHANGES
        fields: dict[str, Any] = {}
        if self.type == "ORDERS":
            fields |= {"order_number": self.number, "line": line.get(1)}
        if found := own.fields.get("id") or own.fields.get("gtin") or own.fields.get("supplier_id"):
            fields["id"] = found
        shared = self.heading.fields | self.group.fields
        fields |= own.fields | {name: value for name, value in shared.items() if name not in own.fields}
        currency = fields.pop("currency", None)
        if prices := own.prices or self.group.prices or self.heading.prices:
            fields |= self._price_fields([{"currency": currency} | price for price in prices])
        kept = {"other": own.other, "group_other": self.group.other, "heading_other": self.heading.other}
        fields |= {name: segments for name, segments in kept.items() if segments}
        problem = self._function_problem() or _line_problem(line, action)
        return _Item(
            fields, action == _DELETED, problem or own.problem or self.group.problem or self.heading.problem
        )

    def _price_fields(self, prices: list[dict[str, Any]]) -> dict[str, Any]:
        """The price is of the best type and for the smallest quantity. Of several such, it is the first."""
        ranks = {type: rank for rank, type in enumerate(self.price_types or _USUAL_PRICE_TYPES)}
        eligible = [price for price in prices if not self.price_types or price.get("type") in ranks]
        best = min(
            eligible,
            key=lambda price: (ranks.get(price.get("type", ""), len(ranks)), price.get("lower_bound", 0)),
            default={},
        )
        parts = {"price": "amount", "currency": "currency", "price_type": "type", "price_unit": "unit"}
        fields = {name: best.get(part) for name, part in parts.items()}
        if not fields["currency"]:  # An update without CUX leaves the stored currency.
            del fields["currency"]
        return fields | {
            "price_quantity": best.get("quantity", Decimal(1)) if best else None,
            "prices": prices,
        }

    def _function_problem(self) -> str | None:
        if self.function in _WHOLE | _PARTIAL:
            return None
        return (
            f'The message "{self.number[:40]}" has the function {self.function[:20]} in BGM, such as a'
            " cancellation, a proposal or a response has. It must be dealt with by hand."
        )


def _line_problem(line: Segment, action: str) -> str | None:
    if line.get(4, 2):
        return str(
            line.error(f"It is a sub-line of line {line.get(4, 2)[:20]}, but does not follow that line.")
        )
    if action not in _PRESENT | _CHANGES:
        return str(line.error(f"The action {action[:20]} neither adds, changes nor deletes the item."))
    return None
