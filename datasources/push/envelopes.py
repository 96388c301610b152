"""The body of a push."""

import codecs
from dataclasses import dataclass

import msgspec

from edl.errors import BadInput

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
    try:
        items = msgspec.json.decode(parts.get("data", b"null"), type=list[msgspec.Raw] | None) or []
    except msgspec.ValidationError:
        raise BadInput('"data" must be an array, even for one item.') from None
    if len(items) > MOST_ITEMS:
        raise BadInput(f'"data" holds more than {MOST_ITEMS:,} items. Send them in several calls.')
    return Envelope(operation, execution_id, items)
