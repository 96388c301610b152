from datasources.models import Change
from edl.engine.rehearsals import apply_dry_run, rejects_of
from edl.models import Line
from tests.loading import counts, finish, make_dataset, priced, records, run


def test_a_dry_run_foretells_the_load_and_changes_nothing(dataset, feed):
    process = feed(full_feed=True, max_removed_percent=30)
    run(process, priced(a=1, b=2, c=3, gone=4))
    before = records(dataset)
    dry = run(process, "sku,price,colour\na,1,\nb,2.5,red\nc,bad,\nd,4,\n", dry_run=True)
    assert (records(dataset), dataset.fields.count(), Change.objects.count()) == (before, 4, 0)
    assert not Line.objects.filter(status="ERROR").exists()
    assert dry.report["fields"] == {"price": 1, "colour": 1}
    update, create, removal = dry.report["changes"]
    assert update["fields"] == {
        "price": {"before": "2", "after": "2.5"},
        "colour": {"before": None, "after": "red"},
    }
    assert [(change["action"], change["key"]) for change in (create, removal)] == [
        ("create", "d"),
        ("remove", "gone"),
    ]
    real = finish(apply_dry_run(dry))
    assert (counts(real), real.removed) == (counts(dry), dry.removed)
    assert apply_dry_run(dry) == real


def test_a_dry_run_names_the_guards_that_would_fire(dataset, feed):
    process = feed(full_feed=True)
    run(process, priced(a=1, b=2))
    dry = run(process, priced(a=1), dry_run=True)
    assert (dry.status, dry.held, dry.removed) == ("ERROR", False, 1)
    assert "It would be held: This full feed would remove 1 of its 2 records" in dry.response


def test_a_dry_run_needs_no_table_yet(database):
    dataset = make_dataset("fresh")
    assert counts(run(dataset, [{"sku": 1, "n": 2}], dry_run=True)) == {"read": 1, "created": 1}
    assert (records(dataset), dataset.table) == ([], "")


def test_a_dry_run_that_stores_no_input_still_names_its_rejects(dataset, feed):
    (process := feed()).storage_location = "not-stored"
    process.save()
    assert rejects_of(run(process, priced(a="bad"), dry_run=True), 5) == [
        'Row 2, price: "bad" is not a number.'
    ]


def test_a_dry_run_foretells_duplicates_that_stand_in_different_lines(dataset, feed):
    run(process := feed(size=2), priced(a=1))
    dry = run(process, "sku,price\nnew,1\na,2\nb,1\nnew,2\na,3\nnew,bad\n", dry_run=True)
    shown = [(change["key"], change["fields"]["price"]["after"]) for change in dry.report["changes"]]
    assert shown == [("b", "1"), ("new", "2"), ("a", "3")]
    assert counts(dry) == counts(finish(apply_dry_run(dry)))
