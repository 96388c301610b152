"""The pipes that call other systems."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from hashlib import sha256
from typing import Any

import polars as pl
from django import forms

from connectors.bulk import Action, BulkOptions, send_bulk
from connectors.halving import halving
from connectors.pipes.base import Sending
from edl.data.batches import Batch
from edl.data.columns import cells_of, deletions_marked, json_items, json_lines
from edl.data.deletions import DELETE
from edl.data.outcomes import Outcome
from edl.errors import Reject
from edl.http import CallRefused
from edl.models import Request
from edl.options import Flag, OptionsForm
from edl.outputs.types import Delivery, OutputType, output_types
from edl.registry import register

#: Statuses that are about what was sent. Any other would meet every item.
_ABOUT_CONTENT = (400, 409, 413, 422)


def _run_key(request: Request, label: str) -> str:
    return f"{request.pk} {request.requested_at.timestamp()} {label}"


class SendOptions(OptionsForm):
    harmless = ("batch_size",)
    field_order = ["type"]

    type = forms.ChoiceField(
        label="Output type", choices=output_types.choices, help_text="Its options are properties too."
    )
    batch_size = forms.IntegerField(
        required=False, initial=500, min_value=1, max_value=100_000, help_text="Items in each call."
    )


@cache
def _form_for(output_type: type[OutputType]) -> type[OptionsForm]:
    order = ["type", *(output_type.Options.field_order or ())]
    return type("Options", (SendOptions, output_type.Options), {"field_order": order})


@register("Send")
class Send(Sending):
    label = "Send to an output type"
    Options = SendOptions

    @classmethod
    def form(cls, options: Mapping[str, Any]) -> type[OptionsForm]:
        chosen = [kind for kind in output_types if kind.search_key == options.get("type")]
        return _form_for(chosen[0]) if chosen else SendOptions

    def send(self, batch: Batch, outcome: Outcome, request: Request, label: str) -> None:
        output = output_types[self.stored["type"]](self.stored)
        batch = deletions_marked(batch, DELETE)
        calls = batch.positions.rle_id() // (self.options["batch_size"] or 1)
        start = 0
        for size in calls.rle().struct.field("len"):
            halving(
                batch.slice(start, start := start + size), partial(_deliver, output, request, label), outcome
            )


def _deliver(output: OutputType, request: Request, label: str, batch: Batch) -> None:
    content, first = f"[{json_items(batch).str.join(',').item()}]", batch.positions[0]
    delivery = Delivery(
        content=content,
        content_type="application/json",
        idempotency_key=sha256(f"{_run_key(request, label)} {first} {content}".encode()).hexdigest()[:32],
        client=request.organization.client.key,
        organization=request.organization.key,
        process=request.process.key,
        request=request.pk,
        line=first,
        requested_at=request.requested_at,
    )
    try:
        output.send(delivery)
    except CallRefused as refusal:
        if refusal.reply.status in _ABOUT_CONTENT:
            raise Reject(str(refusal)) from None
        raise


@register("Index")
class Index(Sending):
    label = "Index in Elasticsearch or OpenSearch"

    class Options(BulkOptions):
        harmless = ("id_field", "merge")
        field_order = ["url", "index", "id_field"]

        id_field = forms.CharField(label="ID field", help_text="The field that gives each document's id.")
        merge = Flag(help_text="Change only the fields that an item has, and do not replace its document.")

    @property
    def key(self) -> Sequence[str]:
        return [self.stored["id_field"]]

    def send(self, batch: Batch, outcome: Outcome, request: Request, label: str) -> None:
        ids = cells_of(batch, self.key[0]).text
        outcome.reject_items(
            batch.positions.filter(ids.fill_null("") == ""), "The id is missing.", self.key[0]
        )
        good = outcome.accepts(batch.positions)
        batch, ids = batch.filter(good), ids.filter(good)
        documents = json_lines(batch).set(batch.deletes, None)
        actions = [Action(*pair, merge=self.options["merge"]) for pair in zip(ids, documents, strict=True)]
        causes = send_bulk(self.options, actions, f"{_run_key(request, label)} {batch.positions.first()!r}")
        outcome.reject_items(batch.positions, pl.Series(causes, dtype=pl.String))
