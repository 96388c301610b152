"""The output type that calls a REST service."""

from typing import Any

from django import forms

from edl.http import AddressField, HttpOptions
from edl.outputs.types import Delivery, OutputType
from edl.registry import register


class MethodField(forms.ChoiceField):
    def to_python(self, value: Any) -> str:
        return str(super().to_python(value)).upper()


@register("wsrest")
class RestOutput(OutputType):
    label = "WSRest"
    stores_content = True

    class Options(HttpOptions):
        field_order = ["path", "method"]

        path = AddressField(help_text="The service's full URL.")
        method = MethodField(
            label="Web service method",
            initial="POST",
            help_text="The HTTP method of each call.",
            choices=[(method, method) for method in ("POST", "PUT", "PATCH", "DELETE", "GET")],
        )

    def send(self, delivery: Delivery) -> str:
        has_own_type = "content-type" in map(str.lower, self.options["headers"])
        reply = HttpOptions.client(self.options).request(
            self.options["method"],
            self.options["path"],
            content=delivery.content,
            headers={} if has_own_type else {"Content-Type": delivery.content_type},
            idempotency_key=delivery.idempotency_key,
        )
        return reply.text
