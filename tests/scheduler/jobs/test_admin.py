import pytest
from lxml import html

from edl.roles import OPERATOR
from scheduler.jobs.documents import change_settings, settings_document
from scheduler.models import Job
from scheduler.models.jobs import ACTIONS
from tests.jobs import finish, make_job, run_job
from tests.members import make_member, signed_in

JOBS = "/admin/scheduler/job/"


@pytest.fixture
def administrator(db, calls):
    return signed_in(make_member())


def filled(response):
    """What a browser would send of the page's form, untouched."""
    (form,) = html.fromstring(response.text).find_class("lb-form")
    return {field.name: field.value or "" for field in form.inputs if field.name}


def test_a_job_is_added_with_only_the_chosen_action_and_shows_its_schedule(administrator):
    form = {"organization": make_job("other").organization_id, "key": "sync", "does": "handler"}
    form |= {"handler": "noting", "cron": "0 33 * * *", "time_zone": "Europe/Berlin"}
    assert "Bad hour" in administrator.post(f"{JOBS}add/", form).text
    assert administrator.post(f"{JOBS}add/", form | {"cron": "0 3 * * *"}).status_code == 302
    job = Job.objects.get(key="sync")
    run_job(job)
    page = administrator.get(f"{JOBS}{job.pk}/change/").text
    assert page.count('data-when="does"') == len(ACTIONS)
    assert "At 03:00 every day (Europe/Berlin)" in page
    assert (page.count(" 03:00 CE"), "Successful" in page) == (3, True)
    assert "Successful" in administrator.get(f"/admin/scheduler/jobrun/{job.runs.get().pk}/change/").text


def test_an_operator_may_run_a_job_and_a_running_job_cannot_be_deleted(administrator):
    job, operator = make_job(), signed_in(make_member(role=OPERATOR, name="olga"))
    operator.post(f"{JOBS}{job.pk}/run-now/")
    assert "wait for it, or cancel" in administrator.post(f"{JOBS}{job.pk}/delete/", {"post": "yes"}).text
    assert finish(job).trigger == "olga"
    administrator.post(f"{JOBS}{job.pk}/delete/", {"post": "yes"})
    assert not Job.objects.exists()


def test_the_settings_form_saves_only_what_was_edited(administrator):
    job = make_job()
    change_settings(job, {"previousEndDate": "2026-01-01", "props": {"size": 5, "ref": "007", "old": "x"}})
    address = f"{JOBS}{job.pk}/settings/"
    form = filled(administrator.get(address))
    run = run_job(job)  # It ends while the page is open.
    form |= {"previous_end": "2026-01-01T00:00", "prop-size": "50", "prop-old": ""}
    form |= {"new_name": "code", "new_value": "12", "custom_start": "2025-03-01T00:00"}
    refused = administrator.post(address, form | {"custom_end": "2025-02-01T00:00"})
    assert "before it starts" in refused.text
    assert (
        administrator.post(address, filled(refused) | {"custom_end": "2025-04-01T00:00"}).status_code == 302
    )
    document = settings_document(job)
    assert document["props"] == {"size": 50, "ref": "007", "code": "12"}
    assert document["customDateRange"] == {"start": "2025-03-01T00:00:00", "end": "2025-04-01T00:00:00"}
    assert Job.objects.get().previous_end == run.end
