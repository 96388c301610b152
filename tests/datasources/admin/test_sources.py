import html
from pathlib import Path

import pytest
from django.conf import settings
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile

from datasources.models import Source, Storage
from datasources.storages import storage_types
from edl.errors import Refused
from edl.models import Organization, Request
from edl.roles import OPERATOR, VIEWER
from tests.loading import finish
from tests.members import make_member, make_organization, make_superuser, signed_in
from tests.sources import (
    folder_source,
    import_source,
    loads,
    make_source,
    make_storage,
    products,
    run_import,
    send,
)

SOURCES, STORAGES = "/admin/datasources/source/", "/admin/datasources/storage/"


def text(reply):
    return html.unescape(reply.text)


def test_a_source_is_made_in_its_window(db, tmp_path):
    other, browser = folder_source(tmp_path), signed_in(make_member())
    form = {
        "organization": other.organization_id,
        "process": other.process_id,
        "key": "new",
        "type": "remote",
    }
    form |= {
        "options-remote-path": "/in",
        "options-remote-filename": "*.csv",
        "format_options--charset": "cp1252",
    }
    assert "needs a storage" in text(browser.post(f"{SOURCES}add/", form))
    assert browser.post(f"{SOURCES}add/", form | {"storage": other.storage_id}).status_code == 302
    source = Source.objects.get(key="new")
    assert source.options["path"] == "/in" and source.kind.reading() == ("", {"charset": "cp1252"})
    browser.post(f"{SOURCES}{source.pk}/change/", form | {"type": "push", "storage": other.storage_id})
    assert Source.objects.get(key="new", type="push").storage is None


def test_an_upload_is_previewed_and_then_imported(db):
    source, browser = make_source("upload"), signed_in(make_member(role=OPERATOR))
    address = f"{SOURCES}{source.pk}/"
    assert "holds no file yet" in text(browser.post(f"{address}import-now/", follow=True))
    for content in (b"sku\nold\n", b"sku;price\n<b>;1,50\n"):
        browser.post(f"{address}upload/", {"file": SimpleUploadedFile("prices.csv", content)})
    assert len(list(Path(default_storage.path("uploads")).iterdir())) == 1
    assert "<td>&lt;b&gt;</td><td>1,50</td>" in browser.get(f"{address}preview/").text
    assert not Request.objects.exists() and browser.get(f"{address}import-now/").status_code == 405
    browser.post(f"{address}import-now/")
    assert import_source(source) == []
    finish(loads(source)[0])
    assert products() == {"<b>": "1.50"} and "1 created" in browser.get(f"{address}change/").text


def test_a_source_shows_its_errors_its_url_and_its_buffer(db, tmp_path):
    run_import(remote := folder_source(tmp_path))
    send(shop := make_source("push", "shop"), "APPEND", [{"sku": "A"}] * 2, "run-1")
    browser = signed_in(make_member(role=VIEWER))
    imports = f"/admin/datasources/import/?source__id__exact={remote.pk}"
    for address in (
        f"{SOURCES}{remote.pk}/change/",
        imports,
        f"/admin/datasources/import/{remote.imports.get().pk}/change/",
    ):
        assert 'matches "*.csv"' in text(browser.get(address))
    page = text(browser.get(f"{SOURCES}{shop.pk}/change/"))
    assert "http://testserver/api/v1/sources/shop/push" in page and "2 items" in page and "run-1" in page
    assert "Error" in browser.get(SOURCES).text
    assert browser.post(f"{SOURCES}{shop.pk}/import-now/").status_code == 403
    stranger = signed_in(make_member(make_organization("north")))
    assert stranger.get(f"{SOURCES}{shop.pk}/preview/").status_code == 404
    assert "*.csv" not in stranger.get("/admin/datasources/import/").text


def test_only_a_superuser_points_a_storage_at_the_servers_disk(db, tmp_path):
    form = {"organization": Organization.objects.named().pk, "key": "disk", "type": "folder"}
    form["options-folder-root"] = str(tmp_path)
    administrator = signed_in(make_member())
    assert signed_in(make_member(role=OPERATOR)).get(STORAGES).status_code == 403
    assert "only a superuser" in administrator.post(f"{STORAGES}add/", form).text
    assert signed_in(make_superuser()).post(f"{STORAGES}add/", form).status_code == 302
    address = f"{STORAGES}{Storage.objects.get().pk}/"
    moved = form | {"options-folder-root": str(tmp_path / "other")}
    assert "only a superuser" in administrator.post(f"{address}change/", moved).text
    assert administrator.post(f"{address}change/", form | {"name": "Disk"}).status_code == 302
    assert "Connected to" in administrator.post(f"{address}test/", follow=True).text


def test_only_a_superuser_lends_a_storage_the_machines_credentials():
    form, options = storage_types["s3"].Options, {"bucket": "inbox", "machine_credentials": True}
    stored = form.check(options, trusted=True)
    for given, previous in ((options, {}), (options | {"bucket": "other"}, stored)):
        with pytest.raises(Refused, match="only a superuser"):
            form.check(given, previous)


def test_a_host_key_is_pinned_only_once_it_is_confirmed(db, new_remote):
    options = dict(new_remote("sftp").options)
    fingerprint = options.pop("host_key")
    storage, browser = make_storage("sftp", options), signed_in(make_member())
    address = f"{STORAGES}{storage.pk}/"
    assert fingerprint in text(browser.post(f"{address}test/", follow=True))
    assert "another key" in browser.post(f"{address}host-key/", {"fingerprint": "x"}, follow=True).text
    assert "host_key" not in Storage.objects.get().options
    assert (
        "Connected to" in browser.post(f"{address}host-key/", {"fingerprint": fingerprint}, follow=True).text
    )
    Storage.objects.update(options=Storage.objects.get().options | {"host_key": "SHA256:" + "A" * 43})
    assert "has changed" in browser.post(f"{address}test/", follow=True).text
    browser.post(f"{address}host-key/", {"fingerprint": fingerprint})
    assert Storage.objects.get().options["host_key"] != fingerprint


def test_a_file_chosen_in_the_browser_is_uploaded_and_imported(db, live_server, page):
    source = make_source("upload")
    session = signed_in(make_member()).cookies[settings.SESSION_COOKIE_NAME]
    page.context.add_cookies([{"name": session.key, "value": session.value, "url": live_server.url}])
    page.goto(f"{live_server.url}{SOURCES}{source.pk}/upload/")
    page.set_input_files("[type=file]", {"name": "a.csv", "mimeType": "text/csv", "buffer": b"sku\nA\n"})
    page.get_by_role("button", name="Upload", exact=True).click()
    page.wait_for_url("**/change/")
    assert "a.csv" in page.inner_text(".lb-table") and finish(loads(source)[0]).created == 1
