from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from django.db import connections, transaction

import edl
from connectors.lifecycle import create_connector
from datasources.datasets.loading import process_of
from edl.engine import readiness
from edl.engine.causes import MOST_IN_A_REQUEST, OTHERS
from edl.engine.submission import submit
from edl.engine.sweep import sweep
from edl.engine.wakeups import Broker
from edl.engine.worker import perform
from edl.errors import Refused
from edl.inbox import errands, remedies
from edl.inbox.closing import closable, close_superseded
from edl.inbox.errands import apply_to_group
from edl.inbox.groups import groups_of
from edl.inbox.remedies import Remedy, discard_line, retry_line
from edl.models import Cause, Line, Target
from edl.tasks import run_closing
from tests.loading import column, counts, finish, make_process, priced, records, registered, run


def inbox():
    return [f"{group.title}: {group.extent}" for group in groups_of(Cause.objects.all())]


def rejected(request):
    return list(request.lines.filter(status="ERROR").order_by("position"))


def processor(**members):
    return registered("under-test", type("UnderTest", (edl.Processor,), members))


def test_open_errors_are_grouped_by_cause_and_dry_runs_are_none(database, products):
    run(products, priced(a="x", b="y", c=1))
    run(products, priced(d="z") + ",1\n")
    run(products, priced(e="z"), dry_run=True)
    run(products, "name\nx\n")
    run(products, "title\nx\n")
    assert inbox() == [
        "price is not a number: 3 items, 2 Requests",
        'The input has no key field "…". Its fields are: "…": 2 Requests',
        "sku: The key is missing: 1 item, 1 Request",
    ]
    whole = Cause.objects.filter(kind="request")
    assert apply_to_group(whole, Remedy("discard", "ann")).size == 2
    assert len(inbox()) == 2


def test_causes_that_differ_by_a_value_or_a_number_are_one_and_endless_ones_are_capped(products):
    def process_item(self, item):
        raise edl.Reject(item["why"])

    whys = ['No brand "A" in 1.5 s.', 'No brand "B 7" in 20 s.', "No size 'S'.", "No size 'M'."]
    words = ["".join("abcdefghij"[int(digit)] for digit in str(number)) for number in range(150)]
    with processor(process_item=process_item):
        run(make_process("under-test", commit_items=60), [{"why": why} for why in whys + words])
    assert inbox()[0] == f"{OTHERS[:-1]}: 52 items, 1 Request"
    assert set(inbox()[1:3]) == {'No brand "…" in … s: 2 items, 1 Request', "No size '…': 2 items, 1 Request"}
    assert Cause.objects.count() == MOST_IN_A_REQUEST + 1


def test_a_fix_keeps_the_original_and_leaves_newer_values_alone(database, products):
    request = run(products, "sku,name,price\na,Old,x\n")
    run(products, "sku,name\na,New\n")
    (line,) = rejected(request)
    assert finish(retry_line(line, "ann", {"price": "still bad"})).status == "ERROR"
    assert finish(retry_line(line, "bob", {"price": "2.5", "name": "Older"})).status == "SUCCESS"
    assert records(products) == [{"sku": "a", "name": "New", "price": Decimal("2.5")}]
    assert '"x"' in Line.objects.get(pk=line.pk).original
    first, second = request.interventions.order_by("pk")
    assert (first.by, first.changes, second.by) == ("ann", {"price": ["x", "still bad"]}, "bob")
    with pytest.raises(Refused, match="processed again"):
        retry_line(line, "ann")


def test_a_fixed_key_yields_to_newer_items_with_the_new_key_only(database, products):
    request = run(products, "sku,name,price\n,Old,1\nwrong,Mine,x\n,Early,3\nc,Late,4\n,One,5\n,Two,6\n")
    run(products, "sku,name\na,New\nwrong,Other\n")
    fixes = [{"sku": "a"}, {"sku": "b", "price": "2"}, {"sku": "c"}, {"sku": "d"}, {"sku": "d"}]
    for line, values in zip(rejected(request), fixes, strict=True):
        retry_line(line, "ann", values)
    assert finish(request).status == "SUCCESS"
    assert "duplicate" not in finish(request).response
    assert column(products, "name") == {"a": "New", "b": "Mine", "c": "Late", "d": "Two", "wrong": "Other"}
    assert column(products) == {"a": 1, "b": 2, "c": 4, "d": 6, "wrong": None}


def test_a_key_cannot_be_fixed_once_newer_lines_are_gone(products):
    (line,) = rejected(run(products, "sku,price\n,1\n"))
    Target.objects.update(purged_through=9)
    with pytest.raises(Refused, match="no longer stored"):
        retry_line(line, "ann", {"sku": "a"})
    assert Line.objects.get(pk=line.pk).original == ""


def test_discarding_moves_the_counts_and_settles_the_request(database, products):
    request = run(products, priced(a=1, b="x", c="y"))
    first, second = rejected(request)
    request = discard_line(first, "ann")
    assert (request.status, request.response) == ("ERROR", "1 item was rejected.")
    request = discard_line(second, "ann")
    assert (request.status, request.response) == ("SUCCESS", "3 items were read: 1 created, 2 skipped.")
    assert discard_line(rejected(run(products, priced(d="x")))[0], "ann").status == "VOIDED"


@pytest.mark.parametrize("failure", [edl.Reject("Not yet."), Refused("Not set up.")])
def test_a_line_is_retried_while_its_request_runs_a_retry(database, products, failure):
    broken, seen = [True], []

    def process_item(self, item):
        if broken:
            raise failure
        seen.append(item["n"])

    with processor(process_item=process_item):
        request = run(make_process("under-test", record_size=1), [{"n": 1}, {"n": 2}, {"n": 3}])
        broken.clear()
        first, second, third = rejected(request)
        edl.process_line(first)
        perform("request", request.pk)
        assert readiness.ready_lines().count() == 1
        edl.process_line(second)
        discard_line(third, "ann")
        assert finish(request).status == "SUCCESS"
    assert (seen, counts(request)) == ([1, 2], {"read": 3, "processed": 2, "skipped": 1})


def test_failed_outputs_are_retried_and_discarded_without_running_the_items(products, receiver):
    process = make_process("load-dataset", options={"dataset": "products"}, has_output=True)
    process.configurations.get().outputs.create(type="wsrest", options={"path": receiver.url})
    receiver.script(422, 422)
    first, second = run(process, priced(a=1)), run(process, priced(b=1))
    assert inbox()[0].endswith("2 outputs, 2 Requests")
    apply_to_group(first.causes.all(), Remedy("discard", "ann"))
    apply_to_group(second.causes.all(), Remedy("retry", "ann"))
    assert [finish(request).status for request in (first, second)] == ["SUCCESS", "SUCCESS"]
    assert [request.outputs.get().status for request in (first, second)] == ["VOIDED", "SUCCESS"]


@pytest.mark.parametrize("large", [False, True])
def test_one_value_is_replaced_across_a_group(database, products, monkeypatch, large):
    monkeypatch.setattr(errands, "ITEMS_AT_ONCE", 2 if large else 100)
    monkeypatch.setattr(remedies, "AT_ONCE", 2)
    requests = [run(products, priced(a="free", b="dear", c="free")), run(products, priced(d="free"))]
    done = apply_to_group(Cause.objects.all(), Remedy("replace", "ann", "free", "0"))
    assert (done.size, len(done.errands)) == ((0, 1) if large else (3, 0))
    assert all(finish(errand).response.endswith("dealt with: 3.") for errand in done.errands)
    assert [finish(request).status for request in requests] == ["ERROR", "SUCCESS"]
    assert column(products) == {"a": 0, "c": 0, "d": 0}
    assert inbox() == ["price is not a number: 1 item, 1 Request"]


def test_an_error_closes_once_newer_items_have_supplied_all_of_its_fields(database, products):
    request = run(products, "sku,name,price\na,A,x\nb,B,y\n")
    run(products, priced(a=1, b=2))
    close_superseded()
    assert (counts(request)["rejected"], closable().count()) == (2, 0)
    run(products, "sku,name\na,A\n")
    close_superseded()
    assert counts(request) == {"read": 2, "rejected": 1, "skipped": 1}
    run(products, "sku,name\nb,B\n")
    close_superseded()
    assert (finish(request).status, inbox()) == ("SUCCESS", [])


def test_a_connector_s_errors_are_fixed_and_closed_by_the_supplier_s_names(products):
    rename = {"Nr": "sku", "Preis": "price"}
    pipes = [
        {"name": "Map", "properties": {"rename": rename, "drop": ["Notiz"]}},
        {"name": "LoadDataset", "properties": {"dataset": "products"}},
    ]
    process = create_connector(products.organization, {"id": "acme", "pipes": pipes}).process
    request = run(process, "Nr,Preis,Notiz\na,frei,n\nb,x,n\nc,x,n\n")
    assert apply_to_group(Cause.objects.all(), Remedy("replace", "ann", "frei", "0")).size == 1
    finish(request)
    finish(submit(process_of(products), [{"sku": "b", "price": 2}, {"sku": "c", "name": "C"}]))
    close_superseded()
    assert counts(request) == {"read": 3, "created": 1, "skipped": 1, "rejected": 1}
    assert column(products) == {"a": 0, "b": 2, "c": None}


def test_the_sweep_has_errors_closed_and_that_waits_for_no_line_that_a_load_holds(
    postgresql, products, monkeypatch
):
    request = run(products, priced(a="x", b="y"))
    run(products, priced(a=1, b=2))
    sent = []
    monkeypatch.setattr(Broker, "send", lambda task, *_, **__: sent.append(task))
    sweep()
    assert run_closing.name in sent
    with ThreadPoolExecutor(1) as worker, transaction.atomic():
        Line.objects.select_for_update().get(key="a")
        worker.submit(run_closing).result(timeout=30)
        worker.submit(connections.close_all)
    assert counts(request) == {"read": 2, "rejected": 1, "skipped": 1}
    run_closing()
    assert finish(request).status == "SUCCESS"
