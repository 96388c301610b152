"""Turning a call into a Request, and a Request into the call's answer."""

from dataclasses import replace
from typing import Any

from django.http import HttpRequest, QueryDict
from django.urls import reverse
from rest_framework.response import Response

from edl.api.base import ApiError, ApiView, Scope, checked
from edl.api.bodies import header, parse_document, received
from edl.api.shapes import DryRun
from edl.data.formats import options_form
from edl.data.types import data_types
from edl.documents import request_document
from edl.engine.inline import add_request
from edl.errors import NotFound
from edl.models import Organization, Process, Request
from edl.states import Stage, Status

_OWN = ("format", "filename", "context", "dry_run")


def submit_body(view: ApiView, process: Process, organization: Organization, **more: Any) -> Request:
    """Add a Request for the call's body, with its options and Idempotency-Key. `more` goes to `submit`."""
    call = view.request._request
    with received(call) as (source, form):
        given = _options(call, form)
        if checked(DryRun, {"dry_run": given.pop("dry_run", False)})["dry_run"]:
            view.caller.require(Scope.READ)  # The report shows stored values.
            more["dry_run"] = True
        format, name = given.pop("format", ""), given.pop("filename", "")
        context = parse_document(given.pop("context", "{}"), "The context")
        if not isinstance(context, dict):
            raise ApiError(400, 'The context must be a JSON object, such as {"shop": "berlin"}.')
        try:
            chosen = format or process.format
            takes_charset = not chosen or "charset" in data_types[chosen].Options.base_fields
        except NotFound as error:
            raise ApiError(400, str(error)) from None
        stated = (call.content_params or {}).get("charset")
        if stated and not form and takes_charset and not process.format_options.get("charset"):
            given.setdefault("charset", stated)
        options = {
            "format": format,
            "format_options": given,
            "context": context,
            "idempotency_key": header(call, "Idempotency-Key"),
            "submitted_by": view.caller.name,
        }
        data = replace(source, name=name) if source and name else source
        return add_request(process, data, organization=organization, **options | more)


def _options(call: HttpRequest, form: QueryDict) -> dict[str, str]:
    """From headers such as Loadbay-Decimal-Mark, the query and a form's fields."""
    prefix = "HTTP_LOADBAY_"
    headers = [name.removeprefix(prefix).lower() for name in call.META if name.startswith(prefix)]
    pairs = [(name, header(call, f"Loadbay-{name}")) for name in headers]
    pairs += [(name, value) for part in (call.GET, form) for name, values in part.lists() for value in values]
    given: dict[str, str] = {}
    for name, value in pairs:
        if given.setdefault(name, value) != value:
            raise ApiError(400, f'The option "{name}" is given twice, with different values.')
    if "organization" in form:
        raise ApiError(400, "Name the organization in the query or a header, and not in the form.")
    given.pop("organization", None)
    if given.keys() - _OWN:
        known = [*_OWN, *options_form().base_fields]
        if unknown := [name for name in given if name not in known]:
            raise ApiError(400, f'There is no option "{unknown[0]}". The options are: {", ".join(known)}.')
    return given


def answer(request: Request) -> Response:
    """202 while the caller has to follow the Request; else 200, or 422 with the Request that failed."""
    document = request_document(request)
    ended = request.process.synchronous and request.stage == Stage.DONE
    if ended and request.status != Status.SUCCESS:
        raise ApiError(422, request.error or request.response, more=document)
    location = reverse("api:request", args=[request.pk])
    return Response(document, status=200 if ended else 202, headers={"Location": location})
