from decimal import Decimal

import pytest

import edl
from tests.datasources.formats.outcomes import read, refusal
from tests.loading import counts, errors, make_dataset, make_process, records, registered, run

HEADER = """<HEADER><CATALOG><LANGUAGE>eng</LANGUAGE><LANGUAGE default="true">deu</LANGUAGE>
<TERRITORY>DE</TERRITORY><CURRENCY>EUR</CURRENCY></CATALOG></HEADER>"""
PRICES = """<PRODUCT_PRICE_DETAILS>
<DATETIME type="valid_start_date">
<DATE>2026-01-01</DATE><TIME>08:00:00</TIME><TIMEZONE>Z</TIMEZONE></DATETIME>
<VALID_END_DATE>2026-12-31</VALID_END_DATE>
<PRODUCT_PRICE price_type="net_list"><PRICE_AMOUNT>10.12345</PRICE_AMOUNT><TAX>0.19</TAX></PRODUCT_PRICE>
<PRODUCT_PRICE price_type="net_list"><PRICE_CURRENCY>CHF</PRICE_CURRENCY><LOWER_BOUND>100</LOWER_BOUND>
<TERRITORY>CH</TERRITORY></PRODUCT_PRICE></PRODUCT_PRICE_DETAILS>"""
SAW = f"""<PRODUCT_DETAILS><DESCRIPTION_SHORT lang="eng">Saw</DESCRIPTION_SHORT>
<DESCRIPTION_SHORT>Säge</DESCRIPTION_SHORT><DESCRIPTION_LONG>Sehr <b>scharf</b>!</DESCRIPTION_LONG>
<EAN>04000000000006</EAN><MANUFACTURER_PID>M1</MANUFACTURER_PID><KEYWORD>Holz</KEYWORD><SEGMENT>S</SEGMENT>
</PRODUCT_DETAILS><PRODUCT_FEATURES><REFERENCE_FEATURE_SYSTEM_NAME>ETIM-9.0</REFERENCE_FEATURE_SYSTEM_NAME>
<REFERENCE_FEATURE_GROUP_ID>EC1</REFERENCE_FEATURE_GROUP_ID>
<FEATURE><FNAME>EF1</FNAME><FVALUE>1</FVALUE><FVALUE>4</FVALUE><FUNIT>MMT</FUNIT></FEATURE>
<FEATURE><FTEMPLATE><FT_NAME>EF2</FT_NAME></FTEMPLATE><FVALUE>-</FVALUE></FEATURE>
<FEATURE><FNAME>Farbe</FNAME><VARIANTS><VARIANT><FVALUE>rot</FVALUE>
<SUPPLIER_AID_SUPPLEMENT>-R</SUPPLIER_AID_SUPPLEMENT></VARIANT><VORDER>1</VORDER></VARIANTS></FEATURE>
</PRODUCT_FEATURES><PRODUCT_ORDER_DETAILS><ORDER_UNIT>C62</ORDER_UNIT></PRODUCT_ORDER_DETAILS>{PRICES}
<MIME_INFO><MIME><MIME_SOURCE>a.jpg</MIME_SOURCE></MIME></MIME_INFO>
<USER_DEFINED_EXTENSIONS><UDX.A.B>1</UDX.A.B></USER_DEFINED_EXTENSIONS>
<PRODUCT_REFERENCE type="sparepart" quantity="2"><PROD_ID_TO>B</PROD_ID_TO></PRODUCT_REFERENCE>"""
GROUPS = """<CATALOG_GROUP_SYSTEM>
<CATALOG_STRUCTURE type="root"><GROUP_ID>1</GROUP_ID><GROUP_NAME>Alle</GROUP_NAME></CATALOG_STRUCTURE>
<CATALOG_STRUCTURE><GROUP_ID>2</GROUP_ID><GROUP_NAME>Werkzeug</GROUP_NAME><PARENT_ID>1</PARENT_ID></CATALOG_STRUCTURE>
<CATALOG_STRUCTURE><GROUP_ID>3</GROUP_ID><GROUP_NAME>Sägen</GROUP_NAME><PARENT_ID>2</PARENT_ID></CATALOG_STRUCTURE>
</CATALOG_GROUP_SYSTEM>"""


def product(id, inside="", mode="new"):
    return f'<PRODUCT mode="{mode}"><SUPPLIER_PID>{id}</SUPPLIER_PID>{inside}</PRODUCT>'


def mapping(id, group, mode="new"):
    inside = f"<PROD_ID>{id}</PROD_ID><CATALOG_GROUP_ID>{group}</CATALOG_GROUP_ID>"
    return f'<PRODUCT_TO_CATALOGGROUP_MAP mode="{mode}">{inside}</PRODUCT_TO_CATALOGGROUP_MAP>'


@pytest.fixture
def catalogue(tmp_path):
    def write(body, transaction="T_NEW_CATALOG", namespace="http://www.bmecat.org/bmecat/2005"):
        path = tmp_path / "catalogue.xml"
        text = f'<BMECAT xmlns="{namespace}">{HEADER}<{transaction}>{body}</{transaction}></BMECAT>'
        path.write_text(text, encoding="utf-8")
        return path

    return write


def test_a_product_is_read_into_the_documented_shape(catalogue):
    outcome = read(catalogue(GROUPS + product("A", SAW) + mapping("A", 3)))
    period = {"type": "net_list", "factor": 1, "valid_from": "2026-01-01T08:00:00Z", "valid_to": "2026-12-31"}
    german = {"name": "Säge", "description": "Sehr <b>scharf</b>!", "keywords": ["Holz"]}
    amount = Decimal("10.12345")
    assert {name: value for name, value in outcome.items[0].items() if value is not None} == {
        **{"id": "A", **german, "gtin": "04000000000006", "manufacturer_id": "M1", "order_unit": "C62"},
        **{"price": amount, "currency": "EUR", "price_type": "net_list", "price_quantity": 1},
        "prices": [
            period
            | {
                "amount": amount,
                "currency": "EUR",
                "lower_bound": 1,
                "territories": ["DE"],
                "tax": Decimal("0.19"),
            },
            period | {"amount": None, "currency": "CHF", "lower_bound": 100, "territories": ["CH"]},
        ],
        "texts": {"deu": german, "eng": {"name": "Saw"}},
        "classifications": [{"system": "ETIM-9.0", "id": "EC1"}],
        "features": [
            {"system": "ETIM-9.0", "name": "EF1", "values": ["1", "4"], "unit": "MMT"},
            {"system": "ETIM-9.0", "name": "EF2", "values": []},
            {"system": "ETIM-9.0", "name": "Farbe", "values": []},
        ],
        "variants": [{"feature": "Farbe", "order": 1, "options": [{"value": "rot", "id_suffix": "-R"}]}],
        "media": [{"source": "a.jpg"}],
        "references": [{"type": "sparepart", "id": "B", "quantity": 2}],
        "groups": [{"id": "3", "name": "Sägen", "path": ["Werkzeug", "Sägen"]}],
        "extensions": {"UDX.A.B": "1"},
        "other": {"SEGMENT": ["S"]},
    }
    assert (outcome.reading.used["format"], outcome.reading.whole, outcome.problems) == ("bmecat", True, {})


def test_version_1_2_gives_the_same_item(catalogue):
    body = GROUPS + product("A", SAW) + mapping("A", 3)
    expected = read(catalogue(body)).items
    old = body.replace("PRODUCT", "ARTICLE").replace("_PID", "_AID").replace("PROD_ID", "ART_ID")
    assert read(catalogue(old, namespace="")).items == expected


def test_a_full_product_has_every_field_so_that_withdrawn_data_goes(catalogue):
    full = read(catalogue(product("A", SAW))).items[0]
    bare = read(catalogue(product("A"))).items[0]
    assert bare == dict.fromkeys(full) | {"id": "A", "price_quantity": 1}


def test_groups_reach_their_products_in_every_batch(catalogue):
    body = "".join(product(number) for number in range(2000))
    body += "".join(mapping(number, number % 7) for number in range(1999, 0, -1))
    items = read(catalogue(body), size=300).items
    assert [item["groups"] for item in items] == [None] + [[{"id": str(n % 7)}] for n in range(1, 2000)]
    assert [item.position for item in items] == list(range(1, 2001))


def test_groups_are_found_in_a_catalogue_in_utf_16(catalogue):
    path = catalogue(product("A") + mapping("A", 3))
    path.write_bytes(path.read_text().encode("utf-16"))
    assert read(path).items[0]["groups"] == [{"id": "3"}]


def test_a_price_update_holds_only_the_id_and_prices(catalogue):
    outcome = read(catalogue(product("A", SAW, "update") + product("B", "", "update"), "T_UPDATE_PRICES"))
    assert set(outcome.items[0]) == {
        *("id", "price", "currency", "price_type", "price_unit", "price_unit_factor", "prices")
    }
    assert outcome.items[0]["prices"][0]["amount"] == Decimal("10.12345")
    assert outcome.problems == {2: "This price update holds no price."}
    assert not outcome.reading.whole


def test_etim_product_data_leaves_prices_and_order_details(catalogue):
    details = SAW[: SAW.index("<PRODUCT_ORDER_DETAILS>")]
    outcome = read(catalogue(product("A", details), "T_NEW_PRODUCTDATA"))
    assert (outcome.items[0]["name"], outcome.items[0]["media"], outcome.reading.whole) == (
        "Säge",
        None,
        False,
    )
    assert not {"prices", "price", "price_quantity", "order_unit", "groups"} & set(outcome.items[0])


def test_a_product_update_deletes_creates_and_leaves_stored_groups(catalogue):
    body = product("A", SAW, "update") + product("B", SAW, "delete") + product("C", SAW)
    outcome = read(catalogue(body + mapping("C", 3) + mapping("B", 3, "delete"), "T_UPDATE_PRODUCTS"))
    updated, deleted, created = outcome.items
    assert [item.delete for item in outcome.items] == [False, True, False]
    assert deleted == {"id": "B"}
    assert set(created) - set(updated) == {"groups"}
    assert (created["groups"], outcome.problems, outcome.reading.whole) == ([{"id": "3"}], {}, False)


def test_an_update_adds_to_and_takes_from_the_stored_groups(database, catalogue):
    dataset = make_dataset(key_fields=["id"])
    first = GROUPS + "".join(product(id, SAW) + mapping(id, 2) + mapping(id, 3) for id in "ABCD")
    run(dataset, catalogue(first))
    saws = records(dataset)[0]["groups"][1]
    body = product("A", SAW.replace("Säge", "Axt"), "update") + product("D", SAW, "update")
    body += mapping("A", 2, "delete") + mapping("A", 9) + mapping("A", 3) + mapping("B", 2, "delete")
    body += mapping("C", 2, "delete") + mapping("C", 3, "delete") + mapping("Z", 2)
    request = run(dataset, catalogue(body, "T_UPDATE_PRODUCTS"))
    assert counts(request) == {"read": 5, "updated": 3, "unchanged": 1, "rejected": 1}
    assert "no such record" in errors(request)[0]
    a, b, c, d = records(dataset)
    assert (a["name"], a["groups"], saws["name"]) == ("Axt", [saws, {"id": "9"}], "Sägen")
    assert (b["name"], b["groups"], c["groups"], len(d["groups"])) == ("Säge", [saws], None, 2)


def test_a_processor_that_cannot_merge_groups_rejects_their_changes_alone(sqlite, catalogue):
    seen = []

    class Noting(edl.Processor):
        def process_item(self, item):
            seen.append(item.get("groups"))

    path = catalogue(
        product("A", SAW, "update") + mapping("A", 3) + mapping("A", 2, "delete"), "T_UPDATE_PRODUCTS"
    )
    with registered("noting", Noting):
        request = run(make_process("noting"), path)
        assert counts(request) == {"read": 2, "processed": 1, "rejected": 1}
        assert "keep_group_changes" in errors(request)[0]
        run(make_process("noting", "keeping", format_options={"keep_group_changes": True}), path)
    assert seen == [None, {"$edit": [{"put": {"id": "3"}}, {"remove": "2"}]}]


def priced(amount, more=""):
    price = f"<PRODUCT_PRICE><PRICE_AMOUNT>{amount}</PRICE_AMOUNT>{more}</PRODUCT_PRICE>"
    return product("A", f"<PRODUCT_PRICE_DETAILS>{price}</PRODUCT_PRICE_DETAILS>")


def test_a_number_is_exact_or_rejects_its_product_alone(catalogue):
    body = "".join(map(priced, ["12,50", "1,234", "NaN", "1.234"]))
    outcome = read(catalogue(body + priced("10.10", "<PRICE_FACTOR>0.5</PRICE_FACTOR>")))
    prices = [Decimal("12.50"), None, None, Decimal("1.234"), Decimal("5.05")]
    assert [item["price"] for item in outcome.items] == prices
    assert list(outcome.problems) == [2, 3]
    assert outcome.problems[3] == 'PRICE_AMOUNT: "NaN" is not a number.'


def base(unit, factor=""):
    factor = factor and f"<PRICE_UNIT_FACTOR>{factor}</PRICE_UNIT_FACTOR>"
    return f"<PRICE_BASE><PRICE_UNIT>{unit}</PRICE_UNIT>{factor}</PRICE_BASE>"


@pytest.mark.parametrize("transaction", ["T_NEW_CATALOG", "T_UPDATE_PRICES"])
def test_a_price_has_the_unit_that_it_is_for(catalogue, transaction):
    def beside(text):
        return text.replace("</PRODUCT_PRICE_DETAILS>", base("KGM", "2.5") + "</PRODUCT_PRICE_DETAILS>")

    body = [priced("4.20", base("MTR", "0.01")), beside(priced("4.20")), beside(priced("4.20", base("LTR")))]
    outcome = read(catalogue("".join([*body, priced("4.20"), priced("4.20", base("MTR", "x"))]), transaction))
    expected = [("MTR", Decimal("0.01")), ("KGM", Decimal("2.5")), ("LTR", 1), (None, None)]
    for item, unit in zip(outcome.items[:4], expected, strict=True):
        (price,) = item["prices"]
        assert (item["price_unit"], item["price_unit_factor"]) == unit
        assert (price.get("unit"), price.get("unit_factor")) == unit
        assert (item["price"], price.get("other")) == (Decimal("4.20"), None)
    assert outcome.problems == {5: 'PRICE_UNIT_FACTOR: "x" is not a number.'}


def test_a_product_without_an_id_has_a_null_one_and_an_unknown_mode_is_rejected(catalogue):
    outcome = read(catalogue("<PRODUCT/>" + product("A", mode="remove")))
    assert outcome.items[0]["id"] is None
    assert outcome.problems == {2: 'mode: "remove" is none of new, update and delete.'}


def test_what_is_no_whole_catalogue_is_refused(catalogue):
    assert "outside T_NEW_CATALOG" in refusal(catalogue(product("A"), "T_OTHER"))
    assert 'mapping has the mode "remove"' in refusal(
        catalogue(mapping("A", 1, "remove"), "T_UPDATE_PRODUCTS")
    )
    assert "none of the transactions" in refusal(catalogue("", "T_OTHER"))
    path = catalogue(product("A") * 3)
    path.write_bytes(path.read_bytes()[:-30])
    assert "cut off" in refusal(path)
    path.write_text("<shop><p/></shop>")
    assert "not BMEcat" in refusal(path, "bmecat")
