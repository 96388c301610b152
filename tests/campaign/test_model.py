"""The model is content with a sound outcome, and names the harm in each doctored one."""

import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.campaign.model import COUNTS, DISORDER, DOUBLED, GONE, LOST, STUCK, WRONG, judge
from tests.servers.process import ROOT

OLD, NEW = ({"sku": "A", "version": version, "price": "5"} for version in (1, 3))
BAD = {"sku": "N2", "version": 2, "price": "none"}
UNWANTED = {"sku": "unwanted", "version": 0, "price": "1"}
#: This record is made, deleted, made again and deleted again. The other one never exists.
MADE, REMADE = ({"sku": "B", "version": version, "price": "5"} for version in (4, 5))
DELETION, IN_VAIN = ({"sku": sku, "_delete": True} for sku in "BC")
LEDGER = {
    "pushes": [
        {"name": "first", "items": [OLD, BAD]},
        {"name": "second", "items": [NEW]},
        {"name": "1.xml", "items": [MADE, DELETION, REMADE, DELETION, IN_VAIN]},
    ],
    "files": [{"name": "1.csv", "items": [OLD, BAD]}, {"name": "2.csv", "items": [NEW, UNWANTED]}],
    "submissions": [{"id": 4, "items": [{"number": 7, "bad": False}, {"number": 8, "bad": True}]}],
    "messages": [OLD, BAD, NEW],
    "sales": [{"number": 10, "key": "till"}, {"number": 11, "key": "till"}],
}


def request(id, process, name="", context=None, **fates):
    none = dict.fromkeys(
        ("created", "updated", "unchanged", "deleted", "processed", "skipped", "rejected"), 0
    )
    return {
        "id": id,
        "process": process,
        "status": "ERROR" if "rejected" in fates else "SUCCESS",
        "response": "",
        "counts": none | {"read": sum(fates.values()), "pending": 0} | fates,
        "waiting_for": None,
        "input_name": name,
        "context": context or {"executionId": name},
    }


def sound():
    results = {
        "requests": [
            request(0, "load-pushed", "first", created=1, rejected=1),
            request(1, "load-pushed", "second", updated=1),
            request(2, "prices", "1.csv", created=1, rejected=1),
            request(3, "prices", "2.csv", updated=1, skipped=1),
            request(4, "receipts", created=1, rejected=1),
            request(5, "load-queued", context={"listener": "events"}, created=1, updated=1, rejected=1),
            request(6, "listener-events", context={"listener": "events"}, processed=2),
            request(7, "stream-to-shop", processed=1),
            request(8, "catalogue", "1.xml", created=2, deleted=2, unchanged=1),
        ],
        "glimpses": [request(7, "stream-to-shop", pending=1)],
        "records": {name: [NEW] for name in ("pushed", "filed", "queued")},
        "history": {name: {"A": [1]} for name in ("pushed", "filed", "queued")},
        "receipts": [10, 7, 11],
        "runs": [
            {"start": 0, "end": 10, "started_at": 10, "ended_at": 11, "successful": True},
            {"start": 10, "end": 20, "started_at": 20, "ended_at": 21, "successful": False},
            {"start": 10, "end": 30, "started_at": 30, "ended_at": 31, "successful": True},
        ],
        "unacknowledged": 0,
        "dead_letters": [{"token": "t", "item": BAD}] * 2,
        "inbox": ["1.csv"],
        "archive": ["2.csv"],
        "calls": [{"key": key, "records": [item]} for key, item in (("a", OLD), ("b", NEW), ("a", OLD))],
        "deaths": [],
        "idle_workers": [],
        "wrong_answers": [],
    }
    results["history"]["pushed"]["B"] = [4, GONE, 5, GONE]
    results["calls"] += [
        {"key": key, "records": [item]}
        for key, item in zip("wxyz", (MADE, DELETION, REMADE, DELETION), strict=True)
    ]
    return SimpleNamespace(**json.loads(json.dumps(results)))


DOCTORED = {
    "a record is gone": (LOST, lambda r: r.records["filed"].clear()),
    "a record missed its last change": (LOST, lambda r: r.records["queued"][0].update(OLD)),
    "a change left no history": (LOST, lambda r: r.history["pushed"].clear()),
    "a push has no Request": (LOST, lambda r: r.requests.pop(1)),
    "a file has no Request": (LOST, lambda r: r.requests.pop(3)),
    "an accepted Request is gone": (LOST, lambda r: r.requests.pop(4)),
    "a receipt is gone": (LOST, lambda r: r.receipts.remove(7)),
    "a dead letter is gone": (LOST, lambda r: r.dead_letters.clear()),
    "a file is gone": (LOST, lambda r: r.archive.clear()),
    "a failed range is passed over": (LOST, lambda r: r.runs[2].update(start=20)),
    "the shop missed a change": (LOST, lambda r: r.calls.pop(1)),
    "a deleted record stays": (LOST, lambda r: r.records["pushed"].append(REMADE)),
    "a deletion left no history": (LOST, lambda r: r.history["pushed"]["B"].pop()),
    "the shop missed a deletion": (LOST, lambda r: r.calls.pop()),
    "a deletion is sent once too often": (
        DOUBLED,
        lambda r: r.calls.append({"key": "c", "records": [DELETION]}),
    ),
    "a deletion is applied twice": (DOUBLED, lambda r: r.history["pushed"]["B"].append(GONE)),
    "a deletion is overtaken": (DISORDER, lambda r: r.history["pushed"].update(B=[4, 5, GONE, GONE])),
    "the shop hears of a record after its deletion": (DISORDER, lambda r: r.calls.append(r.calls.pop(3))),
    "a deletion counts as an update": (
        COUNTS,
        lambda r: r.requests[8]["counts"].update(deleted=1, updated=1),
    ),
    "the shop deletes what never was": (WRONG, lambda r: r.calls.append({"key": "c", "records": [IN_VAIN]})),
    "one key serves two calls": (LOST, lambda r: r.calls[2].update(records=[NEW])),
    "a receipt is written twice": (DOUBLED, lambda r: r.receipts.append(11)),
    "a change is applied twice": (DOUBLED, lambda r: r.history["queued"]["A"].append(1)),
    "a file is imported twice": (DOUBLED, lambda r: r.requests.append(r.requests[3])),
    "a message is buried twice": (DOUBLED, lambda r: r.dead_letters[0].update(token="u")),
    "two runs overlap": (DOUBLED, lambda r: r.runs[0].update(ended_at=25)),
    "a range is run twice": (DOUBLED, lambda r: r.runs[1].update(start=0)),
    "a call is repeated under a new key": (DOUBLED, lambda r: r.calls.append({"key": "c", "records": [NEW]})),
    "a key's messages change places": (DISORDER, lambda r: r.receipts.reverse()),
    "a record goes back for a while": (DISORDER, lambda r: r.history["filed"].update(A=[3, 1])),
    "the shop hears the old state last": (DISORDER, lambda r: r.calls.pop(0)),
    "a Request never ends": (STUCK, lambda r: r.requests[7].update(status="PROCESSING")),
    "a message stays pulled": (STUCK, lambda r: setattr(r, "unacknowledged", 1)),
    "a file is not archived": (STUCK, lambda r: r.inbox.append(r.archive.pop())),
    "the job stays failed": (STUCK, lambda r: r.runs.pop()),
    "a program ends": (STUCK, lambda r: r.deaths.append("beat")),
    "a worker idles": (STUCK, lambda r: r.idle_workers.append("a")),
    "a sum is off": (COUNTS, lambda r: r.requests[7]["counts"].update(read=2)),
    "a sum is off for a moment": (COUNTS, lambda r: r.glimpses[0]["counts"].update(processed=2, pending=-1)),
    "an item stays pending": (COUNTS, lambda r: r.requests[7]["counts"].update(processed=0, pending=1)),
    "an item has another fate": (COUNTS, lambda r: r.requests[1]["counts"].update(updated=0, unchanged=1)),
    "a message is counted twice": (COUNTS, lambda r: r.requests[6]["counts"].update(read=3, processed=3)),
    "a value changes": (WRONG, lambda r: r.records["pushed"][0].update(price="6")),
    "a bad item is applied": (WRONG, lambda r: r.receipts.append(8)),
    "the shop gets a rejected item": (WRONG, lambda r: r.calls.append({"key": "c", "records": [BAD]})),
    "a rejected item is hushed up": (WRONG, lambda r: r.requests[0].update(status="SUCCESS")),
    "good work fails": (WRONG, lambda r: r.requests[7].update(status="ERROR")),
    "a failed file is archived": (WRONG, lambda r: r.archive.append(r.inbox.pop())),
    "the API fails": (WRONG, lambda r: r.wrong_answers.append("POST: 500")),
}


def test_a_sound_outcome_has_no_findings():
    assert judge(LEDGER, vars(sound())) == []


@pytest.mark.parametrize(("kind", "doctor"), DOCTORED.values(), ids=DOCTORED)
def test_the_model_notices_when(kind, doctor):
    doctor(results := sound())
    assert kind in dict(judge(LEDGER, vars(results)))


def test_the_model_needs_nothing_but_the_standard_library():
    subprocess.run([sys.executable, "-I", "-S", ROOT / "tests/campaign/model.py"], check=True)
