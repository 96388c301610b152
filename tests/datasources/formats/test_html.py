import pytest

from edl.errors import BadInput
from tests.datasources.formats.samples import HTML
from tests.inputs import read

ITEMS = [
    {"id": "00123", "name": "Säge, fein", "price": "1249.90"},
    {"id": "B2", "name": "Öl", "price": "7.05"},
]
TABLE = HTML[HTML.index("<table") : HTML.index("</body>")]
OTHER = "<table><tr><td>Phone</td><td>Fax</td></tr><tr><td>1</td><td>2</td></tr></table>"


@pytest.mark.parametrize(
    "content",
    [
        HTML,
        TABLE,
        HTML.encode("utf-16"),
        HTML.replace("utf-8", "ISO-8859-1").encode("latin-1"),
        TABLE.replace("</td>", "").replace("</tr>", "").replace("<t", "<T"),
        f'<div><form><input type="hidden" name="state">{TABLE}</form></div>',
        f"<table><tr><td>Prices</td></tr><tr><td>{TABLE}</td></tr></table>",
        TABLE.replace("<tr><th>", '<tr><td colspan="3">Price list</td></tr><tr><td>&nbsp;</td></tr><tr><th>'),
        TABLE.replace("<tr><td>B2", "</table><table><tr><th>id<th>name<th>price<tr><td>B2"),
        TABLE.replace("<tr><td>00123", "</table><table><tr><td>00123"),
        TABLE.replace("<tr><td>B2", "</table><table><tr><td>B2"),
    ],
    ids=range(11),
)
def test_an_exported_table_is_read(content):
    assert read(content, "export.xls", content_type="application/vnd.ms-excel").items == ITEMS


def test_a_process_that_expects_excel_reads_it_too():
    result = read(HTML, "export", format="xlsx", sheet="Prices")
    assert (result.items, result.positions) == (ITEMS, [2, 3])
    assert result.reading.used == {"format": "html", "charset": "utf-8", "table": 1, "header_row": 1}


def test_the_declared_character_set_is_used():
    content = HTML.replace("utf-8", "windows-1250").replace("Öl", "Śruba").encode("windows-1250")
    assert read(content).items[1]["name"] == "Śruba"


def test_merged_cells_line_breaks_and_check_boxes():
    rows = (
        "<tr><td>id<td>group<td>text<td>on"
        "<tr><td>A<td rowspan=2>Tools<td>one <br>\n two<script>x()</script><td><input type=checkbox checked>"
        "<tr><td>B<td colspan=2>&lt;wide&gt;"
    )
    assert [list(item.values()) for item in read(f"<table>{rows}</table>").items] == [
        ["A", "Tools", "one\ntwo", "true"],
        ["B", "Tools", "<wide>", None],
    ]


def test_one_of_several_tables_must_be_chosen():
    with pytest.raises(
        BadInput, match=r'1 starts with "Phone, Fax"; 2 starts with "id, name, price".*option table'
    ):
        read(OTHER + TABLE)
    assert read(OTHER + TABLE, table=2).items == ITEMS
    with pytest.raises(BadInput, match="no table 3"):
        read(OTHER + TABLE, table=3)


@pytest.mark.parametrize(
    "body",
    [
        "<h1>404</h1>",
        "<form><table><tr><td>User<td>Name<input name=u><tr><td>Password<td>Yours<input type=password></table>",
        "<table><tr><td>Your session has ended.</td></tr><tr><td><a href=/>Log in</a></td></tr></table>",
        f"<p>{'The page that you asked for cannot be shown. ' * 20}</p>{OTHER}",
        "<h1>Access denied</h1><table><tr><td>Code<td>403<tr><td>Request<td>a1<tr><td>Time<td>now</table>",
        "<table><tr><td>Staff<td><button>Sign in</button><tr><td>Partners<td><button>Sign in</button></table>",
    ],
    ids=range(6),
)
@pytest.mark.parametrize("name", ["export.xls", "export.xlsx", "export.csv", "export"])
def test_a_login_or_error_page_is_refused(body, name):
    with pytest.raises(BadInput, match=r"an HTML page.*login page"):
        read(f"<!DOCTYPE html><html><body>{body}</body></html>", name)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HTML[: HTML.index(".05")], "cut off"),
        (TABLE.replace("<td>B2", "<td colspan=9999>B2"), "more than 5,000 fields"),
        ("<table><tr><td>" * 200, "nested more than 100"),
        ("<table><tr><td></table>" * 10_001, "more than 10,000 tables"),
    ],
    ids=range(4),
)
def test_a_table_that_is_cut_off_or_past_a_limit_is_refused(content, message):
    with pytest.raises(BadInput, match=message):
        read(content, "export.xls")


def test_a_label_and_its_value_below_a_table_of_two_columns_are_no_item():
    content = f"{OTHER}<table><tr><td>Page</td><td>1 of 1</td></tr></table>"
    with pytest.raises(BadInput, match='2 starts with "Page, 1 of 1"'):
        read(content)
    assert read(content, table=1).items == [{"Phone": "1", "Fax": "2"}]


def test_a_short_table_under_a_heading_is_read_if_it_names_the_key():
    assert read(f"<h1>Numbers</h1>{OTHER}", "a.xls", keys=["phone"]).items == [{"Phone": "1", "Fax": "2"}]


@pytest.mark.parametrize("columns", ["", '<col name="id"/>'])
def test_xml_whose_root_is_named_table_is_still_xml(columns):
    content = f"<table>{columns}<row><id>1</id></row><row><id>2</id></row></table>"
    assert read(content).reading.used["format"] == "xml"
