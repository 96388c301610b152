"""A JSON object as rows of plain inputs, with groups and lists inside each other to any depth.

The widget hands its field JSON text, so an object that is too large for rows can be typed as that.
"""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django import forms
from django.forms.fields import InvalidJSONInput
from django.template.loader import render_to_string
from django.utils.safestring import SafeString
from unfold.widgets import UnfoldAdminTextareaWidget

from edl.errors import Refused

#: Each row is three inputs, and Django takes a thousand in a form.
MOST_ROWS = 80
_VALUE, _GROUP, _LIST, _END = "value", "group", "list", "end"


def read_value(text: str) -> Any:
    """As in the YAML, a value is a number, a boolean or null only if that loses nothing of its spelling."""
    with suppress(ValueError, RecursionError):
        if json.dumps(value := json.loads(text), ensure_ascii=False, allow_nan=False) == text:
            return value
    return text


def spelt_value(value: Any) -> str:
    """What `read_value` takes for this value. A browser would not send a carriage return back as it is."""
    plain = isinstance(value, str) and "\r" not in value and read_value(value) == value
    return value if plain else json.dumps(value, ensure_ascii=False)


def read_tree(text: str) -> Any:
    """The value of a `TreeWidget`'s text."""
    try:
        if "\\u0000" in text.replace("\\\\", ""):
            raise Refused("A value cannot hold a NUL character.")
        return json.loads(text or "null", object_pairs_hook=_checked)
    except (ValueError, RecursionError):
        raise Refused("This is not valid JSON.") from None


def _checked(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for name, times in Counter(name for name, _ in pairs).items():
        if not name.strip():
            raise Refused("Each row needs a name.")
        if times > 1:
            raise Refused(f'"{name}" has two rows.')
    return dict(pairs)


class TreeWidget(UnfoldAdminTextareaWidget):
    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        if f"{name}-kind" not in data:
            return super().value_from_datadict(data, files, name)
        kinds, names, texts = (data.getlist(f"{name}-{part}") for part in ("kind", "name", "value"))
        cells = ((key, text.replace("\r\n", "\n")) for key, text in zip(names, texts, strict=False))
        return _as_json(_GROUP, iter(kinds), cells)

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        with suppress(ValueError, RecursionError):
            # As pairs, so that two rows of one name both come back with their fault.
            pairs = json.loads(value or "null", object_pairs_hook=tuple) or ()
            if isinstance(pairs, tuple) and len(rows := list(_rows(pairs))) <= MOST_ROWS:
                marker = forms.HiddenInput(self.attrs).render(name, "", attrs, renderer)
                blanks = [{"kind": kind} for kind in (_VALUE, _GROUP, _LIST)]
                context = {"name": name, "marker": marker, "rows": rows, "blanks": blanks}
                return render_to_string("edl/tree/tree.html", context)
        return super().render(name, value, attrs, renderer)


def _as_json(container: str, kinds: Iterator[str], cells: Iterator[tuple[str, str]]) -> str:
    members = []
    while (kind := next(kinds, _END)) != _END:
        name, text = next(cells, ("", ""))
        value = json.dumps(read_value(text)) if kind == _VALUE else _as_json(kind, kinds, cells)
        if container == _LIST:
            members.append(value)
        elif name or text or kind != _VALUE:
            members.append(f"{json.dumps(name)}: {value}")
    return ("[{}]" if container == _LIST else "{{{}}}").format(", ".join(members))


def _rows(members: tuple | list) -> Iterator[dict[str, str]]:
    """In the page's order. A group's or a list's own rows follow it, and then its end."""
    for name, value in members if isinstance(members, tuple) else (("", each) for each in members):
        if isinstance(value, tuple | list):
            yield {"kind": _GROUP if isinstance(value, tuple) else _LIST, "name": name}
            yield from _rows(value)
            yield {"kind": _END}
        else:
            yield {"kind": _VALUE, "name": name, "text": spelt_value(value)}


class TreeField(forms.JSONField):
    widget = TreeWidget

    def to_python(self, value: Any) -> Any:
        try:
            return read_tree(value) if isinstance(value, str) else value
        except Refused as error:
            raise forms.ValidationError(str(error)) from None

    def bound_data(self, data: Any, initial: Any) -> Any:
        """Shown again as it was sent."""
        return InvalidJSONInput(data or "")
