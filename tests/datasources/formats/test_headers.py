import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from datasources.formats.headers import column_names, find_header
from edl.data.types import Reading
from edl.errors import BadInput


def header_of(table, header_row=None, **hints):
    return find_header([line.split(",") for line in table.split("/")], Reading(**hints), header_row)


@pytest.mark.parametrize(
    ("table", "row"),
    [
        ("a,b/1,2", 1),
        ("//a,b/1,2", 3),
        ("Title/a,b/1,2", 2),
        ("Title/Subtitle/Note/a,b/1,2", 4),
        ("Title/sku,2025,2026/A,1,2", 2),
        ("Supplier,Acme/Date,2026-03-04//a,b,c/1,2,3/4,5,6", 4),
        ("Supplier:,Acme/a,b/1,2", 2),
        ("a,b/1,2,3", 1),
        ("a,b/x,y,z/u,v", 1),
        ("name/Smith/Doe, Jane/Miller", 1),
        (",a/0,x/1,y", 1),
        (",a/u,x/v,y", 1),
        ("name/Smith/Doe, Jane", 1),
        (",a,b/x,y,z/u,v,w", 1),
        ("a,b,c/1/2/3", 1),
    ],
)
def test_the_header_is_found_by_the_table_s_shape(table, row):
    assert header_of(table).row == row


def test_expected_names_find_a_header_under_rows_as_wide_as_it():
    assert header_of("Acme,March/SKU,Price/A,1", key_fields=("sku",)).row == 2
    assert header_of("Name,Acme/name,price/A,1", known_fields=("name", "price")).row == 2


def test_a_fuller_header_further_down_does_not_hide_the_items_above_it():
    assert header_of("sku,a/1,2/sku,a,b/3,4,5", key_fields=("sku",), known_fields=("a", "b")).row == 1


def test_one_value_that_is_a_known_name_does_not_make_its_row_the_header():
    assert header_of("a,b/1,price", known_fields=("price",)).row == 1


def test_blank_columns_at_the_ends_are_dropped_unless_they_are_in_use():
    header = header_of(",a,,b,,/,1,2,3,,")
    assert (header.start, header.names) == (1, ("a", "column_2", "b"))
    assert header_of(",a,/0,1,2").names == ("column_1", "a", "column_3")


def test_cells_need_not_be_text():
    assert find_header([[None, None], ["sku", 2026], ["A", 1.5]], Reading()).names == ("sku", "2026")


def test_a_set_header_row_must_be_there():
    with pytest.raises(BadInput, match="Row 5 is set as the header"):
        header_of("a,b/1,2", 5)


def test_a_made_up_name_never_takes_a_real_one():
    assert column_names(["a", "a", "a_2", "", "column_4"]) == ("a", "a_3", "a_2", "column_4_2", "column_4")


@settings(derandomize=True)
@given(st.lists(st.sampled_from(["", "a", "a_2", "a_3", "column_1", "column_2"])))
def test_two_headers_never_collapse(cells):
    assert len(set(column_names(cells))) == len(cells)
