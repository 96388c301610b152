"""Testing a processor on the real engine, in the test's own database and thread."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from edl.engine.deliveries import results_of
from edl.engine.inline import work_on
from edl.engine.submission import submit
from edl.engine.summaries import waiting_for
from edl.models import Configuration, Organization, Process, Request, Result
from edl.outputs.types import output_types
from edl.processor import Processor, processors
from edl.registry import Extension, register
from edl.states import Stage, Status


@dataclass(frozen=True)
class Run:
    request: Request
    #: The counts that are not zero.
    counts: dict[str, int]
    #: The messages of the Error lines in the order of their items, or else that of the Request.
    errors: list[str]
    #: What the processor returned for its items, after a trip through JSON.
    results: list[Any]


def run(
    processor: type[Processor] | str,
    data: Any = None,
    *,
    options: Mapping[str, Any] | None = None,
    process: Mapping[str, Any] | None = None,
    outputs: Mapping[str, Mapping[str, Any]] | None = None,
    timeout: float = 10,
    **submission: Any,
) -> Run:
    """Make a Process for the processor, submit the data, and work until the Request ends.

    `process` sets the Process's fields, and `outputs` gives options by output type. Other arguments are those
    of `add_request`.
    """
    with ExitStack() as stack:
        key = f"test-{uuid.uuid4().hex[:8]}"
        if isinstance(processor, str):
            search_key = processor
        elif processor in processors:
            search_key = processor.search_key
        else:
            search_key = stack.enter_context(registered(key, processor)).search_key
        fields = {
            "key": key,
            "processor": search_key,
            "options": processors[search_key].Options.check(options or {}, trusted=True),
            "storage_location": "database",
            "has_input": data is not None,
            "has_output": bool(outputs),
        }
        made = Process.objects.create(**fields | dict(process or {}))
        organization = submission.get("organization") or Organization.objects.named()
        configuration = Configuration.objects.create(process=made, client=organization.client)
        for sequence, (type, given) in enumerate((outputs or {}).items()):
            stored = output_types[type].Options.check(given, trusted=True)
            configuration.outputs.create(sequence=sequence, type=type, options=stored)
        request = work_on(submit(made, data, wake=False, **submission), timeout=timeout)
        if request.stage != Stage.DONE:
            raise AssertionError(f"{request} did not end in {timeout} s. {waiting_for(request)}")
    errors = request.lines.filter(status=Status.ERROR).order_by("position").values_list("error", flat=True)
    return Run(
        request,
        {name: number for name, number in request.counts.items() if number},
        list(errors) or ([request.error] if request.error else []),
        list(results_of(Result.objects.filter(request=request))),
    )


@contextmanager
def registered(key: str, extension: type[Extension]) -> Iterator[type[Extension]]:
    """Register an extension of any kind until the block ends."""
    register(key)(extension)
    try:
        yield extension
    finally:
        extension.registry.remove(key)
