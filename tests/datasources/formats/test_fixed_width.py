import pytest

from edl.errors import BadInput, Refused
from tests.datasources.formats.samples import FIXED
from tests.inputs import read

ITEMS = [
    {"id": "00123", "name": "Säge, fein", "price": "1249.90"},
    {"id": "B2", "name": "Öl", "price": "7.05"},
]
HEADER, _, BODY = FIXED.partition("\n")


@pytest.mark.parametrize(
    "content",
    [
        FIXED,
        FIXED.rstrip(),
        FIXED.replace("\n", "\r\n").encode("utf-16"),
        FIXED.replace("\n", "\r") + "\x1a",
        FIXED.replace("\n", "   \n\n"),
        f"Price list of January\n\n{FIXED}",
        f"{HEADER}\n------ ----------- -------\n{BODY}",
        f"{HEADER}\n{'=' * 26}\n{BODY}\f{HEADER}\n",
    ],
    ids=range(8),
)
@pytest.mark.parametrize("name", ["a.prn", "a.txt"])
def test_the_columns_are_found_from_the_gaps(content, name):
    result = read(content, name)
    assert (result.items, result.problems, result.reading.used["format"]) == (ITEMS, {}, "fixed-columns")


def test_a_space_inside_a_name_or_a_value_starts_no_column():
    text = "id   Product name     In stock\nA1   Saw              5\nB2   Oil              7\n"
    assert read(text).items[0] == {"id": "A1", "Product name": "Saw", "In stock": "5"}
    assert read("id   name      n\nA1   Wood saw  5\nB2   Lamp oil  7\n").items[1]["name"] == "Lamp oil"


@pytest.mark.parametrize(
    ("text", "name", "first"),
    [
        ("sku amount\nA1  1.50\nB2  12.00\n", "a.prn", {"sku": "A1", "amount": "1.50"}),
        ("id  unit price\nA1        1.50\nB2       12.00\n", "a.txt", {"id": "A1", "unit price": "1.50"}),
        ("id  name\nA1  Säge, fein\nB2  Öl, kalt\n", "a.txt", {"id": "A1", "name": "Säge, fein"}),
        (FIXED.replace(" ", "\xa0", 15), "a.prn", ITEMS[0]),
    ],
    ids=range(4),
)
def test_the_header_is_found_however_it_is_spaced(text, name, first):
    assert read(text, name).items[0] == first


@pytest.mark.parametrize("options", [{}, {"positions": "id:1-7, name:8-19, price:20-"}])
def test_a_closing_remark_is_one_cell(options):
    items = read(FIXED + "*** End of report ***\n", "a.prn", **options).items
    assert items == [*ITEMS, {"id": "*** End of report ***", "name": None, "price": None}]


def test_a_gap_of_one_space_that_may_be_no_gap_is_asked_about():
    with pytest.raises(BadInput, match='positions to "1-5, 6-10, 11-"'):
        read("id   Item name\nA1   Wood saw\nB2   Lamp oil\n", "a.prn")


def test_values_may_grow_into_a_gap_far_down_the_file():
    text = "id  name           n\n" + "A1  Saw            5\n" * 1100 + "B2  Lamp oil   1 200\n"
    assert read(text).items[-1] == {"id": "B2", "name": "Lamp oil", "n": "1 200"}


def test_a_header_need_not_stand_right_above_its_values():
    text = "Price list     Page 1\n\nid       name   n\nA1   Saw           5\nB2   Oil           7\n"
    assert read(text, "a.prn").items[0] == {"id": "A1", "name": "Saw", "n": "5"}


def test_a_later_line_that_does_not_keep_to_the_columns_is_rejected():
    result = read(FIXED + BODY * 600 + "C3     A name that is too long  1.00\n" + BODY)
    assert list(result.problems) == [1204] and "does not keep to the columns" in result.problems[1204]
    assert result.items[-1] == ITEMS[1]


@pytest.mark.parametrize(
    "content",
    [
        "sku  ,name\nA    ,Tea  pot\nB    ,Tea  cup\n",
        "Prices  2026\nsku,name\nA,Tea  pot\nB,Tea  cup\n",
        "Price list  2026\nsku;name\nA;Tea  pot\nB;Tea  cup\n",
    ],
)
def test_csv_with_spaces_in_it_is_still_csv(content):
    assert read(content.replace(" ", ""), "a.prn").reading.used["format"] == "csv"
    assert read(content, "a.txt").reading.used["format"] == "csv"


@pytest.mark.parametrize(
    ("content", "options", "first_row"),
    [
        (BODY, {"positions": "id:1-7, name:8-19, price:20-"}, 1),
        (FIXED, {"positions": "id:1-7, name:8-19, price:20-26"}, 2),
        (f"Title\nNr.    Text\n{BODY}", {"positions": "id:1-7, name:8-19, price:20-", "header_row": 2}, 3),
        (FIXED, {"positions": "1-7,8-19,20-26"}, 2),
    ],
)
def test_positions_choose_the_format_and_give_the_columns(content, options, first_row):
    result = read(content, "a.csv", **options)
    assert (result.items, result.positions) == (ITEMS, [first_row, first_row + 1])
    assert result.reading.header == ("id", "name", "price")


@pytest.mark.parametrize(
    "lines",
    [
        ["name", "Tea  pot", "Tea  cup"],
        ["Product name", "Hand saw  large", "Lamp oil  small", "Nail gun"],
        ["name", "Hand saw  300 mm", "Hand saw  400 mm", "Hand saw  500 mm"],
        ["sku", "AB  100  X", "AB  200  Y", "AC  300  Z"],
        ["Part  number", "AB  100", "AB  200"],
    ],
)
def test_a_single_column_with_spaces_in_it_is_not_cut(lines):
    assert read("\n".join(lines), "a.csv").items == [{lines[0]: line} for line in lines[1:]]


def test_characters_outside_the_positions_are_left_out_and_a_short_line_has_nulls():
    items = read('A1x"5"\nB2x7\t8D\nC3x9\n', positions="id:1-2, size:4-6, flag:7").items
    assert [list(item.values()) for item in items] == [
        ["A1", '"5"', None],
        ["B2", "7\t8", "D"],
        ["C3", "9", None],
    ]


@pytest.mark.parametrize(
    "positions", ["a", "0-3", "5-2", "a:1-4, b:4-8", "1-, 5-9", "a:1-2, 3-4", "a:1-2, a:3-4"]
)
def test_wrong_positions_are_refused(positions):
    with pytest.raises(Refused, match="positions: "):
        read(FIXED, positions=positions)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (FIXED[:-12], "Row 3: the file ends after 15 characters"),
        (FIXED + BODY[:-3], "Row 5: the file ends after 24 characters"),
        (FIXED + "x" * 3_000_000, "Row 4 is longer than 1 MB"),
        (FIXED.encode() + b"C3     \xff", "Row 4: the bytes FF are not utf-8"),
        ("abc\ndef\n", "No gap between columns"),
        ("", "empty"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_read_is_refused(content, message):
    with pytest.raises(BadInput, match=message):
        read(content, "a.prn")
