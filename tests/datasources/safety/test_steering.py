"""Holds, dry runs and undo, through the admin, the API and the commands."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError

from edl.models import Request
from tests.api import Api
from tests.commands import command
from tests.loading import column, finish, make_dataset, make_process, priced, run
from tests.members import make_member, signed_in


@pytest.fixture
def dataset(db):
    dataset = make_dataset(sku="text", price="decimal")
    run(dataset, priced(a=1, b=2))
    return dataset


@pytest.fixture
def load(dataset, tmp_path):
    def run(text, *args):
        (tmp_path / "feed.csv").write_text(text)
        return command("load", tmp_path / "feed.csv", "--into", dataset.key, *args)

    return run


def newest():
    return finish(Request.objects.latest("pk"))


def page(request, name="change"):
    return f"/admin/edl/request/{request.pk}/{name}/"


def test_a_dry_run_prints_its_report_and_is_applied_once(dataset, load):
    status, out, err = load(priced(a=5, b="x", c=3), "--dry-run", "--type", "price=decimal")
    assert (status, column(dataset)) == (1, {"a": 1, "b": 2})
    assert 'a (row 2): price "1" -> "5"' in out
    assert 'Row 3, price: "x" is not a number' in out
    dry = newest()
    assert f"loadbay apply-dry-run {dry.pk}" in err
    first, again = (json.loads(command("apply-dry-run", dry.pk, "--json")[1]) for _ in range(2))
    assert (first["id"], column(dataset)) == (again["id"], {"a": 5, "b": 2, "c": 3})


@pytest.mark.parametrize("option", [("--type", "price=text"), ("--type", "new=date"), ("--key", "price")])
def test_a_dry_run_leaves_the_fields_as_they_are(dataset, load, option):
    with pytest.raises(CommandError, match="dry run"):
        load(priced(a=5), "--dry-run", *option)
    assert dict(dataset.fields.values_list("name", "type")) == {"sku": "text", "price": "decimal"}


def test_a_full_feed_is_held_and_released_and_spares_other_suppliers(dataset, load):
    run(make_process("load-dataset", options={"dataset": dataset.key}), priced(other=7))
    status, _, err = load(priced(a=1), "--full-feed")
    assert (status, len(column(dataset))) == (1, 3)
    assert 'It lacks "b"' in err
    assert command("discard", newest().pk)[0] == 0
    load(priced(a=1), "--full-feed")
    assert (command("release", newest().pk)[0], column(dataset)) == (0, {"a": 1, "other": 7})


def test_a_files_control_characters_do_not_reach_the_terminal(load):
    assert 'duplicate key: "\\u001b[2Ja"' in load("sku\n\x1b[2Ja\n\x1b[2Ja\n")[1]


def test_the_undo_command_lists_what_it_leaves_alone(dataset):
    bad = run(dataset, priced(a=8, b=8, c=8))
    run(dataset, priced(b=9))
    assert 'price "8" -> "1"' in command("undo", bad.pk, "--dry-run")[1]
    assert column(dataset) == {"a": 8, "b": 9, "c": 8}
    assert json.loads(command("undo", bad.pk, "--json")[1])["left_alone"] == ["b"]
    assert column(dataset) == {"a": 1, "b": 9}


def test_the_admin_shows_a_hold_and_releases_it(dataset, load):
    browser = signed_in(make_member())
    load(priced(a=1), "--full-feed")
    text = browser.get(page(held := newest())).text
    assert "It lacks &quot;b&quot;" in text
    assert page(held, "process-errors") not in text
    assert list(browser.get("/admin/edl/request/?held__exact=1").context["cl"].result_list) == [held]
    browser.post(page(held, "release"))
    assert (finish(held).status, column(dataset)) == ("SUCCESS", {"a": 1})


def test_the_admin_rehearses_applies_and_undoes(dataset):
    browser, file = signed_in(make_member()), priced(a=5, b="<i>", c=3).encode()
    given = {"into": "dataset", "dataset": dataset.pk, "dry_run": "on"}
    browser.post("/admin/submit/", given | {"file": SimpleUploadedFile("feed.csv", file)})
    text = browser.get(page(dry := newest())).text
    assert "&lt;i&gt;&quot; is not a number" in text
    assert page(dry, "process-errors") not in text
    browser.post(page(dry, "apply"))
    real = newest()
    run(dataset, priced(c=4))
    browser.post(page(real, "preview-undo"))
    preview = newest()
    assert "Left alone" in browser.get(page(preview)).text
    assert column(dataset) == {"a": 5, "b": 2, "c": 4}
    browser.post(page(preview, "apply"))
    assert "record/?key=c" in browser.get(page(newest())).text
    assert column(dataset) == {"a": 1, "b": 2, "c": 4}


def test_the_api_rehearses_applies_releases_and_undoes(dataset):
    make_process("load-dataset", "checked", options={"dataset": dataset.key, "needs_approval": True})
    api, address, items = Api(), "processes/checked/requests", [{"sku": "a", "price": 5}]
    once = {"headers": {"Idempotency-Key": "1"}}
    assert api.post(f"{address}?dry_run=perhaps", items).status_code == 400
    assert Api(scopes=["submit"]).post(f"{address}?dry_run=true", items).status_code == 403
    dry = finish(api.post(f"{address}?dry_run=true", items, **once).json()["id"])
    assert api.post(address, items, **once).status_code == 409
    assert api.get(f"requests/{dry.pk}").json()["report"]["fields"] == {"price": 1}
    assert Api(scopes=["submit"]).post(f"requests/{dry.pk}/apply").status_code == 403
    held = finish(api.post(f"requests/{dry.pk}/apply").json()["id"])
    assert [found["id"] for found in api.get("requests?held=true").json()["results"]] == [held.pk]
    assert api.post(f"requests/{held.pk}/release").status_code == 202
    assert (finish(held).status, column(dataset)["a"]) == ("SUCCESS", 5)
    first = Request.objects.earliest("pk")
    undoing = finish(api.post(f"requests/{first.pk}/undo").json()["results"][0]["id"])
    assert api.get(f"requests/{undoing.pk}/left-alone").json() == {"next": None, "results": ["a"]}
    assert column(dataset) == {"a": 5}
