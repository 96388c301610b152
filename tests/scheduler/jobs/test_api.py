import pytest

from scheduler.models import Job
from tests.api import Api, make_organization
from tests.jobs import at, finish, make_job, run_job, utc

TRIGGER, SETTINGS = "fluent-connect/scheduler/add/default/default/sync", "jobs/sync/settings"
PROPS = {"fluentNetworkRef": "BASE_67"}


@pytest.fixture
def job(db, calls):
    return make_job()


@pytest.fixture
def api(db):
    return Api()


def patch(api, changes):
    return api.patch(SETTINGS, changes, content_type="application/json")


def last_run(start, end, began, ended, status="SUCCESSFUL"):
    param = {"start": start, "end": end, "props": PROPS}
    return {"param": param, "jobStart": began, "jobsEnd": ended, "status": status}


def test_the_worked_examples_of_the_specification_follow_one_another(database, api, job):
    def run(began, ended):
        with at(began):
            assert api.put(TRIGGER).status_code == 200
        with at(ended):
            finish(job)
        return api.get(SETTINGS).json()

    never_run = {"previousEndDate": "", "props": PROPS}
    assert patch(api, never_run).json() == never_run

    first = "2022-09-22T03:00:00"
    assert run(first, "2022-09-22T03:05:00") == {
        "previousEndDate": first,
        "props": PROPS,
        "lastRun": last_run("1970-01-01T00:00:00", first, first, "2022-09-22T03:05:00"),
    }

    second = "2022-09-23T02:00:00"
    kept = {"previousEndDate": second, "props": PROPS}
    after_second = kept | {"lastRun": last_run(first, second, second, "2022-09-23T02:05:00")}
    assert run(second, "2022-09-23T02:05:00") == after_second

    custom = {"start": "2022-04-22T00:00:00", "end": "2022-04-23T00:00:00"}
    with_custom = after_second | {"customDateRange": custom}
    assert patch(api, with_custom).json() == with_custom

    third = "2022-09-24T02:00:00"
    after_custom = kept | {"lastRun": last_run(*custom.values(), third, "2022-09-24T02:05:00")}
    assert run(third, "2022-09-24T02:05:00") == after_custom

    with at(third):
        api.put(TRIGGER)
    assert api.get(SETTINGS).json() == after_custom | {"executionStart": third}


@pytest.mark.parametrize(
    ("given", "start"), [("2026-02-01T10:00:00", "2026-02-01T10:00"), ("last week", "1970-01-01")]
)
def test_a_first_run_starts_at_the_previous_end_date_if_that_is_valid(api, job, calls, given, start):
    patch(api, {"previousEndDate": given})
    run_job(job)
    assert calls[0].date_range.start == utc(start)


def test_a_document_that_is_sent_back_keeps_the_fraction_of_a_second(api, job):
    with at("2026-02-01T10:00:00.750"):
        run_job(job)
    patch(api, api.get(SETTINGS).json())
    assert run_job(job).start == utc("2026-02-01T10:00:00.750")


def test_an_edit_during_a_run_is_not_lost(api, job, calls):
    patch(api, {"props": {"kept": 1, "gone": 2}})
    api.put(TRIGGER)
    edit = {"previousEndDate": "2025-01-01T00:00:00", "props": {"gone": None, "new": [3]}}
    patch(api, edit | {"customDateRange": {"start": "2024-01-01", "end": "2024-02-01"}})
    finish(job)
    document = api.get(SETTINGS).json()
    assert calls[0].props == document.pop("lastRun")["param"]["props"] == {"kept": 1, "gone": 2}
    assert document == {
        "previousEndDate": "2025-01-01T00:00:00",
        "props": {"kept": 1, "new": [3]},
        "customDateRange": {"start": "2024-01-01T00:00:00", "end": "2024-02-01T00:00:00"},
    }


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"customDateRange": {"start": "2026-02-02", "end": "2026-02-01"}}, "customDateRange ends"),
        ({"customDateRange": {"start": "2026-02-02"}}, "customDateRange.end"),
        ({"customDateRange": {"from": "2026-02-02"}}, "from"),
        ({"customDateRange": "today"}, "customDateRange"),
        ({"previousEnd": "2026-02-02"}, "previousEnd"),
        ({"props": [1]}, "props"),
    ],
)
def test_a_bad_edit_is_refused_by_name_and_changes_nothing(api, job, changes, named):
    response = patch(api, {"previousEndDate": "2020-01-01"} | changes)
    assert (response.status_code, named in response.text) == (400, True)
    assert api.get(SETTINGS).json() == {"previousEndDate": "", "props": {}}


def test_only_a_key_of_the_jobs_organization_with_the_scope_triggers_it(api, job):
    stranger = Api(make_organization("other"))
    assert Api(token="").put(TRIGGER).status_code == 401
    assert Api(scopes=["read"]).put(TRIGGER).status_code == 403
    assert Api(sources=["sync"]).put(TRIGGER).status_code == 403
    assert stranger.put(TRIGGER).status_code == stranger.get(SETTINGS).status_code == 404
    for wrong in ("default/default/nothing", "default/other/sync", "acme/default/sync"):
        assert api.put(f"fluent-connect/scheduler/add/{wrong}").status_code == 404
    assert not job.runs.exists()
    assert api.put(f"{TRIGGER}/").json() == {
        "job": "sync",
        "started": True,
        "request": job.runs.get().request_id,
    }
    assert api.put(TRIGGER).json() == {"job": "sync", "started": False, "request": None}


def test_the_document_is_also_a_setting_under_the_config_prefix(api, job):
    address = "settings/fc.connect.loadbay.data-sync.sync"
    patch(api, {"props": {"old": 1}})
    api.put(address, {"props": PROPS}, content_type="application/json")
    assert api.get(address).json() == {"previousEndDate": "", "props": PROPS}
    assert Job.objects.get().props == PROPS
