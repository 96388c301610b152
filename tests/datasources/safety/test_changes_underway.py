"""A Process or a dataset is changed between a Request's submission and its last retry."""

import edl
from datasources.datasets.schema import drop_dataset
from datasources.safety import full_feeds
from edl.engine.submission import submit
from edl.engine.worker import perform
from tests.loading import column, finish, make_dataset, priced, records, run


def edit(process, **options):
    process.options |= options
    process.save()


def test_a_retry_removes_nothing_once_its_process_takes_full_feeds(dataset, feed):
    run(process := feed(), priced(a=1, b=1, c=1))
    update = run(process, priced(a="bad"))
    edit(process, full_feed=True)
    finish(edl.reprocess_request(update))
    assert list(column(dataset)) == ["a", "b", "c"]


def test_a_scope_that_the_guard_has_not_seen_is_not_swept(dataset, feed):
    run(dataset, "sku,brand\na,Acme\nb,Other\n")
    process = feed(full_feed=True, scope_field="brand", scope_value="Acme")
    request = submit(process, "sku,brand\na,Acme\n", name="feed.csv")
    perform("request", request.pk)
    edit(process, scope_value="Other")
    full_feeds._latest.clear()  # As for another worker.
    assert (finish(request).removed, list(column(dataset))) == (0, ["a", "b"])


def test_a_request_stays_with_the_dataset_that_it_was_submitted_for(dataset, feed):
    other, process = make_dataset("other", sku="text"), feed(size=1)
    request = submit(process, priced(a=1, b=2), name="feed.csv")
    perform("request", request.pk)
    perform("line", request.lines.first().pk)
    edit(process, dataset="other")
    assert finish(request).status == "SUCCESS"
    assert (column(dataset), records(other)) == ({"a": 1, "b": 2}, [])


def test_a_retry_does_not_reach_a_new_dataset_under_the_same_key(dataset):
    old = run(dataset, priced(a="old"))
    drop_dataset(dataset)
    run(anew := make_dataset(sku="text", price="text"), priced(a="new"))
    assert "has been deleted" in finish(edl.reprocess_request(old)).response
    assert column(anew) == {"a": "new"}


def test_an_item_whose_key_has_become_readable_yields_to_newer_items(database):
    old = run(make_dataset(sku="integer"), priced(a="old", b="old"))
    run(dataset := make_dataset(sku="text"), priced(a="new"))
    assert finish(edl.reprocess_request(old)).status == "SUCCESS"
    assert column(dataset) == {"a": "new", "b": "old"}
