"""What must have become of the acknowledged work, by the documentation. It imports nothing of Loadbay.

`ledger` holds what the senders were told was stored, and `results` what was found afterwards. Both are plain JSON.
"""

from collections import Counter, defaultdict
from itertools import pairwise

LOST, DOUBLED, DISORDER, STUCK, COUNTS, WRONG = "lost", "doubled", "out of order", "stuck", "counts", "wrong"
#: In a record's history, after the version that was deleted.
GONE = "gone"
_FATES = ("created", "updated", "unchanged", "deleted", "processed", "skipped", "rejected", "pending")


def judge(ledger, results):
    """Every finding, as its kind and a sentence."""
    checks = _datasets, _feeds, _submissions, _receipts, _queue, _folder, _job, _stream, _requests, _programs
    return [finding for check in checks for finding in check(ledger, results)]


def _fate(item):
    if item.get("bad") or item.get("price") == "none":
        return "rejected"
    return "skipped" if item.get("sku") == "unwanted" else None


def _applied(items):
    """By key, the items that change its record, in their order. Deleting what is not there changes nothing."""
    records = defaultdict(list)
    for item in items:
        _apply(item, records)
    return records


def _apply(item, records):
    """Add the item to its record's changes, and return its fate."""
    if fate := _fate(item):
        return fate
    there = _is_there(records.get(item["sku"]))
    if "_delete" in item and not there:
        return "unchanged"
    records[item["sku"]].append(item)
    return "deleted" if "_delete" in item else "updated" if there else "created"


def _is_there(changes):
    return bool(changes) and "_delete" not in changes[-1]


def _items(feeds):
    return [item for feed in feeds for item in feed["items"]]


def _once_each(what, expected, found):
    expected, found = Counter(expected), Counter(found)
    for each in expected - found:
        yield LOST, f"{what} {each} is missing."
    for each in found - expected:
        if each in expected:
            yield DOUBLED, f"{what} {each} is there {found[each]} times."
        else:
            yield WRONG, f"{what} {each} should not be there."


def _in_order(what, numbers):
    for earlier, later in pairwise(numbers):
        if later < earlier:
            yield DISORDER, f"{what}: {later} came after {earlier}."


def _same_records(where, expected, records):
    gone = {sku for sku, items in expected.items() if not _is_there(items)}
    found = [record["sku"] for record in records]
    for sku in sorted(gone.intersection(found)):
        yield LOST, f"{where} still has {sku}, which was deleted."
    left = [sku for sku in expected if sku not in gone]
    yield from _once_each(f"{where}: the record", left, [sku for sku in found if sku not in gone])
    for record in records:
        if _is_there(items := expected.get(record["sku"])) and record != items[-1]:
            yield LOST if record in items else WRONG, f"{where} has {record}, not {items[-1]}."


def _datasets(ledger, results):
    sent = {
        "pushed": _items(ledger["pushes"]),
        "filed": _items(ledger["files"]),
        "queued": ledger["messages"],
    }
    for name, items in sent.items():
        expected, records = _applied(items), results["records"][name]
        yield from _same_records(name, expected, records)
        history, now = results["history"][name], {record["sku"]: [record["version"]] for record in records}
        for sku in sorted({*expected, *history}):
            held = history.get(sku, []) + now.get(sku, [])
            versions = [item.get("version", GONE) for item in expected.get(sku, [])]
            if name == "queued":  # Messages that share a burst and a key are applied as one.
                versions = [version for version in versions if version in held]
            yield from _once_each(f"{name}: {sku}'s version", versions, held)
            if held != versions and set(held) == set(versions):
                yield DISORDER, f"{name}: {sku} went through {held}, not {versions}."


def _of(results, process):
    return [request for request in results["requests"] if request["process"] == process]


def _ended_as(request, fates):
    expected = {"read": len(fates), **Counter(fates)}
    if (counts := {name: count for name, count in request["counts"].items() if count}) != expected:
        yield COUNTS, f"Request {request['id']} counts {counts}, not {expected}. {request['response']}"
    elif request["status"] != ("ERROR" if "rejected" in fates else "SUCCESS"):
        yield WRONG, f"Request {request['id']} is in {request['status']}. {request['response']}"


def _feeds(ledger, results):
    pushes = [(each["context"].get("executionId"), each) for each in _of(results, "load-pushed")]
    pushes += [(each["input_name"], each) for each in _of(results, "catalogue")]
    files = [(each["input_name"], each) for each in _of(results, "prices")]
    for feeds, named in (ledger["pushes"], pushes), (ledger["files"], files):
        yield from _once_each(
            "The Request for", [feed["name"] for feed in feeds], [name for name, _ in named]
        )
        requests, records = dict(named), defaultdict(list)
        for feed in feeds:
            fates = [_apply(item, records) for item in feed["items"]]
            if feed["name"] in requests:
                yield from _ended_as(requests[feed["name"]], fates)


def _submissions(ledger, results):
    requests = {request["id"]: request for request in _of(results, "receipts")}
    yield from _once_each("Request", [feed["id"] for feed in ledger["submissions"]], list(requests))
    for feed in ledger["submissions"]:
        if feed["id"] in requests:
            yield from _ended_as(requests[feed["id"]], [_fate(item) or "created" for item in feed["items"]])


def _receipts(ledger, results):
    good = [item["number"] for item in _items(ledger["submissions"]) + ledger["sales"] if not _fate(item)]
    yield from _once_each("Receipt", good, results["receipts"])
    keys = {sale["number"]: sale["key"] for sale in ledger["sales"]}
    for key in sorted(set(keys.values())):
        yield from _in_order(key, [number for number in results["receipts"] if keys.get(number) == key])


def _queue(ledger, results):
    bad = [item["version"] for item in ledger["messages"] if _fate(item)]
    # A crash may leave two copies of a dead letter, with one token.
    letters = {letter["token"]: letter["item"].get("version") for letter in results["dead_letters"]}
    yield from _once_each("The dead letter", bad, letters.values())
    if results["unacknowledged"]:
        yield STUCK, f"{results['unacknowledged']} messages were pulled and never acknowledged."
    total = Counter()
    for request in results["requests"]:
        if "listener" in request["context"]:
            total.update(request["counts"])
    expected = {
        "read": len(ledger["messages"]) + len(ledger["sales"]),
        "created": len(_applied(ledger["messages"])),
        "processed": len(ledger["sales"]),
        "rejected": len(bad),
        "unchanged": 0,
    }
    if (counts := {name: total[name] for name in expected}) != expected:
        yield COUNTS, f"The listener's Requests count {counts}, not {expected}."


def _folder(ledger, results):
    """A file is archived once its Request is in Success."""
    clean = [file["name"] for file in ledger["files"] if "rejected" not in map(_fate, file["items"])]
    yield from _once_each(
        "The file", [file["name"] for file in ledger["files"]], results["inbox"] + results["archive"]
    )
    for name in sorted(set(clean) & set(results["inbox"])):
        yield STUCK, f"The file {name} was never archived."
    for name in sorted(set(results["archive"]) - set(clean)):
        yield WRONG, f"The file {name} should not be in the archive."


def _job(ledger, results):
    runs = results["runs"]
    for earlier, later in pairwise(runs):
        if earlier["ended_at"] is None or later["started_at"] < earlier["ended_at"]:
            yield DOUBLED, f"Two runs of the job overlap: {earlier} and {later}."
        elif (due := earlier["end" if earlier["successful"] else "start"]) != later["start"]:
            yield LOST if later["start"] > due else DOUBLED, f"The range of {later} does not start at {due}."
    if ledger["files"] and not (runs and runs[-1]["successful"]):
        yield STUCK, "The job's last run did not succeed."


def _stream(ledger, results):
    """The shop drops a call whose Idempotency-Key it knows, as the documentation asks."""
    expected, calls, held = _applied(_items(ledger["pushes"])), {}, defaultdict(list)
    for call in results["calls"]:
        if call["key"] in calls:
            if calls[call["key"]] != call["records"]:
                yield LOST, f"The Idempotency-Key {call['key']} came with two different bodies."
            continue
        calls[call["key"]] = call["records"]
        # Only deletions can look the same twice, and then as often as they happened.
        happened = min(expected.get(record["sku"], []).count(record) for record in call["records"])
        if list(calls.values()).count(call["records"]) > max(happened, 1):
            yield DOUBLED, f"A call came again under the new Idempotency-Key {call['key']}."
        for record in call["records"]:
            if record in expected.get(record["sku"], []):
                held[record["sku"]].append(record)
            else:
                yield WRONG, f"The shop got {record}, which nobody sent."
    for sku, records in held.items():
        yield from _follows(f"The shop: {sku}", expected[sku], records)
    yield from _same_records("The shop", expected, [each[-1] for each in held.values() if _is_there(each)])


def _follows(what, changes, heard):
    """A state may be left out or repeated, but none comes after a later one."""
    at = 0
    for state in heard:
        if state not in changes[at:]:
            yield DISORDER, f"{what}: {state} came after {changes[at]}."
        else:
            at = changes.index(state, at)


def _requests(ledger, results):
    for request in results["glimpses"] + results["requests"]:
        counts = request["counts"]
        if min(counts.values()) < 0 or counts["read"] != sum(counts[fate] for fate in _FATES):
            yield COUNTS, f"Request {request['id']} does not add up: {counts}."
    for request in results["requests"]:
        name = f"Request {request['id']} ({request['process']})"
        if request["status"] not in ("SUCCESS", "ERROR"):
            yield STUCK, f"{name} is in {request['status']}, and waits for: {request['waiting_for']}"
        elif request["counts"]["pending"]:
            yield COUNTS, f"{name} has ended with items pending."
        elif request["status"] == "ERROR" and not _may_fail(request):
            yield WRONG, f"{name} failed: {request['response']}"


def _may_fail(request):
    """Bad items are counted elsewhere. A fetch gives up after three tries, and its job's run with it."""
    fed = request["process"] in ("load-pushed", "load-queued", "catalogue", "prices", "receipts")
    gave_up = request["process"] == "fetch-source" and "tried 3 times" in request["response"]
    return fed or gave_up or request["process"] == "job.default.collect"


def _programs(ledger, results):
    for name in results["deaths"]:
        yield STUCK, f"The program {name} ended by itself."
    for name in results["idle_workers"]:
        yield STUCK, f"The worker {name} no longer takes work."
    for answer in sorted(set(results["wrong_answers"])):
        yield WRONG, f"A good call got neither success nor 503. {answer}"
