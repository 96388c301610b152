import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.db import connection

import edl
from datasources.models import Dataset
from edl.engine.rehearsals import apply_dry_run
from edl.models import Request
from tests.commands import command
from tests.loading import counts, finish, make_dataset, priced, records, run
from tests.members import make_member, signed_in

DEFINED = ("--key", "SKU", "--type", "price=decimal")


@pytest.fixture
def load(db, tmp_path):
    def submit(text, *args):
        (tmp_path / "feed.csv").write_text(text)
        out = command("load", tmp_path / "feed.csv", "--into", "fresh", "--json", *args)[1]
        return Request.objects.get(pk=json.loads(out)["id"])

    return submit


def test_a_dry_run_makes_no_dataset_and_applying_it_does(database, load, dump):
    tables = connection.introspection.table_names()
    dry = load("name,sku,price\nOne,a,1.50\nTwo,b,x\nOne,a,2\n", *DEFINED, "--dry-run")
    assert (connection.introspection.table_names(), "fresh" in dump()) == (tables, False)
    assert counts(dry) == {"read": 3, "created": 1, "skipped": 1, "rejected": 1}
    assert dry.response.endswith('Applying it makes the dataset "fresh".')
    real = finish(apply_dry_run(dry))
    assert (counts(real), real.process.key) == (counts(dry), "load-fresh")
    assert [list(record.values()) for record in records(Dataset.objects.get())] == [["One", "a", 2]]
    assert apply_dry_run(dry) == real


def test_a_dry_run_checks_the_definition(load):
    with pytest.raises(CommandError, match="cannot be a key field"):
        load(priced(a=1), "--key", "price", "--type", "price=float", "--dry-run")


def test_a_dry_run_leaves_the_definition_of_a_failed_first_load(load):
    load(priced(a="x"), *DEFINED)
    assert counts(load(priced(a="x"), "--key", "price", "--dry-run")) == {"read": 1, "created": 1}
    dataset = Dataset.objects.get()
    assert (dataset.key_fields, dataset.fields.get(name="price").type) == (["SKU"], "decimal")


def test_applying_does_not_retype_a_dataset_that_was_made_meanwhile(load):
    dry = load(priced(a=1), *DEFINED, "--dry-run")
    make_dataset("fresh", sku="text", price="text")
    with pytest.raises(edl.Refused, match="a new type"):
        apply_dry_run(dry)


def test_applying_does_not_touch_records_that_the_dry_run_never_saw(load):
    dry = load(priced(a=1), "--key", "sku", "--full-feed", "--dry-run")
    run(dataset := make_dataset("fresh"), priced(a=7, b=8))
    with pytest.raises(edl.Refused, match="has got records since"):
        apply_dry_run(dry)
    assert len(records(dataset)) == 2


def test_the_admin_tries_a_new_dataset_through_a_process_that_takes_nothing_else(db):
    browser, file = signed_in(make_member()), SimpleUploadedFile("feed.csv", priced(a=1).encode())
    browser.post(
        "/admin/submit/", {"into": "new", "key": "fresh", "key_fields": "sku", "dry_run": "on", "file": file}
    )
    dry = finish(Request.objects.get())
    assert (dry.created, Dataset.objects.count()) == (1, 0)
    with pytest.raises(edl.Refused, match="from outside"):
        run(dry.process, priced(a=1), dry_run=True)
    browser.post(f"/admin/edl/request/{dry.pk}/apply/")
    assert finish(Request.objects.latest("pk")).created == len(records(Dataset.objects.get())) == 1
