"""From changes in a dataset that a stream's connector looks up, to the stream's records that they concern."""

import msgspec
import polars as pl

from connectors.models import Capture, StreamState
from connectors.outbound import backlog, comparisons
from connectors.outbound.records import Subject
from connectors.running.lookups import lookup_keys
from datasources.models import Dataset


def resolve_some(state: StreamState, subject: Subject) -> None:
    """Replace captured keys of a looked-up dataset by those of the records that refer to them.

    The load does not do this itself: it would be slowed, and would miss a record that is changed meanwhile.
    """
    captures = backlog.captures_of(state).filter(looked_up__isnull=False).order_by("pk")
    if (first := captures.select_related("looked_up").first()) is None:
        return
    captures = captures.filter(looked_up=first.looked_up)
    chosen = Capture.objects.filter(pk__in=backlog.first_of(captures))
    rows = list(chosen.values_list("at", "keys"))
    chosen.delete()
    keys = pl.Series([key for _, listed in rows for key in msgspec.json.decode(listed)], dtype=pl.String)
    at = min(at for at, _ in rows)
    if (concerned := _referring(state, subject, first.looked_up, keys.unique())) is None:
        comparisons.ask_for(state.stream, at)
    else:
        backlog.capture(state.stream, concerned, at=at)


def _referring(state: StreamState, subject: Subject, dataset: Dataset, keys: pl.Series) -> pl.Series | None:
    """None if it takes a comparison to tell. That also spares the records that a stream has never covered."""
    connector = state.stream.connector
    if not connector or not state.filled or (links := lookup_keys(connector, dataset, subject.types)) is None:
        return None
    found = keys.clear()
    for fields in links:
        if (referring := subject.referring_to(dataset, keys, fields)) is None:
            return None
        found = found.append(referring)
    return found.unique()
