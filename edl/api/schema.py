"""The OpenAPI schema, and the page that shows it."""

from functools import cache
from typing import Any

from django.views.generic import TemplateView
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from rest_framework.response import Response

from edl.api import shapes
from edl.api.base import ApiView, Call
from edl.data.formats import options_form

_FILE = {"type": "string", "format": "binary"}


def takes_data(method: Any) -> Any:
    """Describe a method that calls `submit_body`, and gives the usual answer."""
    responses = {
        200: OpenApiResponse(shapes.RequestSerializer, "A synchronous Request succeeded."),
        202: OpenApiResponse(shapes.RequestSerializer, "The input is stored. Follow the Request."),
        422: OpenApiResponse(shapes.FailedRequest, "A synchronous Request failed."),
    }
    return describe_data(responses)(method)


def describe_data(responses: dict[int, Any], *parameters: Any) -> Any:
    """The same for a method with answers, and perhaps parameters, of its own."""
    described = {
        "format": "The type of data. Unless set, the content type, name or content gives it.",
        "dry_run": "With true, the Request only reports what it would do. Needs the scope `read` too.",
        "filename": "The input's name.",
        "context": "The Request's Context Data, as a JSON object.",
    } | {name: str(field.help_text) for name, field in options_form().base_fields.items()}
    repeat = "The same key with the same body gives the first Request again; with another body, 409."
    return extend_schema(
        parameters=[
            *parameters,
            OpenApiParameter("Idempotency-Key", location="header", description=repeat),
            *(OpenApiParameter(name, description=text) for name, text in described.items()),
        ],
        request={
            "application/json": OpenApiTypes.ANY,
            "text/csv": OpenApiTypes.STR,
            "multipart/form-data": {"type": "object", "properties": {"file": _FILE}},
            "application/octet-stream": _FILE,
        },
        responses=responses,
    )


@cache
def schema() -> dict[str, Any]:
    document = SchemaGenerator().get_schema(public=True)
    how = {"type": "apiKey", "in": "header", "name": "Authorization", "description": "`Token <key>`"}
    document["components"]["securitySchemes"] = {"key": how}
    return document


class Schema(ApiView):
    scopes = {"GET": ""}
    takes_limited_keys = True

    @extend_schema(exclude=True)
    def get(self, call: Call) -> Response:
        return Response(schema())


class Docs(TemplateView):
    """The same page for everyone. It asks for a key, and fetches the schema with that."""

    template_name = "api/docs.html"
