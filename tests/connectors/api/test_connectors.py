import json
from pathlib import Path

import pytest

from connectors.saved_pipes import save_pipe
from datasources.models import Source
from datasources.sources.importing import finish_import
from edl.models import Organization, Request
from tests.api import Api
from tests.connecting import make_connector, pipe
from tests.loading import finish, make_dataset, records
from tests.sources import folder_source, put

SPECIFICATIONS = Path(__file__).parents[4] / "shared" / "specs"


@pytest.fixture
def api(sqlite):
    return Api()


def started(api, address, *body):
    response = api.post(address, *body)
    assert response.status_code == 202, response.content
    return Request.objects.get(pk=response.json()["runId"])


def test_the_specifications_descriptor_and_upgrade_body_work_unchanged(api):
    if not (path := next(SPECIFICATIONS.glob("003_*.txt"), None)):
        pytest.skip("The specification is not in ../shared/specs.")
    first, second = (
        json.JSONDecoder().raw_decode(path.read_text().partition(heading)[2].lstrip())[0]
        for heading in ("Existing JSON:", "Upgrade API Body:")
    )
    assert 'Pipe 2 ("UploadPriceStage1")' in api.post("connectors", first).json()["detail"]
    save_pipe(Organization.objects.named(), "UploadPriceStage1", [pipe("Map", expressions={"n": "n + 1"})])
    assert api.post("connectors", first).status_code == 201
    [listed] = api.get("connectors").json()
    assert (listed["pipes"], listed["enabled"]) == (first["pipes"], True)

    assert api.post("connectors/auth.price/upgrade", second).status_code == 200
    assert second.items() <= api.get("connectors/auth.price/").json().items()
    run = finish(started(api, "connectors/auth.price/run", [{"n": 1}, {"n": "x"}]))
    shown = api.get(f"connectors/auth.price/runs/{run.pk}").json()
    assert [(p["in"], p["out"]) for p in shown["pipes"]] == [(2, 2), (2, 1), (1, 1), (1, 1), (1, 1)]
    assert any('"x"' in entry["message"] for entry in shown["log"])
    assert (
        api.get(f"connectors/auth.price/runs/{run.pk}/status").json() == api.get(f"requests/{run.pk}").json()
    )


def test_a_bad_descriptor_is_named_and_changes_nothing(api):
    make_connector(pipe("NRTLink"))
    response = api.post("connectors/feed/upgrade", {"pipes": [pipe("Filter", condition="a = ")]})
    assert response.status_code == 400
    assert response.json()["detail"].startswith('Pipe 1 ("Filter"), condition:')
    assert api.post("connectors/feed/upgrade", "[]").status_code == 400
    assert api.post("connectors", {"id": "feed", "pipes": [pipe("Keep")]}).status_code == 409
    assert api.post("connectors", {"id": "upgrade", "pipes": [pipe("Keep")]}).status_code == 400
    assert [connector["revision"] for connector in api.get("connectors").json()] == [1]


def test_revisions_are_listed_compared_and_restored(api):
    make_connector(pipe("Filter", condition="a = 1"))
    api.post("connectors/feed/upgrade", {"pipes": [pipe("Filter", condition="a = 2")]})
    assert [connector["revision"] for connector in api.post("connectors/upgrade").json()] == [3]
    assert "a = 2" in api.get("connectors/feed/revisions/1/compare").json()["diff"]
    assert api.get("connectors/feed/revisions/2/compare?to=3").json() == {"diff": ""}
    restored = api.post("connectors/feed/revisions/1/restore").json()
    assert restored["pipes"] == api.get("connectors/feed/revisions/1").json()["pipes"]
    assert [r["revision"] for r in api.get("connectors/feed/revisions").json()["results"]] == [4, 3, 2, 1]


def test_a_connector_is_disabled_enabled_cancelled_and_deleted_with_its_history_kept(api):
    make_connector(pipe("NRTLink"))
    assert api.post("connectors/feed/disable").json()["enabled"] is False
    kept = started(api, "connectors/feed/run", "a\n1\n", "text/csv")
    assert kept.parked
    api.post("connectors/feed/enable")
    assert finish(kept).processed == 1
    queued = started(api, "connectors/feed/run", [{"a": 1}])
    assert api.post("connectors/feed/cancel").json()["cancelled"] == [queued.pk]
    assert [run["status"] for run in api.get("connectors/feed/runs").json()["results"]] == [
        "VOIDED",
        "SUCCESS",
    ]
    assert api.delete("connectors/feed").status_code == 204
    assert (api.get("connectors/feed").status_code, api.get(f"requests/{kept.pk}").status_code) == (404, 200)


def test_a_run_from_the_source_is_followed_from_its_fetch_to_its_items(api, tmp_path):
    dataset = make_dataset()
    connector = make_connector(pipe("LoadDataset", dataset="products"))
    assert "No source feeds" in api.post("connectors/feed/run").json()["detail"]
    put(tmp_path, "a.csv", "sku\nA\n")
    Source.objects.filter(pk=folder_source(tmp_path).pk).update(process=connector.process)
    fetch = started(api, "connectors/feed/run", "{}")
    address = f"connectors/feed/runs/{fetch.pk}"
    assert api.get(address).json()["pipes"] == []
    finish(fetch)
    assert api.get(f"{address}/status").json()["status"] == "INITIAL"
    finish_import([fetch], finish)
    assert api.get(address).json()["pipes"][0]["out"] == len(records(dataset)) == 1
    make_connector(pipe("NRTLink"), key="other")
    assert api.get(f"connectors/other/runs/{fetch.pk}").status_code == 404


def test_a_limited_key_runs_its_connector_but_cannot_change_it(api):
    make_connector(pipe("NRTLink"))
    limited = Api(processes=["feed"])
    started(limited, "connectors/feed/run", [{"a": 1}])
    assert limited.post("connectors/feed/upgrade").status_code == 403
