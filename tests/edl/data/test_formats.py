import gzip

import pytest
from django import forms

from edl.data.batches import Batch
from edl.data.formats import check_options, options_form
from edl.data.options import TextOptions
from edl.data.types import DataType, data_types
from edl.errors import BadInput, Refused
from edl.registry import register
from tests.datasources.formats.samples import parquet, zipped
from tests.inputs import read

CSV = b"sku,name\nA,Tea\n"
JSON = b'[{"sku": "A", "name": "Tea"}]'
ITEMS = [{"sku": "A", "name": "Tea"}]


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
        (zipped({"a.csv": CSV, "b.csv": CSV}), "a.zip", "", r"holds 2 files \(a.csv, b.csv\).*member"),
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


SEVERAL = {"stock.csv": "x", "2026/Prices [7].CSV": CSV, "2026/prices.pdf": "x", "__MACOSX/prices.csv": "x"}


@pytest.mark.parametrize("member", ["prices*", "Prices [7].csv", "2026/*.csv", "2026\\prices ???.csv"])
def test_a_pattern_chooses_a_file_of_a_zip(member):
    assert read(zipped(SEVERAL), member=member).items == ITEMS


def test_a_pattern_applies_to_the_first_zip_in_which_it_matches():
    assert read(zipped({"inner.zip": zipped(SEVERAL)}), member="prices*").items == ITEMS
    assert read(zipped({"a.zip": zipped({"x.csv": CSV}), "b.zip": ""}), member="a.zip").items == ITEMS


@pytest.mark.parametrize(
    ("files", "member", "message"),
    [
        (SEVERAL, "*.csv", r"matches 2 files \(stock.csv, 2026/Prices"),
        (SEVERAL, "rices*", "No file in the zip matches"),
        ({"stock.csv": CSV}, "prices*", r"No file in the zip matches .* 1 file \(stock.csv\)"),
    ],
)
def test_a_pattern_must_match_one_file(files, member, message):
    with pytest.raises(BadInput, match=message):
        read(zipped(files), member=member)


@pytest.mark.parametrize(
    ("content", "name"), [(parquet({"a": [1]}), "a.parquet"), (CSV, "a.prn")], ids=[0, 1]
)
def test_an_installed_type_keeps_the_names_that_it_claims(content, name):
    @register("own")
    class Own(DataType):
        suffixes = (".parquet", ".prn")

        def read(self, source, reading):
            yield Batch.of_items(ITEMS)

    try:
        assert read(content, name).reading.used["format"] == "own"
    finally:
        data_types.remove("own")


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
