"""What became of it all, read from outside: by the API, SQL, Redis and the folder."""

import json
from collections import defaultdict

import psycopg
import redis
from psycopg.rows import dict_row

from tests.campaign.model import GONE
from tests.campaign.premises import QUEUE

DATASETS = ("pushed", "filed", "queued")
_HISTORY = """
    SELECT d.key AS dataset, c.key AS sku, c.deleted, c.before::json ->> f.id::text AS version
    FROM datasources_change c JOIN datasources_dataset d ON d.id = c.dataset_id
    JOIN datasources_field f ON f.dataset_id = d.id AND f.name = 'version' ORDER BY c.id"""
_RUNS = """
    SELECT extract(epoch FROM start)::float AS start, extract(epoch FROM "end")::float AS "end", successful,
        extract(epoch FROM started_at)::float AS started_at, extract(epoch FROM ended_at)::float AS ended_at
    FROM scheduler_jobrun ORDER BY id"""
_SHOWN = ("id", "process", "status", "response", "counts", "waiting_for", "input_name", "context")


def query(site, statement, *values):
    with psycopg.connect(site.database_url, row_factory=dict_row) as connection:
        return connection.execute(statement, values or None).fetchall()


def unfinished(site):
    rows = query(site, "SELECT id FROM edl_request WHERE status IN ('INITIAL', 'PROCESSING')")
    return {row["id"] for row in rows}


def results_of(site):
    history = {name: defaultdict(list) for name in DATASETS}
    for row in query(site, _HISTORY):
        history[row["dataset"]][row["sku"]].append(int(row["version"] or 0))
        if row["deleted"]:
            history[row["dataset"]][row["sku"]].append(GONE)
    with redis.Redis.from_url(site.queue.url, decode_responses=True) as queue:
        waiting = sum(group["pending"] for group in queue.xinfo_groups(QUEUE))
        letters = [fields for _, fields in queue.xrange(f"{QUEUE}-dlq")]
    return {
        "requests": [{name: each[name] for name in _SHOWN} for each in _listed(site, "/requests")][::-1],
        "records": {name: _listed(site, f"/datasets/{name}/records") for name in DATASETS},
        "history": history,
        "receipts": [row["number"] for row in query(site, "SELECT number FROM shop_receipt ORDER BY id")],
        "runs": query(site, _RUNS),
        "unacknowledged": waiting,
        "dead_letters": [
            {"token": each["loadbay-token"], "item": json.loads(each["body"])} for each in letters
        ],
        "inbox": sorted(file.name for file in site.inbox.glob("*.csv")),
        "archive": sorted(file.name for file in site.inbox.glob("done/*")),
        "calls": list(site.shop.taken),
        "deaths": site.deaths,
    }


def _listed(site, path):
    found, address = [], f"{path}?limit=1000"
    while address:
        page = site.api.get(address).raise_for_status().json()
        found += page["results"]
        address = page["next"]
    return found
