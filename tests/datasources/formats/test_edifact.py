import datetime as dt
import textwrap
from decimal import Decimal

import pytest

from edl.errors import BadInput
from tests.datasources.formats.samples import PRICAT_LINES, PRODUCTS, interchange, message
from tests.inputs import read
from tests.loading import counts, make_dataset, records, run

GTIN = "4006381333931"
PRICAT = interchange(message(*PRICAT_LINES))


def read_message(*segments, options=None, **heading):
    return read(interchange(message(*segments, **heading)).encode("latin-1"), **options or {})


def products(content, **options):
    return [{name: item[name] for name in PRODUCTS[0]} for item in read(content, **options).items]


def test_a_catalogue_line_becomes_an_item():
    result = read_message(
        *("DTM+137:20260131:102", "NAD+SU+4012345500004::9", "CUX+2:EUR:8", "PGI+3+SAWS"),
        *(f"LIN+1+1+{GTIN}:EN", "PIA+1+A1:SA+M7:MF", "PIA+3+A2:SA", "IMD+F++:::Bob?'s saw 1?+1?: ??"),
        *("IMD+F++:::Sharp and :light", "IMD+F+35+:::Red", "QTY+53:6", "TAX+7+VAT+++:::19"),
        *("PRI+AAE:19.99::SRP", "CUX+2:CHF:8", "PRI+AAA:9:AE", "RNG+4+PCE:10:99"),
        *("PRI+AAA:10.50:CA::100:KGM", "DTM+194:20260201:102", "PAC+1", "QTY+54:3"),
    )
    assert result.items == [
        {
            **{"id": GTIN, "gtin": GTIN, "supplier_id": "A1", "manufacturer_id": "M7", "group": "SAWS"},
            **{
                "name": "Bob's saw 1+1: ?",
                "description": "Sharp and light",
                "quantity_min": 6,
                "tax_rate": 19,
            },
            **{"document_date": dt.date(2026, 1, 31), "supplier": "4012345500004"},
            **{"price": Decimal("10.50"), "currency": "EUR", "price_type": "AAA"},
            **{"price_quantity": 100, "price_unit": "KGM"},
            "prices": [
                {"currency": "CHF", "type": "AAE", "amount": Decimal("19.99"), "specification": "SRP"},
                {
                    "currency": "EUR",
                    "type": "AAA",
                    "amount": 9,
                    "basis": "AE",
                    "lower_bound": 10,
                    "upper_bound": 99,
                },
                {"currency": "EUR", "type": "AAA", "amount": Decimal("10.50"), "basis": "CA"}
                | {"quantity": 100, "unit": "KGM", "valid_from": "2026-02-01"},
            ],
            "other": [
                ["PIA", "3", ["A2", "SA"]],
                ["IMD", "F", "35", ["", "", "", "Red"]],
                ["TAX", "7", "VAT", "", "", ["", "", "", "19"]],
                ["PAC", "1"],
                ["QTY", ["54", "3"]],
            ],
        }
    ]
    assert result.reading.whole


def test_an_order_line_has_its_orders_heading_unless_it_says_otherwise():
    heading = ("DTM+2:20260205:102", "NAD+BY+B1::9", "NAD+DP+D1::9++Shop+Main Street 1", "CUX+2:EUR:9")
    first = (f"LIN+1++{GTIN}:EN", "QTY+21:2.5:KGM", "PRI+AAA:4", "LOC+7+D2", "QTY+21:1")
    second = ("LIN+2", "PIA+5+B2:SA", "QTY+21:48", "DTM+2:202602070930:203", "UNS+S", "CNT+2:2")
    orders = [message(*heading, *first, *second, type="ORDERS", reference=number) for number in "12"]
    items = read(interchange(*orders)).items
    shown = ("order_number", "line", "id", "quantity", "delivery_date", "buyer", "delivery_party", "price")
    assert [tuple(map(item.get, shown)) for item in items[1:3]] == [
        ("N1", "2", "B2", 48, dt.datetime(2026, 2, 7, 9, 30), "B1", "D1", None),
        ("N2", "1", GTIN, Decimal("2.5"), dt.date(2026, 2, 5), "B1", "D1", 4),
    ]
    assert (len(items), items[0]["quantity_unit"]) == (4, "KGM")
    assert items[0]["heading_other"] == [["NAD", "DP", ["D1", "", "9"], "", "Shop", "Main Street 1"]]


def test_a_product_groups_price_is_that_of_its_lines_that_have_none():
    lines = ("PGI+3", "PRI+AAA:5", "LIN+1+1+1:EN", "LIN+2+1+2:EN", "PRI+AAA:6", "PGI+3", "LIN+3+1+3:EN")
    assert [item.get("price") for item in read_message(*lines).items] == [5, 6, None]


def test_price_types_choose_the_price():
    lines = ("LIN+1+1+1:EN", "PRI+AAA:5", "PRI+AAB:6", "LIN+2+1+2:EN", "PRI+AAA:7")
    assert [item["price"] for item in read_message(*lines, options={"price_types": "AAB"}).items] == [6, None]


def test_an_update_changes_only_what_it_sends_and_deletes_by_the_action_code(db):
    dataset = make_dataset("products", ["id"], id="text", price="decimal")
    run(dataset, PRICAT.encode("latin-1"))
    update = message("LIN+1+3", "PIA+5+00123:SA", "PRI+AAA:1.5", "LIN+2+2", "PIA+5+B2:SA")
    request = run(dataset, interchange(update).encode())
    assert (counts(request), request.reading["whole"]) == ({"read": 2, "updated": 1, "deleted": 1}, False)
    assert [(record["name"], record["price"]) for record in records(dataset)] == [
        ("Säge, fein", Decimal("1.5"))
    ]


def test_a_price_without_a_currency_does_not_clear_the_stored_one():
    assert "currency" not in read_message("LIN+1+3+1:EN", "PRI+AAA:5").items[0]


def test_a_message_of_deletions_needs_no_action_codes():
    result = read_message("LIN+1++1:EN", function="3")
    assert (result.items[0].delete, result.reading.whole) == (True, False)


def test_a_sub_line_belongs_to_its_line_and_deletes_nothing():
    (item,) = read_message("LIN+1+1+1:EN", "LIN+2+2+2:EN+1:1", "PRI+AAA:5").items
    assert (item.delete, "price" in item, [segment[0] for segment in item["other"]]) == (
        False,
        False,
        ["LIN", "PRI"],
    )


@pytest.mark.parametrize(
    ("segments", "function", "problem"),
    [
        (["LIN+1+1+1:EN", "PRI+AAA:1.234,5"], "9", 'Segment 5 (PRI): "1.234,5" is not a number.'),
        (["LIN+1+1+1:EN", "DTM+157:2026131:102"], "9", '"2026131" is not a date in the format 102'),
        (["LIN+1+23+1:EN"], "9", "The action 23 neither adds"),
        (["LIN+2+1+1:EN+1:7"], "9", "sub-line of line 7"),
        (["LIN+1+1+1:EN"], "1", "has the function 1"),
        ([], "1", "has the function 1"),
    ],
)
def test_a_line_that_cannot_be_applied_is_rejected_alone(segments, function, problem):
    result = read(interchange(message(*segments, function=function), message("LIN+1+1+2:EN", reference="2")))
    assert (result.positions, list(result.problems)) == ([1, 2], [1])
    assert problem in result.problems[1]


@pytest.mark.parametrize(
    "text",
    [
        PRICAT.removeprefix("UNA:+.? '"),
        PRICAT.translate(str.maketrans(":+?'", "|*\\~")),
        PRICAT.replace("'", "\n"),
        PRICAT.replace("UNA:+.?", "UNA:+, "),
        "\r\n" + PRICAT.replace("'", "'\r\n") + "\x1a",
        "\n".join(textwrap.wrap(PRICAT, 80, drop_whitespace=False, break_on_hyphens=False)),
        interchange(message(*PRICAT_LINES[:4])) + interchange(message(*PRICAT_LINES[4:])),
        interchange(f"UNG+PRICAT+A+B+260131:0800+G1+UN+D:96A'{message(*PRICAT_LINES)}UNE+1+G1'"),
        message(*PRICAT_LINES),
    ],
    ids=range(9),
)
def test_separators_line_breaks_and_envelopes_do_not_change_the_items(text):
    assert products(text.encode("latin-1"), name="renamed.csv") == PRODUCTS


@pytest.mark.parametrize(
    ("syntax", "charset", "name"),
    [
        ("UNOD", "iso8859-2", "Śruba"),
        ("UNOE", "iso8859-5", "Шайба"),
        ("UNOK", "iso8859-9", "ş"),
        ("UNOW", "utf-8", "六"),
    ],
)
def test_the_syntax_identifier_gives_the_character_set(syntax, charset, name):
    content = interchange(message("LIN+1+1+1:EN", f"IMD+F++:::{name}"), syntax=syntax).encode(charset)
    assert read(content).items[0]["name"] == name


def test_utf8_under_another_syntax_identifier_needs_the_character_set():
    with pytest.raises(BadInput, match=r"states UNOC.*Set charset to utf-8"):
        read(PRICAT)
    assert products(PRICAT, charset="utf-8") == PRODUCTS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PRICAT.replace("PRI+AAA:7,05'", ""), 'counts "11" segments, but the message has 10'),
        (PRICAT.replace("UNZ+1", "UNZ+2"), 'counts "2" messages or groups, but the interchange has 1'),
        (PRICAT.replace("UNZ+1+77", "UNZ+1+78"), 'ends the interchange "78"'),
        (PRICAT.replace("UNT+11+1'", ""), "has no UNT"),
        (PRICAT.partition("UNZ")[0], "ends before its interchange's UNZ"),
        (PRICAT[:-20], "cut off"),
        (PRICAT + "LIN+3'", "outside a message"),
        (PRICAT.replace("Öl", "Bob's oil"), 'starts with "s oil".*release character'),
        (PRICAT.replace("PRICAT", "INVOIC"), "Only PRICAT and ORDERS"),
        (PRICAT + interchange(syntax="UNOD"), "different character sets"),
        (PRICAT.replace("Öl", "x" * 80_000), "longer than 64 KB"),
        (interchange(message("LIN+1", *["MEA"] * 10_001)), "at most 10,000 segments"),
    ],
    ids=range(12),
)
def test_a_damaged_interchange_is_refused(text, cause):
    with pytest.raises(BadInput, match=cause):
        read(text.encode("latin-1"))
