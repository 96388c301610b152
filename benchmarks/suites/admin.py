"""Every list, search and detail page, over the demo's data and tables filled by SQL."""

from collections import defaultdict
from collections.abc import Iterator

from benchmarks import pages
from benchmarks.bench import Bench
from benchmarks.databases import Database
from benchmarks.feeds import feed
from benchmarks.pages import Page
from benchmarks.report import Figure
from benchmarks.sites import Site
from benchmarks.timing import expect
from benchmarks.workload import spoiled

_LIMIT_MS = 300
#: A long list may look up an estimate of its length and its next page, which a short one need not.
_MORE_QUERIES = 2
_SEARCHES = ["SKU-000000042", "nowhere-to-be-found"]


def suite(bench: Bench) -> Iterator[Figure]:
    sizes = bench.size(1_000_000, 1000), bench.size(100_000), bench.size(1_000_000, 1000)
    seed = feed(200, change=spoiled)
    with bench.site(probe=True, datasets=[seed.dataset("catalogue")]) as site:
        site.load(seed, "catalogue")
        request, line = site.database.rows("SELECT request_id, id FROM edl_line WHERE single")[0]
        dataset = f"datasources/dataset/{site.dataset_id('catalogue')}"
        starts = [f"/admin/{row}/change/" for row in (dataset, f"edl/request/{request}", f"edl/line/{line}")]
        starts += [f"/admin/{dataset}/records/", "/admin/", "/admin/?period=month"]
        site.serve("demo")
        few = {page.address: page.queries for page in pages.walk(site.admin, starts, _SEARCHES)}
        _fill(site, request, line, *sizes)
        found = list(pages.walk(site.admin, starts, _SEARCHES, 3))
        walked = {page.address for page in found}
        found += [pages.visit(site.admin, address, 3) for address in few if address not in walked]
        metrics = pages.visit(site.api, f"{site.url}/metrics", 3)
    yield from _times(found)
    yield Figure("`/metrics`", metrics.seconds * 1000, "ms", ("under", _LIMIT_MS))
    note = "{:,} records, {:,} Requests, {:,} Error lines".format(*sizes)
    slow = sum(page.seconds * 1000 >= _LIMIT_MS for page in found)
    yield Figure("Pages that are too slow", slow, "", ("at most", 0), f"of {len(found)}, with {note}")
    growth = {page.address: page.queries - few[page.address] for page in found if page.address in few}
    worst = max(growth, key=growth.__getitem__)
    measure = "Most queries that a page adds to those it needs with few rows"
    yield Figure(measure, growth[worst], "", ("at most", _MORE_QUERIES), f"`{worst}`")


def _times(found: list[Page]) -> Iterator[Figure]:
    """Each window's slowest page, and every other that misses the target."""
    windows = defaultdict(list)
    for page in sorted(found, key=lambda page: -page.seconds):
        windows["/".join(pages.shape(page.address).partition("?")[0].split("/")[1:3]).strip("/")].append(page)
    for window, (slowest, *others) in sorted(windows.items()):
        yield _figure(f"{window or 'home'}, slowest of {len(others) + 1}", slowest)
        for page in others:
            if page.seconds * 1000 >= _LIMIT_MS:
                yield _figure(f"{window or 'home'}, place {others.index(page) + 2}", page)


def _figure(measure: str, page: Page) -> Figure:
    note = f"{page.queries} queries, `{page.address.removeprefix('/admin')}`"
    return Figure(measure, page.seconds * 1000, "ms", ("under", _LIMIT_MS), note)


def _fill(site: Site, request: int, line: int, records: int, requests: int, errors: int) -> None:
    """Half of the Error lines belong to the first Request, and the rest to one Request in ten."""
    database, table = site.database, site.table("catalogue")
    database.connection.execute("SET synchronous_commit = off")
    sku = "'SKU-' || lpad(n::text, 9, '0')"
    missing = records - database.value(f"SELECT count(*) FROM {table}")
    texts = {"name": "name || ' ' || n", "description": "md5(n::text) || description"}
    _copy(database, table, "true", missing, sku=f"{sku} || 'A'", **texts)

    last = database.value("SELECT max(id) FROM edl_request")
    fails, age = "n % 10 = 1", f"now() - ({requests} - n) * interval '20 seconds'"
    each = max(errors // 2 // (requests // 10), 1)
    _copy(
        database,
        "edl_request",
        f"id = {request}",
        requests,
        status=f"CASE WHEN {fails} THEN 'ERROR' ELSE 'SUCCESS' END",
        rejected=f"CASE WHEN {fails} THEN {each} ELSE 0 END",
        read=f"created + CASE WHEN {fails} THEN {each} ELSE 0 END",
        input_name="'prices-' || n || '.csv'",
        input_reference="''",
        origin="'source:' || n % 19",
        **dict.fromkeys(("requested_at", "started_at", "executed_at"), age),
    )
    first = database.value(f"SELECT min(id) FROM edl_request WHERE id > {last}")
    spread = each * (requests // 10)
    varied = {"position": "n + 1000", "key": sku, "value": "'ask ' || n % 1000"}
    varied["error"] = "regexp_replace(error, '[0-9]+', (n + 1000)::text)"
    _copy(database, "edl_line", f"id = {line}", errors - spread, **varied)
    _copy(
        database, "edl_line", f"id = {line}", spread, request_id=f"{first} + (n - 1) / {each} * 10", **varied
    )
    more = errors - spread
    database.connection.execute(
        f"UPDATE edl_request SET read = read + {more}, rejected = rejected + {more} WHERE id = {request}"
    )
    _count_causes(database, line)
    database.connection.execute("VACUUM ANALYZE")
    database.checkpoint()
    expect("Records", database.value(f"SELECT count(*) FROM {table}"), records)


def _count_causes(database: Database, line: int) -> None:
    """Give the inbox the counts that the engine would have kept of the copied Lines."""
    same = "organization_id, digest, kind, field, text, example"
    database.connection.execute(
        f"INSERT INTO edl_cause (request_id, size, {same}) SELECT owner, items, {same}"
        f" FROM (SELECT c.* FROM edl_cause c JOIN edl_line l USING (request_id, digest)"
        f" WHERE l.id = {line}) c"
        " JOIN (SELECT request_id AS owner, digest, count(*) AS items FROM edl_line GROUP BY 1, 2) l"
        " USING (digest) ON CONFLICT (request_id, digest) DO UPDATE SET size = excluded.size"
    )


def _copy(database: Database, table: str, where: str, times: int, /, **changes: str) -> None:
    """Insert copies of one row. A change is SQL, in which `n` numbers the copies from 1."""
    described = database.connection.execute(f"SELECT * FROM {table} LIMIT 0").description
    values = {f'"{c.name}"': changes.get(c.name, f'"{c.name}"') for c in described if c.name != "id"}
    inserted = database.connection.execute(
        f"INSERT INTO {table} ({', '.join(values)}) SELECT {', '.join(values.values())}"
        f" FROM (SELECT * FROM {table} WHERE {where} LIMIT 1) seed, generate_series(1, {times}) n"
    )
    expect(f"Rows added to {table}", inserted.rowcount, times)
