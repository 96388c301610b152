"""The `commercetools` destination: the Import API, whose operations are followed to their end."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from django import forms

from connectors.outbound.destinations.rest import HttpDestination
from connectors.outbound.destinations.types import Call, LimitOptions, Receipt
from datasources.storages.options import certificate_field, timeout_field
from edl.data.cells import to_json
from edl.http import AddressField, CallFailed, CallRefused, HttpClient, OAuthClientCredentials, Reply
from edl.registry import register
from edl.secrets import SecretField

if TYPE_CHECKING:
    from connectors.outbound.messages import Message

#: Each type of resource, and its part of the address.
RESOURCES = {
    "product-draft": "product-drafts",
    "product": "products",
    "product-variant": "product-variants",
    "product-type": "product-types",
    "category": "categories",
    "price": "prices",
    "standalone-price": "standalone-prices",
    "inventory": "inventories",
    "customer": "customers",
    "order": "orders",
}
_FAILED = ("validationFailed", "rejected", "canceled", "partiallyImported")


@register("commercetools")
class Commercetools(HttpDestination):
    label = "commercetools Import API"
    most_items = 20
    deletes = False

    class Options(LimitOptions):
        field_order = [
            "import_url",
            "token_url",
            "project",
            "container",
            "resource",
            "client_id",
            "client_secret",
            "scope",
        ]
        harmless = ("timeout", "container", "resource", "scope")

        import_url = AddressField(
            label="Import API URL", help_text="Such as https://import.europe-west1.gcp.commercetools.com."
        )
        token_url = AddressField(
            label="Token URL",
            help_text="Such as https://auth.europe-west1.gcp.commercetools.com/oauth/token.",
        )
        project = forms.SlugField(
            label="Project key", help_text="The commercetools project that gets the records."
        )
        container = forms.SlugField(
            required=False, initial="loadbay", help_text="The import container. It is made if it is missing."
        )
        resource = forms.ChoiceField(
            help_text="What each record is imported as.",
            required=False,
            initial="product-draft",
            choices=[(name, name) for name in RESOURCES],
        )
        client_id = forms.CharField(label="Client ID", help_text="Of an API client that may manage imports.")
        client_secret = SecretField(help_text="That API client's secret.")
        scope = forms.CharField(
            required=False, initial="", help_text="Leave empty for all that the client has."
        )
        ca_certificate = certificate_field()
        timeout = timeout_field()

    @cached_property
    def client(self) -> HttpClient:
        options = self.options
        auth = OAuthClientCredentials(
            *(options[name] for name in ("token_url", "client_id", "client_secret", "scope"))
        )
        return self.limited(HttpClient(auth, {}, options["ca_certificate"] or "", options["timeout"]))

    @property
    def project_url(self) -> str:
        return f"{self.options['import_url'].rstrip('/')}/{self.options['project']}"

    @property
    def resource(self) -> str:
        return self.options["resource"] or "product-draft"

    def encode(self, messages: Sequence["Message"]) -> str:
        return f'{{"type":"{self.resource}","resources":[{",".join(message.body for message in messages)}]}}'

    def send(self, call: Call) -> Receipt:
        container = self.options["container"] or "loadbay"
        url = f"{self.project_url}/{RESOURCES[self.resource]}/import-containers/{container}"
        try:
            reply = self.post(url, call)
        except CallRefused as error:
            if error.reply.status != 404:
                raise
            self._make(container)
            reply = self.post(url, call)
        operations = _member(reply, "operationStatus")
        if not isinstance(operations, list) or len(operations) != len(call.messages):
            raise CallFailed(f"The reply does not have an operation for each resource. {reply.describe()}")
        refused = {n: _cause(found) for n, found in enumerate(operations) if found["state"] in _FAILED}
        tickets = {n: found["operationId"] for n, found in enumerate(operations) if n not in refused}
        return Receipt(reply.text, refused, tickets)

    def follow(self, ticket: str) -> Receipt:
        try:
            reply = self.client.get(f"{self.project_url}/import-operations/{quote(ticket, safe='')}")
        except CallRefused as error:
            if error.reply.status != 404:
                raise
            return Receipt(refused={0: "Its import operation expired before it was seen to be imported."})
        if (state := _member(reply, "state")) in _FAILED:
            return Receipt(reply.text, refused={0: _cause(reply.json())})
        return Receipt(reply.text, tickets={} if state == "imported" else {0: ticket})

    def _make(self, container: str) -> None:
        url = f"{self.project_url}/import-containers"
        try:
            self.client.post(url, json={"key": container})
        except CallRefused as error:
            # A container expires after 72 hours, and then all the calls under way try to make it.
            try:
                self.client.get(f"{url}/{container}")
            except CallRefused:
                raise CallFailed(f'The import container "{container}" cannot be made. {error}') from None


def _member(reply: Reply, name: str) -> Any:
    if not isinstance(body := reply.json(), dict) or name not in body:
        raise CallFailed(f"This is not a reply of the Import API. Check import_url. {reply.describe()}")
    return body[name]


def _cause(operation: dict[str, Any]) -> str:
    return f"commercetools says {operation['state']}: {to_json(operation.get('errors') or [])[:500]}"
