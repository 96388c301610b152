"""Pushes items over HTTP to `loadbay serve`, in calls of 1,000, and waits until they are in a dataset.

Run it as `python -m benchmarks.push [--items N] [--postgresql]`.
"""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import httpx

from tests.installation import Installation
from tests.servers.postgres import Postgres

CALL = 1000
SET_UP = """
datasets: [{key: products, key_fields: [sku], fields: {sku: text, price: decimal, updated_at: datetime}}]
processes: [{key: load-products, processor: load-dataset, options: {dataset: products}}]
sources: [{key: shop, type: push, process: load-products}]
"""


def item(number: int) -> dict[str, object]:
    return {
        "sku": f"SKU-{number * 7919 % 100_000_007:09}",
        "name": f"Watering can, enamel, model {number}",
        "description": f"Holds {number % 12 + 1} litres. " + "Has a long spout and a brass rose. " * 3,
        "brand": f"Brand {number % 300}",
        "category": f"Category {number % 40}",
        "ean": str(4 * 10**12 + number),
        "price": number % 99_999 / 100,
        "currency": "EUR",
        "weight": number % 5000 / 1000,
        "stock": number % 5000,
        "active": number % 10 > 0,
        "updated_at": f"2026-03-{number % 28 + 1:02}T12:00:00Z",
    }


def bodies(items: int) -> Iterator[bytes]:
    for start in range(0, items, CALL):
        data = [item(number) for number in range(start, min(start + CALL, items))]
        yield json.dumps({"operation": "APPEND" if start else "CLEAR", "data": data}).encode()
    yield b'{"operation": "READY_TO_PROCESS"}'


def measure(api: httpx.Client, items: int) -> None:
    calls = list(bodies(items))
    api.get("requests").raise_for_status()
    start = time.perf_counter()
    for number, body in enumerate(calls):
        reply = api.post("sources/shop/push", content=body, headers={"Idempotency-Key": str(number)})
        if reply.raise_for_status().json():
            raise SystemExit(f"Items were refused: {reply.text[:200]}")
    pushed = time.perf_counter() - start
    while not (request := api.get("requests").json()["results"][0])["executed_at"]:
        time.sleep(0.1)
    loaded = time.perf_counter() - start
    if request["counts"]["created"] != items:
        raise SystemExit(f"Not every item was loaded: {request['response']}")
    print(f"Acknowledged: {items / pushed:,.0f} items a second. In the dataset: {items / loaded:,.0f}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=200_000)
    parser.add_argument("--postgresql", action="store_true", help="in place of SQLite")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        env = {"LOADBAY_HOME": os.fspath(folder / "home")}
        if arguments.postgresql:
            env["DATABASE_URL"] = stack.enter_context(Postgres(durable=True)).new_database()
        loadbay = stack.enter_context(closing(Installation(env, folder)))
        (folder / "set-up.yaml").write_text(SET_UP)
        loadbay.run("apply", "set-up.yaml", check=True)
        headers = {"Authorization": f"Token {loadbay.run('api-key', 'benchmark', check=True).stdout.strip()}"}
        base_url = f"{loadbay.serve()}/api/v1/"
        with httpx.Client(base_url=base_url, headers=headers, timeout=60, trust_env=False) as api:
            measure(api, arguments.items)


if __name__ == "__main__":
    main()
