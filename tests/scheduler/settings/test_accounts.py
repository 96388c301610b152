import logging

import pytest
import yaml
from django.core.management import CommandError

import edl
from edl.engine.inline import work_on
from edl.errors import NotFound
from edl.models import Organization
from scheduler.models import AccountSettings
from scheduler.routes.handlers import process_of
from scheduler.settings import log_levels
from scheduler.settings.accounts import external_account_of, organization_of, set_by_key
from tests.api import Api
from tests.members import make_organization

SETTINGS = """
connector-name: shop
clients: [{key: ACME}]
organizations: [{key: "100", client: ACME}, {key: "200", client: ACME}]
settings:
  - account-mapping:
      fluent: {accountId: ACME, retailerId: 100}
      externalAccount: {projectKey: north, uid: "123"}
    general: {productCatalogue: {entityRef: "PC:1"}}
    log-level: warn
    custom: {stock.page-size: 50}
  - {client: ACME, organization: "200", account-mapping: {externalAccount: {projectKey: south, uid: "123"}}}
"""
KEY = "settings/fc.connect.shop"


def put(api, path, body):
    return api.put(path, body, "application/json")


def test_a_mapping_is_looked_up_both_ways(database, apply, dump):
    apply(SETTINGS)
    north = Organization.objects.named("ACME", "100")
    assert organization_of({"uid": 123, "projectKey": "north"}) == north
    assert external_account_of(north) == {"projectKey": "north", "uid": "123"}
    for partial in ({"uid": "123"}, {}):
        with pytest.raises(NotFound):
            organization_of(partial)
    assert yaml.safe_load(dump())["settings"][0]["account-mapping"]["fluent"]["retailerId"] == "100"
    assert apply(dump()) == ["Nothing changed."]


def test_an_external_account_belongs_to_one_organization_but_can_be_exchanged(apply):
    with pytest.raises(CommandError, match="ACME/200: This external account is already mapped"):
        apply(SETTINGS.replace("south", "north"))
    apply(SETTINGS)
    apply(SETTINGS.replace("north", "x").replace("south", "north").replace(": x,", ": south,"))
    assert organization_of({"projectKey": "north", "uid": "123"}).key == "200"


def test_the_api_serves_each_setting_under_its_key(apply):
    apply(SETTINGS)
    api = Api(Organization.objects.named("ACME", "100"))
    assert api.get("settings").json() == {
        "fc.connect.shop.account-mapping": {
            "fluent": {"accountId": "ACME", "retailerId": "100"},
            "externalAccount": {"projectKey": "north", "uid": "123"},
        },
        "fc.connect.shop.general": {"productCatalogue": {"entityRef": "PC:1"}},
        "fc.connect.shop.log-level": "WARN",
        "fc.connect.shop.stock.page-size": 50,
    }
    assert put(api, f"{KEY}.log-level", '"debug"').json() == "DEBUG"
    assert put(api, f"{KEY}.mine", "[1]").json() == api.get(f"{KEY}.mine").json() == [1]
    assert api.delete(f"{KEY}.general").status_code == 204
    assert api.get(f"{KEY}.general").status_code == 404


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        (f"{KEY}.log-level", '"LOUD"', 400),
        (f"{KEY}.general", "[]", 400),
        (f"{KEY}.data-sync.no-such-job", "{}", 404),
        (f"{KEY}.account-mapping", {"externalAccount": {"projectKey": "south", "uid": 123}}, 400),
        (f"{KEY}.account-mapping", {"externalAccount": {"uid": [1]}}, 400),
        (f"{KEY}.account-mapping", {"externalAccount": {"a": 1}, "fluent": {"accountId": "X"}}, 400),
        ("settings/elsewhere", "{}", 404),
    ],
)
def test_a_bad_setting_changes_nothing(apply, path, body, status):
    apply(SETTINGS)
    api = Api(Organization.objects.named("ACME", "100"))
    before = api.get("settings").json()
    assert put(api, path, body).status_code == status
    assert api.get("settings").json() == before


def test_a_key_finds_only_the_mappings_of_its_organizations(apply):
    apply(SETTINGS)
    north, south = Organization.objects.named("ACME", "100"), {"projectKey": "south", "uid": "123"}
    assert Api(north).post("account-mappings/lookup", south).status_code == 404
    assert (
        Api(client=north.client).post("account-mappings/lookup", south).json()["fluent"]["retailerId"]
        == "200"
    )


def test_a_log_level_holds_for_its_organization_and_the_default_one_for_the_rest(
    db, settings, caplog, monkeypatch
):
    settings.LOADBAY_LOG_LEVEL_SECONDS = 1e-9
    monkeypatch.setattr(log_levels, "levels", log_levels.Levels())
    loud, quiet, key = make_organization("loud"), make_organization("quiet"), "fc.connect.loadbay.log-level"

    def logged():
        caplog.clear()
        for number, organization in enumerate((loud, quiet)):
            process = process_of(organization, handler="till")
            work_on(edl.add_request(process, [{"number": number}], organization=organization))
        return [record.args[0] for record in caplog.records if record.name == "loadbay.handlers"]

    try:
        assert logged() == []
        set_by_key(loud, key, "DEBUG")
        assert logged() == [0]
        set_by_key(loud, key, "ERROR")
        set_by_key(Organization.objects.named(), key, "DEBUG")
        assert logged() == [1]
    finally:
        AccountSettings.objects.all().delete()
        log_levels.levels.load()
        for handler in logging.root.handlers:
            handler.removeFilter(log_levels.levels)


def test_a_setting_put_to_null_is_answered_in_json_and_a_deletion_with_nothing(sqlite):
    api, path = Api(), "settings/fc.connect.loadbay.general"
    assert put(api, path, "null").json() is None
    deleted = api.delete(path)
    assert (deleted.status_code, deleted.get("Content-Type")) == (204, None)
