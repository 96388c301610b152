"""Walks the URL patterns, so that a new call is tested without being listed here."""

import re

import pytest
from django.apps import apps
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.validation import validate_schema

from datasources.models import Import, Source
from edl.api import root
from edl.api.base import ApiView
from edl.api.schema import Docs, schema
from edl.models import Client, Organization, OutputContent, Owned, Process
from tests.admin_walk import Rows, no_writes
from tests.api import Api, make_organization
from tests.loading import make_dataset, run

OURS = "ours"


def patterns(found=root.urlpatterns[:-1], prefix="/"):
    for entry in found:
        if hasattr(entry, "url_patterns"):
            yield from patterns(entry.url_patterns, prefix + str(entry.pattern))
        elif entry.callback.view_class is not Docs:
            yield prefix + str(entry.pattern), entry.callback.view_class


def filled(pattern):
    pattern = re.sub(r"<(\w+:)?(client|organization)>", "default", pattern)
    return re.sub(r"<.+?>", OURS, re.sub(r"<int:\w+>", "1", pattern))


CALLS = [
    (method.upper(), filled(pattern), "<" in pattern)
    for pattern, view in patterns()
    for method in ("get", "post", "put", "patch", "delete")
    if hasattr(view, method)
]


def call(api, method, address):
    return api.generic(method, address, "{}", "application/json")


@pytest.fixture
def world(sqlite):
    """The default organization has one of everything, with the id 1 or the key `ours`."""
    organization = Organization.objects.named()
    make_dataset(OURS, stock="integer")
    process = Process.objects.generate(OURS, organization, "load-dataset", options={"dataset": OURS})
    OutputContent.objects.create(request=run(process, "sku,stock\nA,1\nB,x"), status="SUCCESS")
    Import.objects.create(
        source=Source.objects.create(organization=organization, key=OURS, type="push", process=process)
    )
    rows = Rows(Client.objects.create(key="acme"))
    for model in apps.get_models():
        named = any(f"/{model._meta.model_name}s/" in address for _, address, _ in CALLS)
        if named and issubclass(model, Owned) and not model.objects.filter(key=OURS):
            made = model.objects.filter(pk=rows.of(model).pk)
            made.update(key=OURS, organization=organization, client=organization.client)


def test_every_view_is_built_on_the_base_view():
    assert len(CALLS) > 10
    assert [pattern for pattern, view in patterns() if not issubclass(view, ApiView)] == []


def test_no_call_answers_without_a_key_and_none_redirects(world):
    nobody = Api(token="")
    for method, address, _ in CALLS:
        for ending in ("", "/"):
            response = call(nobody, method, address + ending)
            assert (response.status_code, response.json()["code"]) == (401, "not_authenticated"), address


@pytest.mark.parametrize("stranger", ["same client", "other client", "whole other client", "limited"])
def test_another_key_sees_and_changes_nothing(world, stranger):
    other = make_organization("other", "default" if stranger == "same client" else "rival")
    fields = {"whole other client": {"client": other.client}, "limited": {"processes": ["elsewhere"]}}
    api = Api(**fields.get(stranger, {"organization": other}))
    api.get("schema")
    for method, address, names_something in CALLS:
        with no_writes(address):
            response = call(api, method, address)
        if names_something:
            assert response.status_code in (403, 404), (method, address)
        else:
            assert response.status_code < 500
            assert not re.search(rf"\b{OURS}\b", response.content.decode()), (method, address)
        if method == "GET":
            assert (
                call(api, method, f"{address}?organization=default").status_code in (403, 404)
                or stranger == "limited"
            )


def test_the_owner_finds_something_at_those_addresses(world):
    """Otherwise a stranger's 404 would prove nothing."""
    api, whole = Api(), ("processes", "requests", "datasets", "sources")
    for method, address, _ in sorted(CALLS, key=lambda entry: entry[0] == "DELETE"):
        if address.split("/")[3] in whole:
            assert call(api, method, address).status_code in (200, 202, 204, 400, 409), (method, address)


def test_a_key_that_only_reads_changes_nothing(world):
    api = Api(scopes=["read"])
    api.get("schema")
    for method, address, _ in CALLS:
        with no_writes(address):
            call(api, method, address)
    assert api.post("requests/1/discard").status_code == 403


def test_the_schema_is_valid_and_lists_every_call(sqlite):
    schema.cache_clear()
    GENERATOR_STATS.reset()
    document = Api().get("schema").json()
    validate_schema(document)
    assert not GENERATOR_STATS
    assert sum(map(len, document["paths"].values())) == len(CALLS) - 1
