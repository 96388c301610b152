"""Adds to each call's schema what `ApiView` gives it: the key, the organization and the shape of errors."""

from typing import Any

from drf_spectacular import openapi
from drf_spectacular.utils import OpenApiParameter

from edl.api import shapes


class AutoSchema(openapi.AutoSchema):
    def get_auth(self) -> list[Any]:
        return [{"key": []}]

    def get_override_parameters(self) -> list[Any]:
        return [OpenApiParameter("organization", description="For a key that serves a whole client.")]

    def get_operation(self, *args: Any, **kwargs: Any) -> Any:
        if operation := super().get_operation(*args, **kwargs):
            content = {
                "application/json": {"schema": self.resolve_serializer(shapes.Failure, "response").ref}
            }
            operation["responses"]["default"] = {"description": "The call failed.", "content": content}
        return operation
