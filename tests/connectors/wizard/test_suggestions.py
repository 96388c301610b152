import pytest

from connectors.wizard.names import suggest_fields
from connectors.wizard.profiles import profile_of
from connectors.wizard.scheduling import name_pattern
from edl.data.types import Input


@pytest.fixture
def profile(tmp_path):
    def of(text):
        (path := tmp_path / "file.csv").write_text(text)
        return profile_of(Input(path, path.name), "", {})

    return of


@pytest.mark.parametrize(
    ("name", "cells", "type"),
    [
        ("a", "1|22|333", "integer"),
        ("a", "1|22|033", "text"),
        ("a", "4006381333931|96385074", "text"),
        ("a", "10115|80331", "text"),
        ("a", "+4930123456|12", "text"),
        ("Postcode", "1010|80331", "text"),
        ("customerId", "1|22", "text"),
        ("Price", "1000|2000", "decimal"),
        ("a", "0,5|1.234,50|3|4|n/a", "decimal"),
        ("a", "12,50 €|3,00 €", "decimal"),
        ("a", "5 kg|7 kg", "text"),
        ("a", "38|40|XL", "text"),
        ("a", "0|1|1", "integer"),
        ("a", "ja|nein", "boolean"),
        ("a", "NO|NO", "text"),
        ("a", "03.04.2026|25.12.2026", "date"),
        ("a", "2026-04-03 10:15|2026-04-03", "datetime"),
    ],
)
def test_a_type_is_suggested_only_where_it_loses_nothing(profile, name, cells, type):
    rows = "".join(f"k{n};{cell}\n" for n, cell in enumerate(cells.split("|")))
    assert profile(f"sku;{name}\n{rows}").columns[1].type == type


def test_the_last_of_many_rows_counts(profile):
    found = profile("sku,a\n" + "".join(f"{n},{n % 500}\n" for n in range(60_000)) + "x,007\n")
    assert ([column.type for column in found.columns], found.key) == (["text", "text"], "sku")


def test_the_key_is_a_code_that_tells_the_rows_apart_or_else_none(profile):
    assert profile("name,ean,Art.-Nr.\na,1,7\nb,2,8\n").key == "Art.-Nr."
    assert profile("group id,code\n1,a\n1,b\n").key == "code"
    assert profile("colour,stock\nred,1\nred,2\n").key == ""


def test_columns_are_matched_by_name_and_doubtful_ones_are_not():
    columns = ["Art.-Nr.", "Preis (EUR)", "Product_Name", "colours", "price 2", "min stock", "Qty", "Bestand"]
    fields = ["sku", "price", "product name", "colour", "price 1", "max stock", "stock"]
    assert suggest_fields(columns, fields) == dict(zip(columns[:4], fields[:4], strict=True))


def test_a_file_s_date_becomes_a_wildcard():
    assert name_pattern("prices_2026-01-04.v2.mp3") == "prices_*.v*.mp3"


def test_headings_and_padding_do_not_spoil_the_suggestions(profile):
    found = profile("stock,sku\nDairy,\n1,A1\nBakery,\n22,B2\n333,B2 \n4,C\n5,D\n")
    assert [(column.type, column.misfits) for column in found.columns] == [("integer", 0), ("text", 0)]
    assert (found.key, found.columns[1].repeats) == ("sku", 1)
