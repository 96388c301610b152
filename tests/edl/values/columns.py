"""Reading a list of cells the way a load does: survey, decide, parse."""

import polars as pl

from edl.data.batches import Batch
from edl.values import Convention, FieldType, Survey, parse, to_text


class Bad:
    """Equal to a rejection whose cause contains the words."""

    def __init__(self, words=""):
        self.words = words

    def __eq__(self, other):
        return isinstance(other, Bad) and (self.words in other.words or other.words in self.words)

    def __repr__(self):
        return f"Bad({self.words!r})"


def strings(cells):
    return pl.Series(cells, dtype=pl.String)


def outcomes(text, kinds, type, convention):
    """Each cell's canonical text, or its rejection."""
    parsed = parse(text, kinds, FieldType(type), convention)
    values = to_text(parsed.values, FieldType(type)).to_list()
    if parsed.causes is None:
        return values
    assert parsed.causes.is_not_null().any()
    assert parsed.values.filter(parsed.causes.is_not_null()).is_null().all()
    return [Bad(cause) if cause else value for value, cause in zip(values, parsed.causes, strict=True)]


def read(type, cells, *, hint="", remembered=None, **settings):
    survey = Survey(Convention(**settings), {"field": remembered or {}})
    survey.add("field", FieldType(type), strings(cells), None)
    return outcomes(strings(cells), None, type, Convention(**survey.decide(hint).get("field", {})))


def read_values(type, values, **settings):
    """Read Python values, which bring their kinds, as JSON and workbooks do."""
    batch = Batch.of_items([{"field": value} for value in values])
    return outcomes(batch.text("field"), batch.every_kind("field"), type, Convention(**settings))
