import gzip
import io
import zipfile

import pytest
from django import forms

from edl.data.batches import Batch
from edl.data.formats import check_options, options_form
from edl.data.options import TextOptions
from edl.data.types import DataType, data_types
from edl.errors import BadInput, Refused
from edl.registry import register
from tests.inputs import read

CSV = b"sku,name\nA,Tea\n"
JSON = b'[{"sku": "A", "name": "Tea"}]'
ITEMS = [{"sku": "A", "name": "Tea"}]


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "name", "content_type", "format"),
    [
        (CSV, "A.CSV", "", "csv"),
        (CSV, "a.txt", "text/plain", "csv"),
        (CSV, "export.xls", "application/vnd.ms-excel", "csv"),
        (JSON, "body", "", "json"),
        (JSON[1:-1], "body", "application/x-ndjson; charset=utf-8", "jsonl"),
        (gzip.compress(JSON[1:-1]), "a.jsonl.gz", "application/gzip", "jsonl"),
        (gzip.compress(CSV[:5]) + gzip.compress(CSV[5:]), "body", "", "csv"),
        (zipped({"d/": "", "d/a.csv": CSV, "__MACOSX/d/._a.csv": "x", ".DS_Store": "x"}), "a.zip", "", "csv"),
        (zipped({"a.json.gz": gzip.compress(JSON), "README.txt": "x", "a.jpg": "x"}), "a.zip", "", "json"),
    ],
    ids=range(9),
)
def test_name_content_type_or_content_gives_the_format(content, name, content_type, format):
    result = read(content, name, content_type=content_type)
    assert (result.items, result.reading.used["format"]) == (ITEMS, format)


@pytest.mark.parametrize("header", ["[sku],[name]", "<sku>,<name>", "{sku},{name}", "PKey,name"])
def test_a_header_may_start_like_another_format(header):
    assert read(f"{header}\nA,Tea\n").reading.header == tuple(header.split(","))


@pytest.mark.parametrize(
    ("content", "name", "format", "message"),
    [
        (JSON, "a", "csv", "should be CSV, but it is JSON"),
        (b'{"error": "expired"}', "a.csv", "", "should be CSV, but it is JSON"),
        (b'<?xml version="1.0"?><a/>', "a", "json", "should be JSON, but it is XML"),
        (zipped({"[Content_Types].xml": "x"}), "a", "csv", "should be CSV, but it is a workbook"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "a.xls", "json", "should be JSON, but it is a workbook"),
        (b"%PDF-1.7", "a.csv", "", "a PDF document"),
        (b"\n<!DOCTYPE html><html><body>404", "a.csv", "", "an HTML page"),
        (b"<html><head>", "a.json", "json", "an HTML page"),
        (bytes(range(256)) * 4, "a", "", "binary data"),
        (gzip.compress(CSV * 50)[:-9], "a.gz", "", "cut off or damaged"),
        (zipped({"a.csv": CSV})[:-30], "a.zip", "", "cut off or damaged"),
        (zipped({"a.csv": CSV, "b.csv": CSV}), "a.zip", "", r"holds 2 files \(a.csv, b.csv\)"),
        (zipped({}), "a.zip", "", "holds no file"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(CSV)))), "a", "", "packed more than 3"),
    ],
    ids=range(14),
)
def test_an_input_that_cannot_be_read_is_named_for_what_it_is(content, name, format, message):
    with pytest.raises(BadInput, match=message):
        read(content, name, format=format)


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped({"a.csv": content})])
def test_an_archive_may_expand_only_so_far(settings, pack):
    settings.LOADBAY_MAX_EXPANSION = 2
    with pytest.raises(BadInput, match="expands to more than 2 times"):
        read(pack(CSV * 200_000))


@pytest.fixture
def ledger():
    class LedgerOptions(TextOptions):
        book = forms.CharField(required=False, initial="main", help_text="The book.")

    @register("ledger")
    class Ledger(DataType):
        refines = "json"
        Options = LedgerOptions

        @classmethod
        def recognises(cls, source):
            return source.path.read_bytes().startswith(b'{"ledger"')

        def read(self, source, reading):
            yield Batch.of_items([{"book": self.options["book"], "separator": "separator" in self.options}])

    yield
    data_types.remove("ledger")


def test_a_type_refines_its_family_unless_a_format_or_path_is_set(ledger):
    content = gzip.compress(b'{"ledger": [{"a": 1}]}')
    assert read(content, book="side", separator=";").items == [{"book": "side", "separator": False}]
    assert read(content, format="json").items == [{"ledger": [{"a": 1}]}]
    assert read(content, path="ledger").items == [{"a": 1}]
    assert read(JSON).items == ITEMS


def test_options_are_checked_against_one_format_or_all():
    assert check_options("", {"header_row": "0", "path": "a"}) == {"header_row": 0, "path": "a"}
    with pytest.raises(Refused, match='no option "path"'):
        check_options("csv", {"path": "a"})


@pytest.mark.parametrize(
    "options", [{"charset": "zip"}, {"charset": "nope"}, {"time_zone": "../x"}, {"date_order": "ydm"}]
)
def test_a_wrong_option_is_refused(options):
    with pytest.raises(Refused, match=next(iter(options))):
        check_options("", options)


def test_every_format_has_the_shared_options_and_every_option_has_help():
    for data_type in data_types:
        fields = options_form(data_type.search_key).base_fields
        assert {"decimal_mark", "date_order", "time_zone"} <= set(fields)
        assert all(field.help_text for field in fields.values())
