import re
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from datasources.datasets.loading import process_of
from edl.api.callers import authenticate
from edl.api.rates import rates
from edl.models import ApiKey, Organization, Request
from tests.api import Api, make_organization, new_token
from tests.loading import make_dataset, make_process, run
from tests.members import make_member, signed_in

ADD = "/admin/edl/apikey/add/"


def api_key(*arguments):
    call_command("api-key", *arguments, stdout=(printed := StringIO()), stderr=StringIO())
    return printed.getvalue()


def test_the_command_prints_the_key_alone_and_stores_only_its_hash(sqlite):
    printed = api_key("shop", "--scope", "read", "--dataset", "products", "--expires-in", "2")
    assert re.fullmatch(r"lb_\S{43}\n", printed)
    (stored,) = ApiKey.objects.values()
    assert printed[9:-1] not in str(stored)
    assert (stored["scopes"], stored["datasets"]) == (["read"], ["products"])
    api = Api(token=printed.strip())
    assert api.get("requests").status_code == 200
    api_key("shop", "--revoke")
    assert "revoked" in api.get("requests").json()["detail"]
    with pytest.raises(CommandError, match="no key"):
        api_key("shop", "--revoke")


def test_an_expired_or_made_up_key_is_refused(sqlite):
    assert "expired" in Api(expires_at=timezone.now()).get("requests").json()["detail"]
    assert Api(token="lb_madeup").get("requests").status_code == 401


def test_authentication_is_one_query_and_notes_the_use_rarely(sqlite, rf, django_assert_num_queries):
    call = rf.get("/", headers={"Authorization": f"Bearer {new_token()}"})
    authenticate(call)
    with django_assert_num_queries(1):
        assert authenticate(call).organization.client.key == "default"
    ApiKey.objects.update(last_used_at=(long_ago := timezone.now() - timedelta(hours=1)))
    authenticate(call)
    assert ApiKey.objects.get().last_used_at > long_ago


def test_a_client_s_key_reads_all_its_organizations_and_names_one_to_submit(sqlite):
    berlin, api = make_organization("berlin"), Api(token=api_key("hq", "--whole-client").strip())
    run(make_dataset(), "sku\nA")
    make_process("load-dataset", "load", options={"dataset": "products"})
    assert "Name the organization" in api.post("processes/load/requests", {"sku": "B"}).json()["detail"]
    named = api.post("processes/load/requests", {"sku": "B"}, headers={"Loadbay-Organization": "default"})
    Request.objects.filter(pk=named.json()["id"]).update(organization=berlin)
    assert len(api.get("requests").json()["results"]) == 2
    assert len(api.get("requests?organization=berlin").json()["results"]) == 1


def test_a_limited_key_reaches_what_it_names_and_the_requests_that_it_made(sqlite):
    for key in ("products", "prices"):
        run(make_dataset(key), "sku\nA")
    api = Api(processes=["load-products"], datasets=["prices"])
    assert [request["process"] for request in api.get("requests").json()["results"]] == ["load-products"]
    assert [api.get(f"datasets/{key}/records").status_code for key in ("products", "prices")] == [403, 200]
    sent = [api.post(f"processes/load-{key}/requests", {"sku": "B"}) for key in ("products", "prices")]
    assert [response.status_code for response in sent] == [202, 403]
    ApiKey.objects.update(processes=[])
    assert [request["id"] for request in api.get("requests").json()["results"]] == [sent[0].json()["id"]]


def test_a_key_that_only_submits_can_neither_read_nor_steer(sqlite):
    process_of(make_dataset())
    api = Api(scopes=["submit"])
    address = api.post("processes/load-products/requests", {"sku": "A"})["Location"]
    assert api.get(address).status_code == api.post(f"{address}/cancel").status_code == 403


def test_each_key_has_its_own_rate(sqlite, settings, monkeypatch):
    settings.LOADBAY_API_CALLS_PER_MINUTE = 2
    monkeypatch.setattr(rates, "_ends", 0)
    api = Api()
    *_, refused = responses = [api.get("requests") for _ in range(3)]
    assert [response.status_code for response in responses] == [200, 200, 429]
    assert 0 < int(refused["Retry-After"]) <= 60
    assert Api().get("requests").status_code == 200
    rates._ends = 0
    assert api.get("requests").status_code == 200


def test_the_admin_shows_a_key_once_and_revokes_it(sqlite, admin_client):
    organization = Organization.objects.named()
    form = {"name": "shop", "client": organization.client_id, "scopes": ["read"], "datasets": "a, b"}
    made = admin_client.post(ADD, form)
    token, key = re.search(r"lb_[\w-]{43}", made.text)[0], ApiKey.objects.get()
    assert "no-store" in made["Cache-Control"]
    assert (key.datasets, key.organization) == (["a", "b"], None)
    page = f"/admin/edl/apikey/{key.pk}/"
    assert token not in admin_client.get(f"{page}change/").text + admin_client.get("/admin/edl/apikey/").text
    assert admin_client.post(f"{page}change/", form | {"scopes": ["read", "steer"]}).status_code == 302
    assert ApiKey.objects.get().scopes == ["read", "steer"]
    assert Api(token=token).get("requests").status_code == 200
    admin_client.post(f"{page}revoke/")
    assert Api(token=token).get("requests").status_code == 401


def test_an_organization_s_administrator_makes_no_key_for_the_whole_client(sqlite):
    berlin = make_organization("berlin")
    browser = signed_in(make_member(berlin))
    form = {"name": "shop", "client": berlin.client_id, "scopes": ["read"]}
    assert "Only a member of the whole client" in browser.post(ADD, form).text
    browser.post(ADD, form | {"organization": Organization.objects.named().pk})
    assert not ApiKey.objects.exists()
    browser.post(ADD, form | {"organization": berlin.pk})
    assert ApiKey.objects.get().organization == berlin
