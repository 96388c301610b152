"""How an item's value is marked as an edit of the stored one, and what is shown in its place."""

from typing import Any

from edl.data.cells import from_json, to_json

EDIT = "$edit"
_REPLACE = '{"$edit":[{"replace":'


def plain(value: Any) -> Any:
    """What an edit with one `replace` or `set` gives by itself. Any other value is returned as it is."""
    match value:
        case {"$edit": [{"replace": whole}]}:
            return whole
        case {"$edit": [{"set": dict(keys)}]}:
            return {name: each for name, each in keys.items() if each is not None} or None
    return value


def sets_keys(value: Any) -> bool:
    """Whether it is an edit that gives only a part of an object, whose other keys the target keeps."""
    match value:
        case {"$edit": [{"set": _}, *_]}:
            return True
    return False


def with_plain_values(item: Any) -> Any:
    """Only a target can apply an edit, so whoever else gets an item gets this."""
    if not isinstance(item, dict) or dict not in map(type, item.values()):
        return item
    return {name: plain(value) for name, value in item.items()}


def shown_text(text: str | None) -> str:
    """A cell as a person sees and mends it: the value of a `replace`, without the edit around it."""
    return to_json(plain(from_json(text))) if text and text.startswith(_REPLACE) else text or ""


def mended_text(old: str | None, typed: str) -> str:
    """The cell for what was typed over its `shown_text`. A `replace` stays one, and so creates no record."""
    is_wrapped = old and old.startswith(_REPLACE) and not typed.startswith(_REPLACE)
    return f"{_REPLACE}{typed or 'null'}}}]}}" if is_wrapped else typed
