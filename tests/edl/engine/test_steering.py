import pytest

import edl
from datasources.datasets.loading import process_of
from edl.engine.steering import park, resume
from edl.engine.worker import perform
from edl.models import Line
from tests.loading import counts, errors, finish, make_dataset, make_process, records, run

pytestmark = pytest.mark.usefixtures("database")


def mend(request):
    for line in request.lines.filter(single=True):
        Line.objects.filter(pk=line.pk).update(item=line.item.replace("bad", "7"))


def test_an_error_line_is_retried_alone_and_keeps_its_identity():
    dataset = make_dataset(sku="text", price="integer")
    request = run(dataset, "sku,price\na,bad\nb,bad\nc,1\n")
    first, second = request.lines.filter(single=True).order_by("position")
    assert finish(edl.reprocess_request(request)).status == "ERROR"
    assert list(request.lines.filter(status="ERROR").order_by("position")) == [first, second]
    mend(request)
    finish(edl.process_line(first))
    assert counts(request) == {"read": 3, "created": 2, "rejected": 1}
    assert errors(request) == ['Row 3, price: "bad" is not a number.']
    assert finish(edl.process_line(second)).status == "SUCCESS"
    assert [record["price"] for record in records(dataset)] == [7, 7, 1]


def test_a_retry_leaves_what_a_newer_item_supplied_even_unchanged():
    dataset = make_dataset(sku="text", price="integer")
    run(dataset, "sku,name,price\na,Axe,1\nb,Bolt,1\n")
    old = run(dataset, "sku,name,price\na,Old axe,bad\nb,Old bolt,bad\n")
    assert counts(run(dataset, [{"sku": "a", "name": "Axe"}, {"sku": "b", "name": "Bolt", "price": 1}])) == {
        "read": 2,
        "unchanged": 2,
    }
    mend(old)
    assert finish(edl.reprocess_request(old)).status == "SUCCESS"
    assert records(dataset) == [
        {"sku": "a", "price": 7, "name": "Axe"},
        {"sku": "b", "price": 1, "name": "Bolt"},
    ]
    assert counts(old) == {"read": 2, "updated": 1, "skipped": 1}


def test_reprocessing_everything_leaves_newer_values_alone():
    dataset = make_dataset()
    old = run(dataset, "sku,name,note\na,old,x\nb,old,x\n")
    run(dataset, "sku,name\na,new\n")
    assert finish(edl.reprocess_request(old, only_errors=False)).status == "SUCCESS"
    assert [record["name"] for record in records(dataset)] == ["new", "old"]
    assert counts(old) == {"read": 2, "unchanged": 2}


def test_a_parked_request_lets_later_ones_pass_and_then_yields_to_them():
    dataset = make_dataset()
    parked = edl.add_request(
        process_of(dataset), [{"sku": "a", "name": "old", "note": "x"}, {"sku": "b", "name": "old"}]
    )
    park(parked, "Switched off.")
    assert run(dataset, [{"sku": "a", "name": "new"}, {"sku": "b", "name": "new"}]).status == "SUCCESS"
    resume(parked)
    finish(parked)
    assert counts(parked) == {"read": 2, "updated": 1, "skipped": 1}
    assert records(dataset) == [
        {"sku": "a", "name": "new", "note": "x"},
        {"sku": "b", "name": "new", "note": None},
    ]


def test_only_a_request_in_error_can_be_discarded():
    dataset = make_dataset(sku="text", price="integer")
    with pytest.raises(edl.Refused, match="Only one in Error can be discarded"):
        edl.discard_request(run(dataset, "sku,price\na,1\n"))
    request = edl.discard_request(run(dataset, "sku,price\nb,bad\nc,1\n"))
    assert (request.status, counts(request)) == ("VOIDED", {"read": 2, "created": 1, "skipped": 1})
    with pytest.raises(edl.Refused):
        edl.reprocess_request(request)


def test_a_retried_item_yields_to_a_later_one_that_resumes_with_it():
    dataset = make_dataset(sku="text", price="integer")
    process = make_process("load-dataset", options={"dataset": dataset.key}, record_size=1)
    request = edl.add_request(process, [{"sku": "a", "price": "bad"}, {"sku": "a", "price": 2}])
    perform("request", request.pk)
    perform("line", request.lines.first().pk)
    process.configurations.all().delete()
    assert finish(request).status == "ERROR"
    process.configurations.create(client=dataset.client)
    mend(request)
    assert finish(edl.reprocess_request(request)).status == "SUCCESS"
    assert (records(dataset), request.lines.filter(status="ERROR").count()) == ([{"sku": "a", "price": 2}], 0)


def test_an_empty_cell_that_keeps_the_stored_value_supersedes_nothing():
    dataset = make_dataset(sku="text", price="integer")
    process = make_process("load-dataset", options={"dataset": dataset.key, "empty_keeps_value": True})
    old = run(process, "sku,price,name\na,bad,Old\n")
    run(process, "sku,price,name\na,,New\n")
    mend(old)
    finish(edl.reprocess_request(old))
    assert records(dataset) == [{"sku": "a", "price": 7, "name": "New"}]


def test_open_errors_are_told_even_when_they_are_too_many_to_hold(monkeypatch):
    monkeypatch.setattr("edl.engine.superseding._FEW_ERRORS", 1)
    dataset = make_dataset(sku="text", price="integer")
    old = run(dataset, "sku,price\na,bad\nb,bad\nc,bad\n")
    run(dataset, "sku,price\nc,1\n")
    mend(old)
    finish(edl.reprocess_request(old))
    assert [record["price"] for record in records(dataset)] == [7, 7, 1]
