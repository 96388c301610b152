from tests.api import Api
from tests.loading import make_dataset, run


def test_records_come_by_cursor_in_key_order_with_decimals_as_strings(database):
    dataset = make_dataset(
        key_fields=["sku", "size"], size="integer", price="decimal", at="datetime", more="json"
    )
    rows = "".join(f'Ä/{n // 2},{n},0.00000001,2026-01-02T03:04:05Z,"[1.5]"\n' for n in reversed(range(5)))
    run(dataset, "sku,size,price,at,more\n" + rows)
    api, address, found = Api(), "datasets/products/records?limit=2", []
    while address:
        page = api.get(address).json()
        found, address = found + page["results"], page["next"]
    assert [record["size"] for record in found] == [0, 1, 2, 3, 4]
    assert found[0] == {
        "sku": "Ä/0",
        "size": 0,
        "price": "0.00000001",
        "at": "2026-01-02T03:04:05+00:00",
        "more": [1.5],
    }
    assert api.get("datasets/products/records", {"key": '["Ä/1","3"]'}).json()["results"] == [found[3]]
    assert api.get("datasets/products/records", {"search": "ä/2"}).json()["results"] == [found[4]]
    assert api.get("datasets/products/records?cursor=YWJj").status_code == 400


def test_a_dataset_that_was_never_loaded_has_no_records(sqlite):
    make_dataset()
    assert Api().get("datasets/products/records").json() == {"next": None, "results": []}


def test_an_edit_with_very_many_or_very_long_faults_gets_a_short_refusal(db):
    make_dataset()

    def refusal(edit):
        return Api().patch("datasets/products/records?key=a", edit, "application/json").json()["detail"]

    assert refusal({"lock": [[]] * 10_001}).startswith("lock: It has more than 10,000 entries")
    long = refusal({"x" * 100_000: 1})
    assert (len(long), long.endswith("This call has: values, lock, unlock.")) == (4_001, True)
