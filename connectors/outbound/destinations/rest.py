"""The `rest` destination: a POST of the record's JSON, or of an array of them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlsplit

from django import forms

from connectors.outbound.destinations.types import Call, Destination, LimitOptions, Receipt
from edl.data.cells import from_json, to_cell, to_json
from edl.errors import Refused, Reject
from edl.http import AddressField, CallRefused, HttpClient, HttpOptions, Reply
from edl.registry import register

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_LISTS = ("results", "items", "data", "records")
_CAUSES = ("message", "error", "errors")
_FAILED = ("error", "failed", "failure", "rejected", "refused", "invalid")


class HttpDestination(Destination):
    @cached_property
    def client(self) -> HttpClient:
        return self.limited(HttpOptions.client(self.options))

    def limited(self, client: HttpClient) -> HttpClient:
        """The client's own quick retries would not count against a rate limit."""
        return replace(client, attempts=1) if self.options["rate_limit"] else client

    def post(
        self, url: str, call: Call, headers: Mapping[str, str] | None = None, method: str = "POST"
    ) -> Reply:
        own_type = "content-type" in map(str.lower, self.client.headers)
        return self.client.request(
            method,
            url,
            content=call.content,
            headers={**({} if own_type else {"Content-Type": "application/json"}), **(headers or {})},
            idempotency_key=call.idempotency_key,
        )


@register("rest")
class Rest(HttpDestination):
    label = "REST"

    class Options(LimitOptions, HttpOptions):
        field_order = ["url", "method", "delete_url"]
        harmless = ("method",)

        url = AddressField(label="URL", help_text="Gets each record, or each batch of them.")
        method = forms.ChoiceField(
            help_text="The HTTP method that sends records.",
            required=False,
            initial="POST",
            choices=[(name, name) for name in ("POST", "PUT", "PATCH")],
        )
        delete_url = AddressField(
            label="Delete URL",
            required=False,
            help_text="Gets a DELETE for each deletion, such as https://shop.example/products/{sku}."
            " Otherwise a deletion goes to the URL, with _delete set.",
        )

        def clean_delete_url(self) -> str:
            if "{" in urlsplit(url := self.cleaned_data["delete_url"]).netloc:
                raise forms.ValidationError(
                    "A placeholder may stand in the path or the query, not in the host."
                )
            if url and not _PLACEHOLDER.search(url):
                raise forms.ValidationError("Name what is deleted with a placeholder, such as {sku}.")
            return url

    @property
    def deletes_alone(self) -> bool:
        return bool(self.options["delete_url"])

    def send(self, call: Call) -> Receipt:
        if call.messages[0].deleted and self.deletes_alone:
            return self._delete(call)
        reply = self.post(self.options["url"], call, method=self.options["method"] or "POST")
        return Receipt(reply.text, refusals(reply, [m.body for m in call.messages]) if self.batched else {})

    def _delete(self, call: Call) -> Receipt:
        info = from_json(call.messages[0].body)

        def value(placeholder: re.Match[str]) -> str:
            if placeholder[1] not in info:
                raise Refused(
                    f"delete_url has {placeholder[0]}, but a deletion says only: {', '.join(info)}."
                )
            # Any of these would turn the address into that of the whole collection, or of its parent.
            if (text := to_cell(info[placeholder[1]])[0]) in (None, "", ".", ".."):
                raise Reject(f"{placeholder[1]} is {to_json(text)}, which cannot stand in an address.")
            return quote(text or "", safe="")

        url = _PLACEHOLDER.sub(value, self.options["delete_url"])
        try:
            return Receipt(self.client.request("DELETE", url, idempotency_key=call.idempotency_key).text)
        except CallRefused as error:
            if error.reply.status in (404, 410):
                return Receipt(error.reply.text)
            raise


def refusals(reply: Reply, sent: Sequence[str]) -> dict[int, str]:
    """The items that a successful reply refuses, if it has a result for each or names their indexes."""
    try:
        body = from_json(reply.content)
    except (ValueError, RecursionError):
        return {}
    refused = {}
    for place, result in _failures(body, sent):
        index = result.get("index", place) if isinstance(result, dict) else place
        if type(index) is not int or not 0 <= index < len(sent):
            # Something failed, and the reply does not say what. Smaller calls will tell.
            raise CallRefused(reply)
        said = next((result[name] for name in _CAUSES if result.get(name)), result)
        refused[index] = f"{reply.url} refused it: {(said if isinstance(said, str) else to_json(said))[:300]}"
    return refused


def _failures(body: Any, sent: Sequence[str]) -> Iterator[tuple[int | None, Any]]:
    """What a reply says has failed, each with its place if there is a result for every item."""
    results, errors = body, None
    if isinstance(body, dict):
        results, errors = next((body[name] for name in _LISTS if name in body), None), body.get("errors")
    for place, result in enumerate(results if isinstance(results, list) else ()):
        if _is_failure(result) and len(results) != len(sent):
            yield None, result
        elif _is_failure(result):
            # A reply may repeat the record, whose own status or error is no verdict.
            record = from_json(sent[place])
            if _is_failure(own := {name: said for name, said in result.items() if record.get(name) != said}):
                yield place, own
    yield from ((None, error) for error in (errors if isinstance(errors, list) else ()))


def _is_failure(result: Any) -> bool:
    if not isinstance(result, dict):
        return False
    status = result.get("status")
    return bool(
        result.get("error")
        or result.get("errors")
        or False in (result.get("ok", True), result.get("success", True))
        or (type(status) is int and 400 <= status < 600)
        or (isinstance(status, str) and status.lower() in _FAILED)
    )
