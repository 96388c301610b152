"""Looking at every batch of an input before any is applied: its fields, their spellings, its keys."""

from collections.abc import Callable, Mapping
from itertools import compress
from typing import Any

import polars as pl

from edl.data.batches import Batch
from edl.data.cells import Kind
from edl.data.findings import Findings
from edl.data.shapes import Shape
from edl.data.single_cells import filled_cells
from edl.data.types import dialect_of
from edl.values import Convention, Survey
from edl.values.parsed import keeping

_NAMED_DUPLICATES = 10
_LEADING_ZERO = r"^\s*'?0[0-9][0-9.,]*\s*$"
# Also as a spreadsheet shows a long one, `4.00638E+12`, which is rejected and so must not change a type.
_WHOLE_NUMBER = r"^\s*(?:(?:0|-?[1-9][0-9]{0,17})(?:[.,]00?)?|[1-9](?:[.,][0-9]+)?E\+1[0-7])?\s*$"


class FieldInspection:
    """Fills in the findings about fields. A convention that is already decided stands."""

    def __init__(
        self,
        findings: Findings,
        shape_of: Callable[[Findings], Shape],
        settings: Convention,
        remembered: Mapping[str, dict[str, Any]],
    ) -> None:
        self.findings = findings
        self._shape_of = shape_of
        self._survey = Survey(settings, remembered)
        self._decided = dict(findings.surveyed)
        self._is_first_look = not findings.fields
        self.shape = shape_of(findings)

    def add(self, batch: Batch) -> None:
        if self._note_kinds(batch) | self._note_cells(batch):
            self.shape = self._shape_of(self.findings)
        for field, type in self.shape.to_survey().items():
            if field in batch and self._decided.get(field) != type:
                self._survey.add(field, type, batch.text(field), batch.kinds(field))
                self.findings.surveyed[field] = type.value
        for field in batch.fields if self._survey.has_ambiguous_numbers else ():
            if field not in self.findings.surveyed:
                self._survey.add_other(batch.text(field))

    def decide(self) -> None:
        self.findings.conventions |= self._survey.decide(
            self.findings.decimal_hint, dialect_of(self.findings.used)
        )

    def _note_cells(self, batch: Batch) -> bool:
        findings, counts = self.findings, filled_cells(batch)
        had_stray_cells, single = findings.has_stray_cells, (counts == 1) & ~batch.deletes
        if self._is_first_look:
            findings.single_cells += int(single.sum())
            findings.several_cells += int((counts > 1).sum())
        changed = findings.has_stray_cells != had_stray_cells
        if single.any():
            changed |= self._note_codes(batch.filter(single), findings.not_whole_single_cells)
            batch = batch.filter(~single)
        return self._note_codes(batch, findings.not_whole_numbers) or changed

    def _note_codes(self, batch: Batch, others: list[str]) -> bool:
        """Note the text that a field of numbers could not hold as it is written."""
        zeros = self.findings.leading_zeros
        has_zeros, has_others = set(zeros), set(others)
        fields = [f for f in batch.fields if f not in has_zeros and Kind.TEXT in self.findings.kinds[f]]
        if not fields:
            return False
        batch = batch.filter(batch.problems.is_null())
        texts, checks = {}, []
        for number, field in enumerate(fields):
            text, kinds = batch.text(field), batch.kinds(field)
            texts[f"{number}"] = text if kinds is None else keeping(text, kinds == Kind.TEXT.value)
            cells = pl.col(f"{number}").str
            checks.append((zeros, field, cells.contains(_LEADING_ZERO).any()))
            if field not in has_others:
                checks.append((others, field, ~cells.contains(_WHOLE_NUMBER).all()))
        # In one call, since each costs as much for one item as for thousands.
        found = pl.DataFrame(texts).select(check.alias(f"{n}") for n, (*_, check) in enumerate(checks)).row(0)
        for noted, field, _ in compress(checks, found):
            noted.append(field)
        return any(found)

    def _note_kinds(self, batch: Batch) -> bool:
        changed = False
        for field in batch.fields:
            if field not in self.findings.kinds:
                self.findings.fields.append(field)
                self.findings.kinds[field] = []
                changed = True
            known, text, kinds = self.findings.kinds[field], batch.text(field), batch.kinds(field)
            if text.null_count() == len(text):
                continue
            if new := _kinds_of(text, kinds).difference(known):
                known += sorted(new)
                changed = True
        return changed


def _kinds_of(text: pl.Series, kinds: pl.Series | None) -> set[Any]:
    """The kinds of a column that has values."""
    if kinds is None:
        return {Kind.TEXT.value}
    return {kinds[0]} if kinds.min() == kinds.max() else set(kinds.filter(text.is_not_null()).unique())


class KeyInspection:
    """Finds the keys that stand more than once. It keeps eight bytes for each item."""

    def __init__(self) -> None:
        self._hashes: list[pl.Series] = []
        self._signatures: set[str] = set()
        #: The hashes of the repeated keys, once `conclude` has found some.
        self.repeated = pl.Series(dtype=pl.UInt64)

    def add(self, shape: Shape, batch: Batch) -> None:
        self._signatures.add(shape.key_signature())
        self._hashes.append(shape.keys(shape.view(batch), look_up=False).drop_nulls().hash())

    def agrees_with(self, shape: Shape) -> bool:
        """False if later batches changed how keys are read, so that the earlier ones must be read again."""
        return self._signatures <= {shape.key_signature()}

    def conclude(self, shape: Shape, batch_at: Callable[[int], Batch]) -> list[int]:
        """Fill in the findings, and return the indexes of the batches that repeat an earlier one's key."""
        findings = shape.findings
        findings.key_signature, findings.duplicates, findings.duplicate_keys = shape.key_signature(), 0, []
        if not self._hashes:
            return []
        everything = pl.concat(self._hashes)
        rising = everything.sort()
        repeats = rising.slice(1).filter(rising.slice(1) == rising.slice(0, max(len(rising) - 1, 0)))
        del rising
        if repeats.is_empty():
            return []
        findings.duplicates = len(repeats)
        self.repeated = repeats.unique()
        places = everything.is_in(self.repeated.implode()).arg_true()
        ends = pl.Series([len(hashes) for hashes in self._hashes], dtype=places.dtype).cum_sum()
        found = pl.DataFrame({"hash": everything[places], "batch": ends.search_sorted(places, side="right")})
        named = found.unique("hash", keep="first", maintain_order=True).head(_NAMED_DUPLICATES)
        for (index,), part in named.group_by("batch", maintain_order=True):
            keys = shape.keys(shape.view(batch_at(index)), look_up=False)
            keys = keys.drop_nulls().unique(maintain_order=True)
            findings.duplicate_keys += keys.filter(keys.hash().is_in(part["hash"].implode())).to_list()
        later = found.filter(pl.col("batch") > pl.col("batch").min().over("hash"))
        return later.get_column("batch").unique().to_list()
