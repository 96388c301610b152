import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from datasources.datasets.loading import process_of
from edl.engine.inline import work_on
from edl.engine.submission import submit
from edl.models import Process, Request
from edl.roles import OPERATOR, VIEWER
from tests.admin_walk import body_of
from tests.loading import make_dataset, priced, run
from tests.members import make_member, signed_in

FEED = "sku;price\na;1,50\nb;dear\nc;cheap\n"


@pytest.fixture
def dataset(db):
    return make_dataset(sku="text", price="decimal")


@pytest.fixture
def operator(db):
    return signed_in(make_member(role=OPERATOR))


def address(request, page="change"):
    return f"/admin/edl/request/{request.pk}/{page}/"


def buttons(browser, request):
    return [action.label for action, _ in browser.get(address(request)).context["toolbar"] if action.post]


def status(request):
    return Request.objects.get(pk=request.pk).status


def test_the_page_says_how_it_went_and_how_the_file_was_read(dataset, operator):
    request = run(dataset, FEED, context={"supplier": "acme"})
    page = operator.get(address(request)).text
    for text in ("2 items were rejected.", "semicolon", "Decimal mark: comma", FEED.strip(), "acme"):
        assert text in page
    assert body_of(operator.get(address(request, "download"))) == FEED
    line = operator.get(f"/admin/edl/line/{request.lines.filter(single=True).first().pk}/change/").text
    assert "{&quot;sku&quot;:&quot;b&quot;,&quot;price&quot;:&quot;dear&quot;}" in line


def test_buttons_follow_the_status_and_the_role(dataset, operator):
    failed, done = run(dataset, FEED), run(dataset, "sku\nz\n")
    queued = submit(process_of(dataset), FEED, wake=False)
    assert buttons(operator, failed) == ["Process", "Reprocess everything", "Discard", "Undo…"]
    assert buttons(operator, done) == ["Reprocess everything", "Undo…"]
    assert buttons(operator, queued) == ["Cancel"]
    assert buttons(signed_in(make_member(role=VIEWER)), failed) == []

    assert "while it is in Success" in operator.post(address(done, "discard"), follow=True).text
    assert operator.get(address(queued, "cancel")).status_code == 405
    for request, name in ((queued, "cancel"), (failed, "process-errors"), (done, "reprocess")):
        operator.post(address(request, name))
    assert [status(request) for request in (queued, failed, done)] == ["VOIDED", "INITIAL", "INITIAL"]
    assert "Cancel" in operator.get(address(queued, "history")).text


def test_a_list_action_does_what_it_can_and_names_the_rest(dataset, operator):
    failed, done = run(dataset, FEED), run(dataset, "sku\nz\n")
    chosen = {"action": "discard", "_selected_action": [failed.pk, done.pk], "index": 0}
    page = operator.post("/admin/edl/request/", chosen, follow=True).text
    assert "done for 1 of 2" in page
    assert f"does not apply to {done}" in page
    assert (status(failed), status(done)) == ("VOIDED", "SUCCESS")


def test_several_lines_of_one_request_are_processed_together(dataset, operator):
    request = run(dataset, FEED)
    errors = list(request.lines.filter(status="ERROR").values_list("pk", flat=True))
    operator.post("/admin/edl/line/", {"action": "process", "_selected_action": errors, "index": 0})
    assert request.lines.filter(pk__in=errors, status="INITIAL").count() == 2


def test_polling_says_what_a_request_waits_for_until_it_ends(dataset, operator):
    request = submit(process_of(dataset), FEED, wake=False)
    running = operator.get(address(request, "progress"))
    assert "Waiting for a worker." in running.text
    assert "HX-Refresh" not in running
    work_on(request)
    assert operator.get(address(request, "progress"))["HX-Refresh"] == "true"


def test_the_pages_of_lines_hold_each_line_once_with_errors_first(dataset, operator):
    Process.objects.filter(pk=process_of(dataset).pk).update(record_size=4, commit_items=4)
    request = run(dataset, "sku,price\n" + "".join(f"{n},x\n" for n in range(46)))
    pages = [operator.get(address(request), {"lines": number}).text for number in (1, 2, 3, 4)]
    shown = [int(pk) for page in pages for pk in re.findall(r">Line (\d+)<", page)]
    assert shown == list(request.lines.order_by("-single", "pk").values_list("pk", flat=True))


@pytest.mark.parametrize("location", ["database", "attachment"])
def test_only_the_start_of_a_large_input_is_shown(dataset, operator, location):
    Process.objects.filter(pk=process_of(dataset).pk).update(storage_location=location)
    feed = "sku\n" + "".join(f"käse{n}\n" for n in range(5000))
    request = run(dataset, feed.encode("utf-16"), name="feed.csv")
    page = operator.get(address(request)).text
    assert "käse10\n" in page
    assert "käse4999" not in page
    assert b"".join(operator.get(address(request, "download"))) == feed.encode("utf-16")


def test_an_input_that_is_not_to_be_stored_is_not_shown_while_it_waits(dataset, operator):
    Process.objects.filter(pk=process_of(dataset).pk).update(storage_location="not-stored")
    request = submit(process_of(dataset), FEED, wake=False)
    assert "cheap" not in operator.get(address(request)).text
    assert operator.get(address(request, "download")).status_code == 302


def test_lists_search_and_filter_but_not_by_hidden_fields(database, dataset, operator):
    failed, done = run(dataset, FEED, name="march.csv"), run(dataset, "sku\nz\n")

    def found(**query):
        return list(operator.get("/admin/edl/request/", query).context["cl"].result_list)

    assert found(q="MARCH") == found(q=failed.pk) == found(status__exact="ERROR") == [failed]
    assert found(q="load-products") == [done, failed]
    assert found(q="9" * 30) == found(process__id__exact=99) == []
    for query in ({"pinned__icontains": "a"}, {"origin": "\0"}):
        assert operator.get("/admin/edl/request/", query).status_code == 400


def test_more_rows_mean_no_more_queries_and_no_full_count(database, dataset, operator):
    request = run(dataset, FEED)
    urls = ["/admin/edl/request/", "/admin/edl/line/", "/admin/edl/outputcontent/", address(request)]

    def statements():
        with CaptureQueriesContext(connection) as queries:
            pages = [operator.get(url).text for url in urls]
        return [query["sql"] for query in queries], pages[0]

    request.outputs.create()
    few, _ = statements()
    like = {"organization": request.organization, "process": request.process}
    for other in Request.objects.bulk_create(Request(**like) for _ in range(1100))[:5]:
        for owner in (request, other):
            owner.outputs.create(line=owner.lines.create(position=1, single=True, status="ERROR"))
    many, page = statements()
    assert len(many) <= len(few)
    assert all("LIMIT" in sql for sql in many if "COUNT(" in sql)
    assert "more than 1,000" in page
    assert "1,101 in all" in operator.get(urls[0], {"p": 23}).text


def test_a_search_with_few_matches_reads_the_requests_once(dataset, operator, monkeypatch):
    made = [run(dataset, priced(a=1), name=name) for name in ("monday.csv", "tuesday.csv")]
    monkeypatch.setattr("edl.admin.lists.LOOK_AHEAD", 1)
    with CaptureQueriesContext(connection) as queries:
        assert list(operator.get("/admin/edl/request/?q=MONDAY").context["cl"].result_list) == made[:1]
    assert sum("MONDAY" in query["sql"] for query in queries) == 1
    assert list(operator.get("/admin/edl/request/?q=day.csv").context["cl"].result_list) == made[::-1]


def test_one_requests_lines_are_listed_in_the_order_of_its_input(dataset, operator):
    request = run(dataset, priced(a="x", b=1, c="y"))
    for query in ("request", "q"):
        lines = operator.get(f"/admin/edl/line/?{query}={request.pk}").context["cl"].result_list
        assert [(line.single, line.position) for line in lines] == [(False, 2), (True, 2), (True, 4)]
