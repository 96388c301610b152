"""Sending an undo or an edit by hand to the outputs that have sent the same records.

That is a Request of its own, so that a receiver which is down neither delays nor fails the correction.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import polars as pl
from django.db.models import Q, QuerySet

from datasources.datasets.scanning import steps
from datasources.datasets.table import DatasetTable
from datasources.models import Change, Dataset, Source
from datasources.outputs.records import DatasetRecords
from edl.data.batches import Item
from edl.data.cells import from_json
from edl.data.names import match_names
from edl.engine.inline import FOLLOW_UP
from edl.engine.readiness import unfinished_outputs
from edl.engine.submission import submit
from edl.engine.turns import takes_turns_in
from edl.errors import NotFound
from edl.models import ConfigurationOutput, OutputContent, Process, Request
from edl.outputs.records import records_of
from edl.processor import Processor
from edl.registry import register

_STEP = 1000


def send_correction(correction: Request) -> None:
    """Called in the transaction that ends an undo, an edit or a forced retype."""
    changed = correction.created + correction.updated + correction.deleted
    dataset = Dataset.objects.filter(pk=correction.pinned.get("dataset", 0)).first() if changed else None
    if dataset is None:
        return
    # Content that is still to be written may have fields and records that its output has never sent.
    same_target = Request.objects.filter(takes_turns_in(dataset.client_id, dataset.target))
    unfinished_outputs().filter(request__in=same_target, content="").update(overtaken=True)
    if not _outputs_of(dataset).exists():
        return
    organization = dataset.organization
    process = Process.objects.generate(
        f"corrections.{organization.key}"[:120],
        organization,
        SendCorrection.search_key,
        name="Send corrections to outputs",
        has_input=False,
        has_output=True,
    )
    follow_up = submit(
        process,
        organization=organization,
        name=f"Outputs of {correction}",
        submitted_by=correction.submitted_by,
        pinned={"correction": correction.pk, "corrected_dataset": dataset.pk},
        # A correction ends again when it is discarded or retried.
        idempotency_key=f"{correction.pk}:{changed}",
    )
    correction.pinned = correction.pinned | {FOLLOW_UP: follow_up.pk}
    Request.objects.filter(pk=correction.pk).update(pinned=correction.pinned)


def _outputs_of(dataset: Dataset) -> QuerySet[ConfigurationOutput]:
    return ConfigurationOutput.objects.select_related("configuration__process").filter(
        configuration__client=dataset.client_id,
        configuration__process__has_output=True,
        sent_fields__has_key=dataset.target,
    )


@register("send-correction")
class SendCorrection(Processor):
    label = "Send a correction to outputs"
    selectable = False

    @cached_property
    def table(self) -> DatasetTable:
        if dataset := Dataset.objects.filter(pk=self.request.pinned["corrected_dataset"]).first():
            return DatasetTable(dataset)
        raise NotFound("The dataset has been deleted.")

    def accept(self, data: Any) -> Any:
        self.require_pinned("correction")
        return data

    @property
    def target(self) -> str:
        return self.table.dataset.target

    def process_item(self, item: Item) -> None:
        """Its one item commits exactly once, and with it all the contents."""
        changed = self._changed_fields()
        keys_of = self._keys_by_process(list(changed))
        for output in _outputs_of(self.table.dataset):
            keys, sent = keys_of[output.configuration.process_id], output.sent_fields[self.target]
            if sent is None:
                if keys:  # It has no content, and so ends in an Error which says that the receiver differs.
                    OutputContent.objects.create(request=self.request, output=output)
                continue
            fields = {*sent, *match_names(sent, self.table.columns).values()}
            wanted = [key for key in sorted(keys) if not fields.isdisjoint(changed[key])]
            DatasetRecords(self, self.table).queue(output, pl.Series(wanted, dtype=pl.String))

    def _changed_fields(self) -> dict[str, set[str]]:
        """By key. For a record that was deleted or brought back, these are the key's fields."""
        table, correction = self.table, Request.objects.get(pk=self.request.pinned["correction"])
        names = {str(field.pk): name for name, field in table.fields.items()}
        changed: dict[str, set[str]] = defaultdict(set)
        own = Change.objects.filter(dataset=table.dataset, request=correction)
        for key, deleted, before in own.values_list("key", "deleted", "before").iterator():
            changed[key].update(table.key if deleted else (names.get(id, "") for id in from_json(before)))
        for key in self._last_written_by(correction) if correction.created else ():
            changed.setdefault(key, set(table.key))
        return changed

    def _last_written_by(self, correction: Request) -> Iterator[str]:
        """A create leaves no history, but the record, or its next change, names the Request."""
        table = self.table
        later = Change.objects.filter(dataset=table.dataset, earlier_request=correction.pk)
        yield from later.values_list("key", flat=True)
        for rows in steps(table, {}, "t._request = %s", [correction.pk]):
            yield from table.key_texts(table.unpack(rows, table.key))

    def _keys_by_process(self, keys: list[str]) -> dict[int, set[str]]:
        """The keys that each Process has changed or supplied, as their history shows."""
        history, found = Change.objects.filter(dataset=self.table.dataset), defaultdict(set)
        sources = {f"source:{pk}": process for pk, process in Source.objects.values_list("pk", "process")}
        for start in range(0, len(keys), _STEP):
            changes = history.filter(key__in=keys[start : start + _STEP])
            named = Q(pk__in=changes.values("request")) | Q(pk__in=changes.values("earlier_request"))
            processes = dict(Request.objects.filter(named).values_list("pk", "process"))
            for key, last, earlier, held in changes.values_list(
                "key", "request", "earlier_request", "earlier_tags"
            ):
                suppliers = [
                    int(tag.removeprefix("process:")) if tag.startswith("process:") else sources.get(tag)
                    for tag in (held or "").split()
                ]
                for process in filter(None, [processes.get(last), processes.get(earlier or 0), *suppliers]):
                    found[process].add(key)
        return found


@records_of.register
def _of_a_correction(processor: SendCorrection) -> DatasetRecords:
    return DatasetRecords(processor, processor.table)
