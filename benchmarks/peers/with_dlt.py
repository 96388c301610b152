"""Load a file with dlt: with_dlt.py fastest|default FILE DATABASE_URL STATE_FOLDER"""

import csv
import json
import sys
from collections.abc import Iterator
from typing import Any

import dlt

COLUMNS: dict[str, Any] = {
    "price": {"data_type": "decimal", "precision": 18, "scale": 2},
    "weight": {"data_type": "decimal", "precision": 18, "scale": 3},
    "stock": {"data_type": "bigint"},
    "active": {"data_type": "bool"},
    "updated_at": {"data_type": "timestamp"},
}


def arrow_table(path: str) -> Any:
    import pyarrow as pa

    types = {
        "ean": pa.string(),
        "price": pa.decimal128(18, 2),
        "weight": pa.decimal128(18, 3),
        "stock": pa.int64(),
        "active": pa.bool_(),
        "updated_at": pa.timestamp("us", "UTC"),
    }
    if path.endswith(".csv"):
        import pyarrow.csv

        return pyarrow.csv.read_csv(path, convert_options=pyarrow.csv.ConvertOptions(column_types=types))
    if path.endswith(".jsonl"):
        import pyarrow.json

        options = pyarrow.json.ParseOptions(explicit_schema=pa.schema(types))
        return pyarrow.json.read_json(path, parse_options=options)
    # Arrow reads no JSON array. dlt brings orjson.
    import orjson

    with open(path, "rb") as file:  # noqa: PTH123
        table = pa.Table.from_pylist(orjson.loads(file.read()))
    return table.cast(pa.schema([(field.name, types.get(field.name, field.type)) for field in table.schema]))


def rows(path: str) -> Iterator[dict]:
    with open(path, newline="") as file:  # noqa: PTH123
        yield from csv.DictReader(file) if path.endswith(".csv") else map(json.loads, file)


def main(set_up: str, path: str, url: str, state: str) -> None:
    pipeline = dlt.pipeline("peer", state, destination=dlt.destinations.postgres(url), dataset_name="shop")
    merge: Any = {"disposition": "merge", "strategy": "delete-insert"}
    common = {"table_name": "products", "primary_key": "sku", "write_disposition": merge}
    if set_up == "fastest":
        pipeline.run(arrow_table(path), loader_file_format="parquet", **common)
    else:
        pipeline.run(rows(path), columns=COLUMNS, **common)


if __name__ == "__main__":
    main(*sys.argv[1:])
