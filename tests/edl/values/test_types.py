import pytest

from edl.data.cells import Kind
from edl.values import type_of


@pytest.mark.parametrize(
    ("kinds", "type"),
    [
        (set(), "text"),
        ({Kind.INTEGER, Kind.ABSENT}, "integer"),
        ({Kind.INTEGER, Kind.DECIMAL}, "decimal"),
        ({Kind.DATE}, "date"),
        ({Kind.DATE, Kind.DATETIME}, "datetime"),
        ({Kind.TEXT, Kind.JSON}, "json"),
        ({Kind.BOOLEAN, Kind.INTEGER}, "text"),
    ],
)
def test_an_undeclared_field_gets_the_narrowest_type_that_holds_its_cells(kinds, type):
    assert type_of(kinds) == type
