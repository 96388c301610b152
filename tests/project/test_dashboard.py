import json
from datetime import timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from datasources.datasets.loading import process_of
from edl.engine.submission import submit
from edl.models import Request
from edl.roles import VIEWER
from project.dashboard.running import time_left
from tests.loading import make_dataset, priced, run
from tests.members import make_member, make_organization, signed_in
from tests.monitoring import all_running, titles
from tests.sources import make_source


def test_a_new_installation_shows_the_first_step_to_those_who_may_take_it(db):
    browser = signed_in(make_member())
    home = browser.get("/admin/")
    assert "Import your first file" in home.text
    assert browser.get(home.context["import_path"]).status_code == 200
    assert "Import your first file" not in signed_in(make_member(role=VIEWER)).get("/admin/").text


def test_it_shows_what_needs_attention_with_links_that_lead_there(database):
    all_running()
    dataset = make_dataset(sku="text", price="decimal")
    old, _ = run(dataset, priced(a=1, b="x")), run(dataset, priced(c="x", d=1, e=1))
    Request.objects.filter(pk=old.pk).update(requested_at=timezone.now() - timedelta(days=3))
    browser = signed_in(make_member())
    home = browser.get("/admin/").context
    [notice] = home["notices"]
    assert notice.problem.title == "load-products: 2 items rejected in 2 Requests"
    assert 'price: "x" is not a number' in notice.problem.detail
    assert "price is not a number" in browser.get(notice.problem.path).text
    assert [chart["total"] for chart in home["charts"]] == ["3", "1", "0"]
    week = browser.get("/admin/?period=week").context["charts"][0]
    assert json.loads(week["data"])["datasets"][0]["data"] == [0, 0, 0, 2, 0, 0, 3]
    stranger = signed_in(make_member(make_organization("rival"))).get("/admin/")
    assert "products" not in stranger.text


def test_every_waiting_request_says_what_it_waits_for(database):
    process = process_of(make_dataset(sku="text"))
    first, second = (submit(process, [{"sku": "a"}]) for _ in range(2))
    Request.objects.filter(pk=second.pk).update(stage="WAIT")
    browser = signed_in(make_member())
    text = browser.get("/admin/running/").text
    assert "Waiting for a worker. No worker is running." in text
    assert f"Waiting for {first}, which came first" in text
    Request.objects.filter(pk=first.pk).update(pauses=30, error="The shop is down.")
    assert "tried again: The shop is down." in browser.get("/admin/running/").text
    assert titles("stalled") == [f"load-products: {first} cannot go on"]


def test_the_time_left_follows_from_the_pace():
    started = timezone.now() - timedelta(minutes=2)
    assert (
        time_left(Request(stage="APPLY", started_at=started, read=100, created=25)) == "about 6 minutes left"
    )


def test_the_number_of_queries_does_not_grow(db):
    browser = signed_in(make_member())

    def queries_with(keys):
        for key in keys:
            run(dataset := make_dataset(key, sku="text", price="decimal"), priced(a="x", b=1))
            submit(process_of(dataset), [{"sku": "a"}])
            make_source("push", key)
        with CaptureQueriesContext(connection) as queries:
            browser.get("/admin/")
        return len(queries)

    assert queries_with("a") == queries_with("bcd")
