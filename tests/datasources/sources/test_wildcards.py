import pytest

from datasources.sources.wildcards import matcher


@pytest.mark.parametrize(
    ("pattern", "name", "expected"),
    [
        ("*.csv", "PRICES.CSV", True),
        ("*.csv", "prices.csv.bak", False),
        ("data?.csv", "data10.csv", False),
        ("prices [1]*", "prices [1].csv", True),
        ("prices [1]*", "prices 1.csv", False),
        ("*", "prices.csv.filepart", False),
        ("*.xlsx", "~$prices.xlsx", False),
        ("*.csv", "._prices.csv", False),
        ("*.tmp", "prices.tmp", True),
    ],
)
def test_a_wildcard_matches_finished_files(pattern, name, expected):
    assert matcher(pattern)(name) is expected
