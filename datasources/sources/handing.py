"""Handing a source's data to its Process."""

from collections.abc import Mapping
from typing import Any

from datasources.models import Import, Source
from datasources.signals import source_ready
from edl.data.types import Input
from edl.engine.submission import submit
from edl.inputs.locations import StoredInput, store_input
from edl.models import Request


def keep(source: Source, data: Input) -> StoredInput:
    """Store an input where the Process keeps its own. That takes time, so call it outside a transaction."""
    return store_input(source.process.storage_location, data)


def hand_over(
    run: Import,
    stored: StoredInput,
    *,
    new: bool = True,
    partial: bool = False,
    context: Mapping[str, Any] | None = None,
    format_options: Mapping[str, Any] | None = None,
) -> Request:
    """Queue the Request for an input, inside the transaction that marks it as imported.

    `format_options` are those that the input itself brings. The source's own go before them.
    """
    source = run.source
    format, own_options = source.kind.reading()
    request = submit(
        source.process,
        stored,
        organization=source.organization,
        format=format,
        format_options={**(format_options or {}), **own_options},
        context={**run.context, "source": source.key, **(context or {})},
        submitted_by=run.submitted_by,
        origin=source.origin,
        pinned={"partial": True} if partial else {},
    )
    run.requests.add(request)
    if new:
        source_ready.send(sender=Source, source=source, request=request)
    return request
