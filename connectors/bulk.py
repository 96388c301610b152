"""The bulk protocol of Elasticsearch and OpenSearch, in which each action succeeds or fails alone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from django import forms
from django.core.validators import RegexValidator

from edl.data.cells import to_json
from edl.errors import Unavailable
from edl.http import AddressField, CallFailed, CallRefused, HttpOptions, Reply
from edl.secrets import scrub

MAX_ACTIONS, MAX_BYTES, MAX_ID_BYTES = 1000, 5 << 20, 512
_TOO_LARGE, _ABSENT = 413, 404
#: No rights or a read-only index, a write that another one got in the way of, and a busy node.
_PASSING = (401, 403, 409, 429)
_OF_THE_INDEX = ("index_closed_exception", "index_not_found_exception")


class BulkOptions(HttpOptions):
    field_order = ["url", "index"]

    url = AddressField(label="URL", help_text="The cluster, such as https://search.example:9200.")
    index = forms.CharField(
        max_length=255,
        validators=[
            RegexValidator(r'\A[^-_+A-Z\\/*?"<>|\s,#:][^A-Z\\/*?"<>|\s,#:]*\Z', "No index can be so named.")
        ],
        help_text="The index, or an alias of it.",
    )


@dataclass(frozen=True)
class Action:
    id: str
    #: A JSON object on one line, or None to delete.
    document: str | None
    #: Whether to change only the fields that the document has.
    merge: bool = False

    def lines(self, index: str) -> bytes:
        verb = "delete" if self.document is None else "update" if self.merge else "index"
        body = f'{{"doc":{self.document},"doc_as_upsert":true}}' if self.merge else self.document
        head = to_json({verb: {"_index": index, "_id": self.id}})
        return (f"{head}\n" if self.document is None else f"{head}\n{body}\n").encode()


def send_bulk(
    options: Mapping[str, Any], actions: Sequence[Action], idempotency_key: str
) -> list[str | None]:
    """Return for each action why it failed, or None. `options` are loaded BulkOptions.

    Raises Unavailable if the cluster is down or busy. Sending all of them again then does no harm.
    """
    # One bad id would have the cluster refuse the whole call.
    causes = [
        None if 0 < len(action.id.encode()) <= MAX_ID_BYTES else f"An id is 1 to {MAX_ID_BYTES} bytes long."
        for action in actions
    ]
    good = [number for number, cause in enumerate(causes) if cause is None]
    calls = _calls([actions[number].lines(options["index"]) for number in good])
    answers = [cause for call in calls for cause in _post(options, call, idempotency_key)]
    for number, cause in zip(good, answers, strict=True):
        causes[number] = cause
    return causes


def _calls(actions: list[bytes]) -> Iterator[list[bytes]]:
    call: list[bytes] = []
    size = 0
    for action in actions:
        if call and (len(call) == MAX_ACTIONS or size + len(action) > MAX_BYTES):
            yield call
            call, size = [], 0
        call.append(action)
        size += len(action)
    if call:
        yield call


def _post(options: Mapping[str, Any], actions: list[bytes], key: str) -> list[str | None]:
    body = b"".join(actions)
    try:
        reply = HttpOptions.client(options).post(
            f"{options['url'].rstrip('/')}/_bulk",
            content=body,
            headers={"Content-Type": "application/x-ndjson"},
            idempotency_key=sha256(key.encode() + body).hexdigest()[:32],
        )
    except CallRefused as refusal:
        if refusal.reply.status != _TOO_LARGE:
            raise
        if len(actions) == 1:
            return ["The document is larger than the cluster takes."]
        half = len(actions) // 2
        return _post(options, actions[:half], key) + _post(options, actions[half:], key)
    return _causes(reply, len(actions))


def _causes(reply: Reply, count: int) -> list[str | None]:
    try:
        results = [
            (verb, result["status"] + 0, result.get("error"))
            for item in reply.json()["items"]
            for verb, result in item.items()
        ]
    except (KeyError, TypeError, AttributeError):
        results = []
    if len(results) != count:
        raise CallFailed(f"The reply does not account for every action. {reply.describe()}")
    return [_cause(*result) for result in results]


def _cause(verb: str, status: int, error: Any) -> str | None:
    """A call answers 200 even when the index takes nothing at all. That is no document's fault."""
    if (status < 300 and not error) or (verb, status) == ("delete", _ABSENT):
        return None
    if (
        status in _PASSING
        or status >= 500
        or (isinstance(error, dict) and error.get("type") in _OF_THE_INDEX)
    ):
        raise Unavailable(f"The cluster cannot take documents now: {_words(error or status)}")
    return f"The index refused it: {_words(error or status)}"


def _words(error: Any) -> str:
    if isinstance(error, dict):
        error = ": ".join(str(error[part]) for part in ("type", "reason") if error.get(part))
    return scrub(str(error)).replace("\0", " ")[:500].encode(errors="replace").decode().rstrip(".") + "."
