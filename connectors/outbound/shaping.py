"""From records to payloads: a stream's filter, its info expression and its connector."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat

import polars as pl
from django.conf import settings

from connectors.models import Stream
from connectors.outbound import expressions
from connectors.outbound.checks import check_parts
from connectors.outbound.destinations.types import Destination
from connectors.outbound.records import Records, subject_of
from connectors.pipes.paths import may_be_path
from connectors.previews import preview
from edl.data.batches import Batch
from edl.data.cell_readers import CellReader
from edl.data.columns import json_lines, json_objects
from edl.data.outcomes import Outcome
from edl.data.shapes import MAX_KEY_BYTES, convention_of
from edl.expressions.evaluation import Evaluation


class Shaper:
    def __init__(self, stream: Stream, destination: Destination) -> None:
        self.stream, self.subject = stream, subject_of(stream)
        check_parts(stream, self.subject)
        self.filter, self.info = expressions.filter_of(stream), expressions.info_of(stream.info_expression)
        self.has_expressions = bool(self.filter or self.info)
        self.can_delete = destination.deletes
        key = self.subject.key
        named = {expressions.field_for(tree.value, key) for tree in self.info.values() if tree.op == "field"}
        #: Whether the destination knows a record by values that can change while its key stays.
        self.info_can_move = bool(self.info) and not destination.goes_by_key and not named.issuperset(key)

    def present(
        self, keys: pl.Series
    ) -> tuple[Iterable[tuple[str, str, str | None]], dict[str, str], set[str]]:
        """The records that exist: each payload with its key and info, the faulty, and the filtered out."""
        records = self.subject.read(keys)
        if not len(records):
            return (), {}, set()
        if not (self.has_expressions or self.stream.connector_id):
            return zip(records.keys.to_list(), records.json().to_list(), repeat(None)), {}, set()
        outcome = Outcome()
        batch, infos = self._matching(records, outcome)
        if self.stream.connector_id:
            batch = self._through_connector(batch, outcome)
            bodies = json_lines(batch)
        else:
            bodies = records.json().gather(batch.positions)
        going, faults = records.keys.gather(batch.positions).to_list(), _faults(records, outcome)
        payloads = zip(going, bodies.to_list(), infos.gather(batch.positions).to_list(), strict=True)
        return payloads, faults, set(records.keys).difference(going, faults)

    def recall(
        self, rows: Mapping[str, Mapping[str, str | None]], faults: dict[str, str]
    ) -> dict[str, str | None]:
        """The info of those deleted records that matched the filter. Adds to `faults`."""
        if not rows:
            return {}
        records, outcome = self.subject.recall(pl.Series(list(rows)), list(rows.values())), Outcome()
        batch, infos = self._matching(records, outcome)
        faults |= _faults(records, outcome)
        return dict(zip(records.keys.gather(batch.positions), infos.gather(batch.positions), strict=True))

    def identify(self, keys: Sequence[str]) -> dict[str, str]:
        """The generated info: the key fields."""
        return dict(zip(keys, self.subject.identify(pl.Series(keys)).json(), strict=True)) if keys else {}

    def _matching(self, records: Records, outcome: Outcome) -> tuple[Batch, pl.Series]:
        """The items that pass the filter, and every record's info."""
        convention = convention_of({}, settings.TIME_ZONE)
        step = CellReader(lambda _: convention, outcome)
        batch = records.batch()
        if self.filter:
            batch = batch.filter(Evaluation(batch, step, "filter").holds(self.filter))
        infos = records.keys.clear(len(records))
        if self.info and len(batch):
            cells = {name: Evaluation(batch, step, name).cells(tree) for name, tree in self.info.items()}
            made = json_objects(cells, len(batch))
            outcome.reject_items(batch.positions.filter(made == "{}"), "Its info expression gives nothing.")
            too_long = batch.positions.filter(made.str.len_bytes() > MAX_KEY_BYTES)
            outcome.reject_items(too_long, f"Its info is longer than {MAX_KEY_BYTES:,} bytes.")
            infos = infos.scatter(batch.positions, made)
        return batch.filter(outcome.accepts(batch.positions)), infos

    def _through_connector(self, batch: Batch, outcome: Outcome) -> Batch:
        if not len(batch):
            return batch
        assert self.stream.connector is not None
        shaped = preview(self.stream.connector.revision.descriptor, self.stream.organization, batch)
        for missing in shaped.missing:
            # A Filter on a field that is gone would delete every record. What lies inside a value, or is
            # made by Python, may be lacking only in these records.
            plain = all(place.pipe.predictable for place in missing.place.upstream())
            if plain and not may_be_path(missing.need.name):
                raise missing.refusal
        outcome.add(shaped.outcome)
        positions = shaped.batch.positions
        several = positions.filter(positions.is_duplicated()).unique()
        outcome.reject_items(several, "The connector makes several items of it, and a stream sends one.")
        return shaped.batch.filter(outcome.accepts(positions))


def _faults(records: Records, outcome: Outcome) -> dict[str, str]:
    keys = records.keys
    return {
        keys[position]: f'Record "{keys[position]}"{detail}'
        for position, detail in outcome.rejects().select("position", "detail").iter_rows()
    }
