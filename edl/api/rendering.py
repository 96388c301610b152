"""Answers are JSON, whatever the caller accepts. Decimals are strings, and times are ISO 8601."""

from typing import Any

import msgspec
from django.http import HttpResponse
from rest_framework import negotiation, renderers

# The hook makes plain text of lazy strings and of subclasses of str.
_encoder = msgspec.json.Encoder(decimal_format="string", enc_hook=lambda value: str.__str__(str(value)))


def json_response(document: Any, status: int = 200) -> HttpResponse:
    return HttpResponse(_encoder.encode(document), status=status, content_type="application/json")


class Renderer(renderers.JSONRenderer):
    def render(self, data: Any, accepted_media_type: Any = None, renderer_context: Any = None) -> bytes:
        status = getattr((renderer_context or {}).get("response"), "status_code", None)
        return b"" if status == 204 else _encoder.encode(data)


class FirstChoice(negotiation.DefaultContentNegotiation):
    def select_renderer(self, request: Any, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type
