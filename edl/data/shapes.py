"""How a Process sees an input: its fields under the Process's names, typed, and its items' keys."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from edl import values
from edl.data.batches import Batch, Item
from edl.data.cells import Kind, to_json
from edl.data.columns import spelling
from edl.data.findings import STATED, Findings
from edl.data.json_text import json_strings
from edl.data.names import match_names
from edl.data.outcomes import Outcome
from edl.data.targets import Target
from edl.values import Convention, FieldType
from edl.values.numbers import SHORTENED, shortened_codes

#: An index entry on PostgreSQL holds about 2,700 bytes.
MAX_KEY_BYTES = 2000
#: The types whose values have no conventions.
UNSURVEYED = (FieldType.TEXT, FieldType.JSON, FieldType.BOOLEAN)
_TOO_LONG = f"The key is longer than {MAX_KEY_BYTES:,} bytes."


def convention_of(format_options: Mapping[str, Any], default_zone: str) -> Convention:
    """The convention that a Request's options set for all of its fields."""
    return Convention(
        decimal_mark=format_options.get("decimal_mark") or "",
        date_order=format_options.get("date_order") or "",
        time_zone=format_options.get("time_zone") or default_zone,
    )


def key_text(parts: Sequence[tuple[pl.Series, FieldType]]) -> pl.Series:
    """One text for each key: the value itself, or for several fields a JSON array of them."""
    texts = [values.normalised(part, type) for part, type in parts]
    if len(texts) == 1:
        return texts[0]
    joined, missing = "[" + json_strings(texts[0]), texts[0].is_null()
    for text in texts[1:]:
        joined, missing = joined + "," + json_strings(text), missing | text.is_null()
    return (joined + "]").set(missing, None)


class Shape:
    def __init__(
        self,
        findings: Findings,
        types: Mapping[str, str],
        key: Sequence[str],
        settings: Convention,
        target: Target | None = None,
    ) -> None:
        self.target = target or Target()
        self.findings = findings
        self.key = tuple(key)
        self.settings = settings
        self.declared = {name: FieldType(type) for name, type in types.items()}
        self._names = match_names(findings.fields, dict.fromkeys((*key, *types)), self.target.former_names)
        #: Each field of the input, by the Process's name for it, with the input's spelling.
        self.spellings = {self._names.get(name, name): name for name in findings.fields}
        for field in self.target.guessed_numbers:
            if field in self.spellings and field in self.declared and self._needs_text(field):
                self.declared[field] = FieldType.TEXT

    def _needs_text(self, field: str) -> bool:
        """No number keeps a leading zero, and a key must take whatever the input has."""
        name, findings = self.spellings[field], self.findings
        if field not in self.key:
            return name in findings.leading_zeros
        held = {Kind.TEXT, Kind.INTEGER, values.KIND_OF[self.declared[field]]}
        return findings.has_codes(name) or bool(self.kinds(field) - held - {Kind.JSON, Kind.ABSENT})

    def view(self, batch: Batch) -> Batch:
        """The batch with its fields spelt as the Process spells them. The methods below take such a view."""
        return batch.rename(self._names) if self._names else batch

    def kinds(self, field: str) -> set[Kind]:
        return {Kind(kind) for kind in self.findings.kinds.get(self.spellings.get(field, field), ())}

    def type(self, field: str) -> FieldType:
        """The declared type, or else the one that the field's values came with."""
        return self.declared.get(field) or values.type_of(self.kinds(field))

    def convention(self, field: str) -> Convention:
        return self._decided(self.spellings.get(field, field)) or self.settings

    def _decided(self, name: str) -> Convention | None:
        if (stored := self.findings.conventions.get(name)) is None:
            return None
        own, stated = Convention(**stored), self.findings.used.get(STATED)
        if stated is None:
            return own
        if (found := spelling(stated, name)) is None:
            # These values are only a part of a column, so the usual reading of `1.234` may be the wrong one.
            return own if own.decimal_mark or own.date_order else replace(own, mixed=True)
        return Convention(**stated[found] | self.settings.as_dict() | {"time_zone": own.time_zone})

    def shared_convention(self, names: Iterable[str]) -> Convention | None:
        """That of text from any of these columns or paths of the input, if those that have one agree."""
        columns = (spelling(self.findings.conventions, name) for name in names)
        found = {self._decided(column) for column in columns if column}
        return found.pop() if len(found) == 1 else None

    @property
    def unclear_convention(self) -> Convention:
        """For text of no one column. Where the input has decimal commas, it must be clear by itself."""
        findings = self.findings
        decided = [*findings.conventions.values(), *findings.used.get(STATED, {}).values()]
        commas = any(found.get("decimal_mark") == "," or found.get("mixed") for found in decided)
        return replace(self.settings, mixed=commas or findings.decimal_hint == ",")

    def to_survey(self) -> dict[str, FieldType]:
        """The input's fields in which people's spellings of numbers or dates must be read."""
        return {
            self.spellings[field]: type
            for field, type in self.declared.items()
            if field in self.spellings and type not in UNSURVEYED and Kind.TEXT in self.kinds(field)
        }

    def key_signature(self) -> str:
        """Changes whenever the same items could get other keys."""
        surveyed = self.to_survey()
        return to_json(
            [
                [spelt, self.type(field), self.convention(field).as_dict() if spelt in surveyed else 0]
                for field in self.key
                for spelt in [self.spellings.get(field)]
            ]
        )

    def parse(self, batch: Batch, field: str, outcome: Outcome | None = None) -> pl.Series:
        """A field's typed values. What cannot be read exactly is null, and is rejected in `outcome`."""
        text, kinds, type = batch.text(field), batch.kinds(field), self.type(field)
        if type == FieldType.JSON and not self.findings.is_table:
            # Only a table's cell spells JSON out. Elsewhere "12" is a string, and stays one.
            kinds = batch.every_kind(field)
        elif type == FieldType.JSON and kinds is not None and kinds.is_in([Kind.TEXT, Kind.ABSENT]).all():
            kinds = None
        parsed = values.parse(text, kinds, type, self.convention(field))
        if outcome is not None and parsed.causes is not None:
            outcome.reject_values(batch.positions, field, text, parsed.causes)
        return parsed.values

    def parse_declared(self, batch: Batch, outcome: Outcome | None = None) -> dict[str, pl.Series]:
        return {field: self.parse(batch, field, outcome) for field in self.declared if field in batch}

    def items(self, batch: Batch, typed: Mapping[str, pl.Series] | None = None) -> list[Item]:
        """The items as dicts, with declared fields typed. `typed` spares parsing them again."""
        typed = dict(self.parse_declared(batch) if typed is None else typed)
        if texts := [field for field in self.key if field in batch and self.type(field) == FieldType.TEXT]:
            keys = self.key_values(batch, look_up=False)
            typed |= {field: keys[field] for field in texts if field in typed or batch.kinds(field) is None}
        return batch.items({field: values.to_python(typed[field], self.type(field)) for field in typed})

    def key_values(
        self, batch: Batch, outcome: Outcome | None = None, *, look_up: bool = True
    ) -> dict[str, pl.Series]:
        """The typed key fields as the target has them. Without `look_up` they are trimmed, with no query."""
        given = {field: self.parse(batch, field, outcome) for field in self.key}
        for field, part in given.items():
            if self.type(field) == FieldType.DECIMAL:  # SQLite compares it as text.
                given[field] = values.normalised(part, FieldType.DECIMAL)
        return (self.target if look_up or self.target.has_exact_keys else Target()).stored_keys(given)

    def keys(self, batch: Batch, outcome: Outcome | None = None, *, look_up: bool = True) -> pl.Series:
        """Each item's key as text. Where an item has no usable key it is null, and rejected in `outcome`."""
        outcome = outcome or Outcome()
        parts = []
        for field, part in self.key_values(batch, outcome, look_up=look_up).items():
            if part.dtype == pl.String and (blank := part.str.strip_chars_start() == "").any():
                part = part.set(blank.fill_null(False), None)
            if part.dtype == pl.String and not self.target.has_exact_keys:
                written = part if self.type(field) == FieldType.TEXT else batch.text(field).str.strip_chars()
                if (lost := shortened_codes(written)).any():
                    outcome.reject_values(
                        batch.positions.filter(lost), field, written.filter(lost), SHORTENED
                    )
                    part = part.set(lost, None)
            if part.has_nulls():
                missing = batch.positions.filter(part.is_null())
                outcome.reject_items(missing, "The key is missing.", field)
            parts.append((part, self.type(field)))
        keys = key_text(parts)
        if (too_long := keys.str.len_bytes() > MAX_KEY_BYTES).any():
            outcome.reject_items(batch.positions.filter(too_long), _TOO_LONG, self.key[0])
            keys = keys.set(too_long.fill_null(False), None)
        return keys
