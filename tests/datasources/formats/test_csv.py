import csv
import io
import json
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from datasources.formats.csv_cells import CellParser
from edl.errors import BadInput, Refused
from tests.inputs import read

CLEAN = "sku,name,price\nA1,Käse aus Österreich,1.50\nB2,Größe für Männer,2\n"
ITEMS = [
    {"sku": "A1", "name": "Käse aus Österreich", "price": "1.50"},
    {"sku": "B2", "name": "Größe für Männer", "price": "2"},
]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace(",", ", "),
        CLEAN + "\x1a",
        CLEAN.rstrip() + "\x1a",
        CLEAN + "\x1a\r\n",
        *(CLEAN.replace(",", separator) for separator in ";\t|"),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\r\r\n", ",,\n", "\n,,\n", "\n  \n")),
        *(CLEAN.encode(charset) for charset in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252")),
        "sep=;\r\n" + CLEAN.replace(",", ";"),
        "Price list\n\n" + CLEAN,
        "Price list,,\nSupplier:,Acme,\n,,\n" + CLEAN,
        "Prices, March\n\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("sku,name", " sku , name"),
        CLEAN.replace("B2", "\ufeffsku,name,price\nB2"),
        "".join(f",{line}\n" for line in CLEAN.splitlines()),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_items(content):
    result = read(content, "prices.csv")
    assert (result.items, result.problems) == (ITEMS, {})


def test_the_reading_tells_what_was_used():
    reading = read(("Title\n" + CLEAN.replace(",", ";")).encode("cp1252")).reading
    assert reading.used == {"format": "csv", "charset": "windows-1252", "separator": ";", "header_row": 2}
    assert (reading.header, reading.noun, reading.decimal_hint) == (("sku", "name", "price"), "Row", ",")
    assert reading.progress == 1


def test_options_overrule_what_would_be_found():
    result = read("a,b\tc\nä,1\t2\n".encode("cp850"), charset="cp850", separator="tab", header_row=0)
    assert result.items == [{"column_1": "a,b", "column_2": "c"}, {"column_1": "ä,1", "column_2": "2"}]
    assert read("a,b\nc,d\n1,2\n", header_row=2).items == [{"c": "1", "d": "2"}]


@pytest.mark.parametrize("separator", [";;", '"', "x", "§"])
def test_a_separator_that_cannot_work_is_refused(separator):
    with pytest.raises(Refused, match="separator"):
        read(CLEAN, separator=separator)


def test_decimal_commas_do_not_pass_for_the_separator():
    assert read("sku;price\nA;1,5\nB;2,5\n").items[0] == {"sku": "A", "price": "1,5"}
    assert read("A;1,5\nB;2,5\n", header_row=0).items[0] == {"column_1": "A", "column_2": "1,5"}


def test_positions_are_the_rows_that_a_spreadsheet_shows():
    assert read('sep=,\nTitle\n\na,b\n1,"x\ny"\n\n2,z\n').positions == [4, 6]


def test_a_short_row_gives_nulls():
    assert read("a,b,c\n1\n2,,3\n").items == [
        {"a": "1", "b": None, "c": None},
        {"a": "2", "b": None, "c": "3"},
    ]


@pytest.mark.parametrize("gap", [1, 2, 7, 200])
def test_a_surplus_cell_rejects_its_item_alone(gap):
    result = read(f"a,b\n1,2\n3,4{',' * gap}extra\n5,6, ,\n")
    assert result.positions == [2, 3, 4]
    assert list(result.problems) == [3]
    assert '"extra" is a surplus cell' in result.problems[3]


@pytest.mark.parametrize(
    ("cell", "value"),
    [('5" disk', '5" disk'), ('disk 5"', 'disk 5"'), ('"Big" box', '"Big" box'), (' "a, b" ', "a, b")],
)
def test_stray_quotes_are_text(cell, value):
    result = read(f'a,b\n{cell},"x,y"\n{cell},2\n')
    assert result.items == [{"a": value, "b": "x,y"}, {"a": value, "b": "2"}]


def test_a_cell_whose_end_is_in_doubt_rejects_its_item():
    result = read('a,b,c\n1,"Disk, 5" black",\n2,x,y\n')
    assert list(result.problems) == [2]
    assert 'The b cell "Disk, 5" black" has text after its closing quote' in result.problems[2]
    assert result.items[1] == {"a": "2", "b": "x", "c": "y"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('a,b\n1,2\n3,"open\n4,5\n', "Row 3: a quote is opened and never closed"),
        ('a,b\n1,"Best seller\n2,"x"\n', "Row 2: a quote opens a cell that runs over several lines"),
        ("a,b,c\n1,2,3\n4,5", "Row 3: the file ends after 2 of this row's 3 cells"),
        ("a,b\n" + "1,2\n" * 300 + '3,"x', "Row 302: a quote"),
        ("a,b\n1,ä\n".encode() + b"2,\xe4\n", "Row 3: the bytes E4 are not utf-8 text"),
        ("a,b\n1,2\n3,4\n".encode("utf-16")[:-1], "Row 3: the bytes 0A are not utf-16 text"),
        (b"a,b\n1,\xe4\n" + "2,ä\n".encode(), "Row 2: the bytes E4 are not utf-8 text"),
        ("", "The file is empty"),
        ("\n \n", "The file is empty"),
    ],
)
def test_a_malformed_file_is_refused_with_its_row(content, message):
    with pytest.raises(BadInput, match=message):
        read(content, "a.csv")


def test_a_closing_row_of_totals_is_rejected_and_a_record_of_that_name_is_not():
    assert list(read(CLEAN + "Total:,,3.50\n\n").problems) == [4]
    assert read(CLEAN + "Total,Engine oil,3.50\n").problems == {}
    assert read(CLEAN + "Total,,3.50\nC3,,1\n").problems == {}


def test_a_header_alone_gives_no_items():
    result = read("a,b")
    assert (result.items, result.reading.header) == ([], ("a", "b"))


def test_a_late_first_accent_decides_the_character_set():
    content = "sku,name\n" + f"1,{'plain ' * 40}\n" * 20_000 + "2,Crème brûlée à la française\n"
    assert read(content.encode("cp1252")).batches[-1].text("name")[-1] == "Crème brûlée à la française"


def test_batches_have_the_size_asked_for_and_bad_rows_keep_the_fast_parser(monkeypatch):
    monkeypatch.setattr("datasources.formats.csv.CHUNK_BYTES", 3000)
    monkeypatch.delattr(CellParser, "general")
    rows = ['1,5" disk\n', "2,b,c,d,e\n", "\n", *['3,"x,y"\n'] * 98] * 25
    result = read("a,b\n" + "".join(rows), size=1000)
    assert [len(batch) for batch in result.batches] == [1000, 1000, 500]
    assert len(result.problems) == 25


def test_wide_rows_come_in_smaller_batches():
    result = read(",".join(f"c{number}" for number in range(2000)) + "\n" + "1\n" * 600)
    assert [len(batch) for batch in result.batches] == [500, 100]


def test_input_past_a_limit_is_refused(settings):
    settings.LOADBAY_MAX_FIELDS, settings.LOADBAY_MAX_ITEM_MB = 2, 1
    with pytest.raises(BadInput, match=r"more than 2 fields.*LOADBAY_MAX_FIELDS"):
        read(CLEAN)
    with pytest.raises(BadInput, match=r"Row 2: .*larger than 1 MB"):
        read('a,b\n1,"' + "x\n" * 1_000_000)


UNQUOTED = st.text('ab" ä', max_size=4).filter(lambda cell: not cell.lstrip().startswith('"'))
QUOTED = st.text('a,;"\r\n é', max_size=5).map(lambda cell: '"' + cell.replace('"', '""') + '"')
ROW = st.tuples(st.lists(UNQUOTED | QUOTED, max_size=6).map(",".join), st.sampled_from(["\n", "\r\n", "\r"]))


@pytest.mark.parametrize("parser", ["fast", "general"])
@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    rows=st.lists(ROW.map("".join), max_size=8), chunk=st.integers(8, 60), cells=st.sampled_from([6, 1000])
)
def test_both_parsers_read_what_the_csv_module_reads(parser, rows, chunk, cells):
    content = "x,y,z\n" + "".join(rows)
    expected = [
        (number, [cell or None for cell in [*row, "", "", ""][:3]], any(map(str.strip, row[3:])))
        for number, row in enumerate(csv.reader(io.StringIO(content, newline="")), 1)
        if number > 1 and any(map(str.strip, row))
    ]
    other = {"fast": ("general", None), "general": ("fast", lambda *_: None)}[parser]
    with (
        mock.patch("datasources.formats.csv.CHUNK_BYTES", chunk),
        mock.patch("edl.data.limits.BATCH_CELLS", cells),
        mock.patch.object(CellParser, *other),
    ):
        result = read(content, format="csv", separator=",", header_row=1)
    found = [(item.position, list(item.values()), item.position in result.problems) for item in result.items]
    assert found == expected


def test_every_csv_spectrum_sample_gives_its_expected_values(samples):
    files = sorted((samples / "csv/max-mapper+csv-spectrum/csvs").glob("*.csv"))
    assert files
    for file in files:
        expected = json.loads((file.parent.parent / "json" / f"{file.stem}.json").read_bytes())
        nulled = [{field: value or None for field, value in item.items()} for item in expected]
        assert read(file.read_bytes(), file.name).items == nulled, file.name


def test_a_real_price_list_is_read(samples):
    items = read((samples / "csv/shopware5+SwagImportExport/ArticlePricesImport.csv").read_bytes()).items
    assert (len(items), items[0]["ordernumber"], items[0]["price"]) == (98, "SW10002.1", "59,99")


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ('="00123"', "00123"),
        ('"=""00123"""', "00123"),
        ('="1,2;3"', "1,2;3"),
        ('=""', None),
        ('="a"&"b"', '="a"&"b"'),
        ('"\'\u2060=""1"""', '="1"'),
    ],
)
def test_a_formula_that_only_holds_a_text_is_that_text(separator, cell, value):
    result = read(f'="sku"{separator}name\n{cell}{separator}Pen\n')
    assert (result.items, result.problems) == ([{"sku": value, "name": "Pen"}], {})


@pytest.mark.parametrize("chunk", [30, 10_000])
@pytest.mark.parametrize(
    ("cell", "value"),
    [
        (r'"Pipe 3/4\" brass"', 'Pipe 3/4" brass'),
        (r'"Pipe 3/4\""', 'Pipe 3/4"'),
        (r'"5\", black"', '5", black'),
        (r'"\"Big\" box \\"', '"Big" box \\'),
        (r"3/4\" brass", '3/4" brass'),
        (r'"C:\"', "C:\\"),
        (r'"a\""b\\c"', r"a\"b\\c"),
    ],
)
def test_a_backslash_escapes_a_quote_where_nothing_else_explains_it(monkeypatch, chunk, cell, value):
    monkeypatch.setattr("datasources.formats.csv.CHUNK_BYTES", chunk)
    result = read("sku,name,stock\n" + f'"A1",{cell},1\n' * 3)
    assert (result.items, result.problems) == ([{"sku": "A1", "name": value, "stock": "1"}] * 3, {})


@pytest.mark.parametrize(
    ("cell", "value"),
    [('tube 5"', 'tube 5"'), (r'"3/4\" brass"', '3/4" brass')],
)
def test_a_path_that_ends_in_a_backslash_does_not_swallow_the_next_row(cell, value):
    result = read(f'sku,name,stock\na,"C:\\dir\\",1\nb,{cell},2\n')
    assert [item["name"] for item in result.items] == ["C:\\dir\\", value]


def test_a_cell_with_escaped_quotes_may_have_several_lines(monkeypatch):
    monkeypatch.setattr("datasources.formats.csv.CHUNK_BYTES", 16)
    result = read('a,b\n1,"x\\"y"\n2,"3/4\\" pipe\nof brass,\nor of steel"\n', separator=",")
    assert [item["b"] for item in result.items] == ['x"y', '3/4" pipe\nof brass,\nor of steel']


def test_a_header_with_a_defusing_mark_inside_reads_back():
    assert read("sku,x;'\u2060=1,'\u2060=y\nA,1,2\n").reading.header == ("sku", "x;=1", "=y")


def test_a_closing_line_without_a_line_break_is_no_sign_of_a_cut():
    result = read(CLEAN + "*** End of report ***")
    assert (result.items[:2], "last_cell_without_line_break" in result.reading.used) == (ITEMS, False)
    with pytest.raises(BadInput, match="cut off"):
        read(CLEAN + "C3")
