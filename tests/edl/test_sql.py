import random

import polars as pl
import pytest
from django.db import connection

from edl import sql

PIECES = ["\\", "\\N", "\\.", "\t", "\n", "\r", "\r\n", '"', ",", "", " ", "é", "N", "%s", "\\t"]


@pytest.mark.parametrize("names", [["a"], ["a", "^b.*$", "*"]])
def test_any_text_comes_back_from_a_table_as_it_went_in(database, names):
    rng = random.Random(4)
    cells = {
        name: [None, *PIECES, *("".join(rng.choices(PIECES, k=3)) for _ in range(200))] for name in names
    }
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE TABLE texts ({', '.join(f'{sql.quote(name)} text' for name in names)})")
        sql.insert(connection, "texts", pl.DataFrame(cells))
        cursor.execute("SELECT * FROM texts")
        assert cursor.fetchall() == list(zip(*cells.values(), strict=True))
