"""Queuing a Line's outputs, and what is kept of its results and of their replies."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from edl.data.cells import from_json
from edl.models import ConfigurationOutput, Line, OutputContent, Request, Result
from edl.secrets import scrub

_KEPT_OF_REPLY = 100_000


def queue_outputs(request: Request, line: Line) -> None:
    if request.process.has_output and not request.dry_run:
        OutputContent.objects.bulk_create(
            OutputContent(request=request, line=line, output=output) for output in outputs_of(request)
        )


def outputs_of(request: Request) -> QuerySet[ConfigurationOutput]:
    return ConfigurationOutput.objects.filter(
        configuration__process=request.process_id, configuration__client=request.organization.client_id
    )


def results_of(results: QuerySet[Result]) -> Iterator[Any]:
    """The results in the order of their items, one window in memory at a time."""
    for pk in list(results.order_by("position", "pk").values_list("pk", flat=True)):
        yield from from_json(Result.objects.get(pk=pk).values)


def kept_of(reply: str) -> str:
    return scrub(reply)[:_KEPT_OF_REPLY].replace("\0", "␀")
