"""Every failure has one shape: a `code` for programs and a `detail` for people."""

import logging
import math
from collections.abc import Iterator
from typing import Any

from django.core import exceptions as django
from django.db import Error
from django.http import Http404, HttpResponse
from rest_framework import exceptions

from edl.api.rendering import json_response
from edl.engine.failures import explain, is_outage
from edl.engine.submission import IdempotencyConflict
from edl.engine.worker import drop_broken_connections
from edl.errors import LoadbayError, NotFound, Unavailable, lacks_room

logger = logging.getLogger("loadbay.api")

CODES = {
    400: "invalid",
    401: "not_authenticated",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "conflict",
    411: "length_required",
    413: "too_large",
    415: "unsupported_encoding",
    422: "request_failed",
    429: "too_many_calls",
    500: "server_error",
    503: "unavailable",
}
_RETRY_SECONDS = 5
_LONGEST_DETAIL = 4_000


class ApiError(Exception):
    """A failure with its own status. `more` goes into the answer beside the code and the detail."""

    def __init__(self, status: int, detail: str, *, retry_after: float = 0, more: dict | None = None) -> None:
        super().__init__(detail)
        self.status, self.retry_after, self.more = status, retry_after, more or {}

    def response(self) -> HttpResponse:
        # A message may quote what the caller sent, which need not be valid Unicode.
        detail = str(self).encode(errors="replace").decode()
        if len(detail) > _LONGEST_DETAIL:  # Its end often says what to do.
            detail = f"{detail[: _LONGEST_DETAIL // 2]}…{detail[-_LONGEST_DETAIL // 2 :]}"
        body = {"code": CODES.get(self.status, "error"), "detail": detail}
        response = json_response(body | self.more, self.status)
        if self.retry_after:
            response["Retry-After"] = math.ceil(self.retry_after)
        if self.status == 401:
            response["WWW-Authenticate"] = "Token"
        return response


def as_api_error(error: BaseException, refusal_status: int = 400) -> ApiError:
    match error:
        case ApiError():
            return error
        case NotFound():
            return ApiError(404, explain(error))
        case Http404() | django.ObjectDoesNotExist():
            return ApiError(404, "There is nothing at this address.")
        case IdempotencyConflict():
            return ApiError(409, explain(error))
        case Unavailable():
            return ApiError(503, explain(error), retry_after=error.retry_after or _RETRY_SECONDS)
        case LoadbayError():
            return ApiError(refusal_status, explain(error))
        case django.ValidationError():
            return ApiError(400, " ".join(_sentences(getattr(error, "message_dict", error.messages))))
        case exceptions.APIException():
            return ApiError(error.status_code, " ".join(_sentences(error.detail)))
        case django.PermissionDenied():
            return ApiError(403, str(error) or "This key may not do that.")
        case django.DisallowedHost():
            return ApiError(400, "This server does not answer to that host name. See ALLOWED_HOSTS.")
        case django.SuspiciousOperation() | django.BadRequest():
            return ApiError(400, "The call is malformed, or has too many parameters or parts.")
        case OSError() if lacks_room(error):
            logger.warning("A disk is full: %s", explain(error))
            return ApiError(503, "The server's disk has no room. Try again.", retry_after=_RETRY_SECONDS)
        case Error() if is_outage(error):
            logger.warning("The database failed: %s", explain(error))
            drop_broken_connections()
            return ApiError(503, "The database is unavailable. Try again.", retry_after=_RETRY_SECONDS)
    logger.error("A call failed: %s", explain(error), exc_info=error)
    return ApiError(500, "Loadbay failed to answer. The server's log has the cause.")


def _sentences(detail: Any, where: str = "") -> Iterator[str]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            general = name in ("non_field_errors", django.NON_FIELD_ERRORS)
            yield from _sentences(inner, where if general else f"{where}.{name}".lstrip("."))
    elif isinstance(detail, list):
        for index, inner in enumerate(detail):
            yield from _sentences(inner, where if isinstance(inner, str) else f"{where}[{index}]")
    else:
        yield f"{where}: {detail}" if where else str(detail)
