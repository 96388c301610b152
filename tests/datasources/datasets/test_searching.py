from datasources.datasets.records import page_of
from datasources.datasets.searching import containing
from datasources.datasets.table import DatasetTable
from tests.loading import make_dataset, run


def finder(dataset):
    dataset.refresh_from_db()
    table = DatasetTable(dataset)
    return lambda text: "".join(page_of(table, 10, where=containing(table, text)).keys)


def test_a_text_is_found_in_a_field_of_any_type_and_in_any_case(database):
    dataset = make_dataset(sku="integer", name="text", price="decimal", day="date", data="json")
    items = [
        {"sku": 1, "name": "Größe XL 50%", "price": "-12.5"},
        {"sku": 2, "name": "ÄRMEL", "day": "2026-03-04", "data": {"colour": "Red"}},
    ]
    run(dataset, items)
    wanted = {"xl": "1", "GRÖ": "1", "ärmel": "2", "-12.5": "1", "03-04": "2", "red": "2", "%": "1", "_": ""}
    assert {text: finder(dataset)(text) for text in wanted} == wanted


def test_a_word_is_not_found_in_a_dataset_of_numbers(database):
    run(dataset := make_dataset(sku="integer"), [{"sku": 7}])
    assert [finder(dataset)(text) for text in ("word", "7", "")] == ["", "7", "7"]
