"""Adding a Request."""

import hashlib
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from django.db import IntegrityError, connection

from edl.data.formats import check_options
from edl.data.types import Input
from edl.engine.transactions import brief_transaction
from edl.engine.turns import enqueue
from edl.engine.wakeups import wake_on_commit
from edl.errors import Refused
from edl.inputs.files import as_input, is_items
from edl.inputs.locations import StoredInput, storage_locations
from edl.models import Organization, Process, Request
from edl.processor import processor_for
from edl.validations import validations

_READ_THE_SAME_AS_JSON = ("", "json", "commercetools")


class IdempotencyConflict(Refused):
    """An idempotency key came again with another input."""


def submit(
    process: Process | str,
    data: Any = None,
    *,
    organization: Organization | None = None,
    name: str = "",
    content_type: str = "",
    format: str = "",
    format_options: Mapping[str, Any] | None = None,
    context: Mapping[str, Any] | None = None,
    idempotency_key: str = "",
    submitted_by: str = "",
    origin: str = "",
    pinned: Mapping[str, Any] | None = None,
    dry_run: bool = False,
    wake: bool = True,
) -> Request:
    """Store the input and queue a Request for it. Inside a transaction, it is queued when that commits."""
    organization = organization or Organization.objects.named()
    if isinstance(process, str):
        process = Process.objects.named(process, organization)
    if process.organization_id not in (None, organization.pk):
        raise Refused(f'The Process "{process.key}" belongs to another organization.')
    check_idempotency_key(idempotency_key)
    request = Request(
        organization=organization,
        process=process,
        context=dict(context or {}),
        idempotency_key=idempotency_key,
        submitted_by=submitted_by[:200],
        origin=origin,
        dry_run=dry_run,
        pinned=dict(pinned or {}),
        storage_location=process.storage_location,
        format=format or process.format,
    )
    request.format_options = process.format_options | check_options(request.format, format_options or {})
    processor = processor_for(request)
    if dry_run and not processor.rehearses:
        raise Refused(
            f'The Process "{process.key}" has no dry run: its processor might write or send something.'
        )
    data = processor.accept(data)
    if is_items(data) and request.format not in _READ_THE_SAME_AS_JSON:
        request.format = "json"
    with ExitStack() as stack:
        source = (
            data if isinstance(data, StoredInput) else stack.enter_context(as_input(data, name, content_type))
        )
        _describe(request, source, given=data is not None)
        if repeated := _repeated(request):
            return repeated
        for validation in validations:
            validation().on_submit(request)
        location = storage_locations[request.storage_location]()
        target = processor.target
        target, further = (None, ()) if dry_run else (target, processor.further_targets)
        if process.has_input and isinstance(source, Input):
            request.input_reference = location.save(source.path)
    try:
        with brief_transaction():
            if target is None:
                request.save()
            else:
                enqueue(request, target, further)
            if wake:
                wake_on_commit(request.pk)
    except IntegrityError:
        # After any other failure the commit may have gone through, and so the input has to stay.
        if request.input_reference and isinstance(source, Input) and not connection.needs_rollback:
            location.delete(request.input_reference)
        if repeated := _repeated(request):
            return repeated
        raise
    # Until a worker holds the Request, nothing keeps its target from being changed.
    request.found = {"configuration": request.found["configuration"]}
    return request


def check_idempotency_key(key: str) -> None:
    if len(key) > 255 or not key.isprintable():
        raise Refused("An idempotency key is at most 255 printable characters.")


def _describe(request: Request, source: Input | StoredInput, *, given: bool) -> None:
    request.input_name, request.input_type = _label(source.name), _label(source.content_type)
    if isinstance(source, StoredInput):
        request.storage_location, request.input_reference = source.location, source.reference
    request.input_size = source.size if isinstance(source, StoredInput) else source.path.stat().st_size
    if request.process.has_input and not given:
        raise Refused(f'The Process "{request.process.key}" needs input.')
    if not request.process.has_input and request.input_size:
        raise Refused(f'The Process "{request.process.key}" takes no input.')
    if request.idempotency_key and isinstance(source, Input):
        with source.path.open("rb") as file:
            request.input_digest = hashlib.file_digest(file, "sha256").hexdigest()


def _label(text: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in text[-255:])


def _repeated(request: Request) -> Request | None:
    if not request.idempotency_key:
        return None
    earlier = Request.objects.filter(
        organization=request.organization, process=request.process, idempotency_key=request.idempotency_key
    ).first()
    if earlier and earlier.dry_run != request.dry_run:
        raise IdempotencyConflict(
            f"This idempotency key was used for {earlier}. A dry run needs one of its own."
        )
    if earlier and earlier.input_digest != request.input_digest:
        raise IdempotencyConflict(f"This idempotency key was used for another input, in {earlier}.")
    return earlier
