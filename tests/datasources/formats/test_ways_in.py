"""Each of these formats gives the same records through the command, the API, the wizard and a source."""

import pyarrow as pa
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from datasources.datasets.loading import process_of
from edl.models import Request
from tests.api import Api
from tests.commands import command
from tests.datasources.formats.samples import (
    FIXED,
    HTML,
    PRICAT_LINES,
    PRODUCTS,
    interchange,
    message,
    parquet,
    zipped,
)
from tests.loading import finish, make_dataset, records
from tests.members import make_member, signed_in
from tests.sources import make_source, make_storage, put, run_import

CSV = 'id,name,price\n00123,"Säge, fein",1249.90\nB2,Öl,7.05\n'
UNSPACED = "00123Säge, fein1249.90\nB2   Öl           7.05\n"
#: By name: the content, the format that reads it, and the options that it needs.
FILES = {
    "prices.parquet": (parquet(pa.Table.from_pylist(PRODUCTS)), "parquet", {}),
    "prices.txt": (FIXED.encode("windows-1252"), "fixed-columns", {}),
    "prices.dat": (UNSPACED.encode(), "fixed-columns", {"positions": "id:1-5, name:6-15, price:16-22"}),
    "prices.edi": (interchange(message(*PRICAT_LINES)).encode("latin-1"), "edifact", {}),
    "prices.xls": (HTML.encode(), "html", {}),
    "prices.zip": (zipped({"stock.csv": "id,n\nC,1\n", "prices-7.csv": CSV}), "csv", {"member": "prices-*"}),
}


def by_command(dataset, folder, name):
    flags = [part for option, value in FILES[name][2].items() for part in (f"--{option}", value)]
    status, _, errors = command("load", folder / name, "--into", dataset.key, *flags)
    assert (status, errors) == (0, "")


def by_api(dataset, folder, name):
    content, _, options = FILES[name]
    address = f"processes/{process_of(dataset).key}/requests"
    finish(Api().post(address, content, "application/octet-stream", query_params=options).json()["id"])


def by_wizard(dataset, folder, name):
    content, format, options = FILES[name]
    browser = signed_in(make_member())
    url = browser.post("/admin/import/", {"file": SimpleUploadedFile(name, content)}).url
    if options:
        given = {f"format_options-{format}-{option}": value for option, value in options.items()}
        browser.post(url, {"action": "read", "format": format, **given})
    form = browser.get(url, {"into": dataset.pk}).context["form"]
    browser.post(url, {field.name: field.value() for field in form} | {"into": dataset.pk, "action": "match"})
    finish(Request.objects.latest("pk"))
    browser.post(f"{url}run/", {"action": "apply"})
    finish(Request.objects.latest("pk"))


def by_source(dataset, folder, name):
    storage = make_storage("folder", {"root": str(folder)})
    run_import(make_source("remote", storage=storage, filename=name, format_options=FILES[name][2]))


@pytest.mark.parametrize("load", [by_command, by_api, by_wizard, by_source])
@pytest.mark.parametrize("name", FILES)
def test_every_way_in_gives_the_same_records(sqlite, tmp_path, name, load):
    dataset = make_dataset("products", ["id"], id="text", name="text", price="decimal")
    (folder := tmp_path / "inbox").mkdir()
    put(folder, name, FILES[name][0])
    load(dataset, folder, name)
    assert [{field: record[field] for field in PRODUCTS[0]} for record in records(dataset)] == PRODUCTS
    assert Request.objects.latest("pk").reading["used"]["format"] == FILES[name][1]
