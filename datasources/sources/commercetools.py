"""The source that pages through the products of a commercetools project."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
from django import forms

from datasources.models import Import
from datasources.sources.handing import hand_over, keep
from datasources.sources.types import Fetched, SourceType
from datasources.storages.options import certificate_field, timeout_field
from edl.data.limits import MB
from edl.data.types import Input
from edl.errors import BadInput
from edl.http.auth import OAuthClientCredentials
from edl.http.client import HttpClient
from edl.http.options import AddressField
from edl.inputs.locations import StoredInput
from edl.models import Request
from edl.options import OptionsForm, SecretField
from edl.registry import register


class CommercetoolsOptions(OptionsForm):
    harmless = ("timeout", "page_size", "scope")

    api_url = AddressField(
        label="API URL", help_text="Such as https://api.europe-west1.gcp.commercetools.com."
    )
    token_url = AddressField(
        label="Token URL", help_text="Such as https://auth.europe-west1.gcp.commercetools.com/oauth/token."
    )
    project = forms.SlugField(label="Project key", help_text="The project whose products are read.")
    client_id = forms.CharField(label="Client ID", help_text="Of an API client that may view products.")
    client_secret = SecretField(help_text="The API client's secret.")
    scope = forms.CharField(required=False, initial="", help_text="Leave empty for all that the client has.")
    page_size = forms.IntegerField(
        initial=200, min_value=1, max_value=500, required=False, help_text="Products in each call."
    )
    ca_certificate = certificate_field()
    timeout = timeout_field()


class _Page(msgspec.Struct):
    results: list[msgspec.Raw]


class _Product(msgspec.Struct):
    id: str


@register("commercetools")
class Commercetools(SourceType):
    label = "commercetools project"
    Options = CommercetoolsOptions
    formats = ("commercetools",)

    def fetch(self, run: Import) -> Fetched:
        with self._written(self._pages(run.since, run.until)) as (data, count):
            if not count:
                within = " that changed in the date range" if run.since or run.until else ""
                return Fetched(note=f"The project has no products{within}.")
            return Fetched([(keep(self.source, data), None)])

    def hand_over(self, run: Import, stored: StoredInput, detail: Any) -> Request:
        return hand_over(run, stored, partial=bool(run.since or run.until))

    def has_replaced(self, load: Request) -> bool:
        """The next run's range starts where the failed one did, and fetches those products again."""
        return True

    @contextmanager
    def sample(self) -> Iterator[Input]:
        with self._written(islice(self._pages(None, None), 1)) as (data, _):
            yield data

    def _pages(self, since: datetime | None, until: datetime | None) -> Iterator[list[msgspec.Raw]]:
        """Offsets stop at 10,000 and shift under changes, so each page starts after the last id."""
        options, last = self.options, ""
        client = HttpClient(
            auth=OAuthClientCredentials(
                options["token_url"], options["client_id"], options["client_secret"], options["scope"]
            ),
            ca_certificate=options["ca_certificate"] or "",
            timeout=options["timeout"],
            max_reply_size=256 * MB,
        )
        url = f"{options['api_url'].rstrip('/')}/{options['project']}/products"
        dates = [f'lastModifiedAt {sign} "{_moment(at)}"' for sign, at in ((">=", since), ("<", until)) if at]
        while True:
            query = {"limit": options["page_size"], "sort": "id asc", "withTotal": "false"}
            if where := " and ".join([*dates, f"id > {json.dumps(last)}"] if last else dates):
                query["where"] = where
            try:
                products = msgspec.json.decode(client.get(url, params=query).content, type=_Page).results
                reached = msgspec.json.decode(products[-1], type=_Product).id if products else ""
            except (ValueError, RecursionError):
                raise BadInput(f"The reply of {url} is not a page of products. Check the API URL.") from None
            if products and reached == last:
                raise BadInput(f"{url} sent the same page twice. Check the API URL.")
            yield products
            if len(products) < options["page_size"]:
                return
            last = reached

    @contextmanager
    def _written(self, pages: Iterator[list[msgspec.Raw]]) -> Iterator[tuple[Input, int]]:
        with tempfile.NamedTemporaryFile(prefix="loadbay-") as file:
            count = 0
            file.write(b"[")
            for products in filter(None, pages):
                file.write((b",\n" if count else b"") + b",\n".join(products))
                count += len(products)
            file.write(b"]")
            file.flush()
            yield Input(Path(file.name), f"{self.options['project']}.json"), count


def _moment(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
