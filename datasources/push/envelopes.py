"""The body of a push."""

import codecs
from dataclasses import dataclass
from itertools import accumulate

import msgspec

from edl.data.json_items import split_run
from edl.data.json_stream import JsonStream
from edl.data.text import count_byte
from edl.data.types import Reading
from edl.errors import BadInput
from edl.inputs.files import as_input

CLEAR, APPEND, READY = OPERATIONS = ("CLEAR", "APPEND", "READY_TO_PROCESS")
_KEYS = ("executionId", "operation", "data")
_EXAMPLE = '{"operation": "APPEND", "data": [{"sku": "A1"}]}'
MOST_ITEMS = 100_000


@dataclass(frozen=True)
class Envelope:
    operation: str
    execution_id: str
    #: Each item's own bytes, so that no number is ever read and written again.
    items: list[msgspec.Raw]


def read_envelope(body: bytes) -> Envelope:
    try:
        parts = msgspec.json.decode(body.removeprefix(codecs.BOM_UTF8), type=dict[str, msgspec.Raw])
        operation = msgspec.json.decode(parts.get("operation", b"null"))
        execution_id = msgspec.json.decode(parts.get("executionId", b"null"))
    except msgspec.ValidationError:
        raise BadInput(f"The body must be a JSON object, such as {_EXAMPLE}.") from None
    except ValueError as error:
        raise BadInput(f"The body is not valid JSON in UTF-8: {error}.") from None
    except RecursionError:
        raise BadInput("The body is nested too deeply.") from None
    # A misspelt "data" would otherwise be acknowledged, and lost.
    if unknown := [key for key in parts if key not in _KEYS]:
        raise BadInput(f'There is no key "{unknown[0][:100]}". The keys are: {", ".join(_KEYS)}.')
    if operation not in OPERATIONS:
        raise BadInput(f'"operation" must be one of {", ".join(OPERATIONS)}.')
    execution_id = (
        "" if execution_id is None else str(execution_id) if type(execution_id) is int else execution_id
    )
    if not isinstance(execution_id, str) or len(execution_id) > 255 or not execution_id.isprintable():
        raise BadInput('"executionId" must be text of at most 255 printable characters.')
    return Envelope(operation, execution_id, _items(bytes(parts.get("data", b"null"))))


def _items(data: bytes) -> list[msgspec.Raw]:
    if data != b"null" and not data.startswith(b"["):
        raise BadInput('"data" must be an array, even for one item.')
    if not _is_swarm(data):
        items = msgspec.json.decode(data, type=list[msgspec.Raw] | None) or []
        if len(items) <= MOST_ITEMS:
            return items
    raise BadInput(f'"data" holds more than {MOST_ITEMS:,} items. Send them in several calls.')


def _is_swarm(data: bytes) -> bool:
    """Millions of tiny items would take a gigabyte to decode, so they are counted first."""
    if len(data) < 20 * MOST_ITEMS or count_byte(data, b",") < 10 * MOST_ITEMS:
        return False
    with as_input(data) as source:
        runs = JsonStream(source, Reading(), "utf-8").runs(lambda run: len(split_run(run, in_list=True)))
        return any(items > MOST_ITEMS for items in accumulate(runs))
