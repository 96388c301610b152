"""YAML without its surprises, within limits.

Every key is text. A bare value is a boolean, null or number only if that loses nothing of how it was
written, so `no`, `010`, `1.10`, `12:30` and `2026-03-04` stay text for the field that reads them.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from edl.config.entries import ConfigurationError, Entry
from edl.errors import Refused

LARGEST_FILE = 10 * 1024 * 1024
#: These three count what an alias stands for each time that it is used.
DEEPEST = 50
MOST_VALUES = 500_000
MOST_CHARACTERS = 2 * LARGEST_FILE

WORDS = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
FRACTION = re.compile(r"-?[0-9]+\.[0-9]+(e[-+][0-9]{2,3})?")
HINTS = {
    b"\t": "Indent with spaces, not tabs.",
    "\N{NO-BREAK SPACE}".encode(): "There is a no-break space here or just above. Type a plain one.",
    b"```": "Remove the lines of backticks.",
}
QUOTE_IT = "If it is text, put quotes around it."


def read_document(path: Path) -> Entry:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}.") from None
    if not data.strip():
        raise Refused(f"{path} is empty.")
    return parse_document(data, str(path))


def parse_document(data: bytes, name: str) -> Entry:
    if len(data) > LARGEST_FILE:
        raise Refused(f"{name} is larger than {LARGEST_FILE // 1024**2} MB. Split it into several files.")
    # The library's own messages are not passed on whole: they quote the line, which may hold a secret.
    try:
        return _Builder(name, yaml.parse(data, getattr(yaml, "CSafeLoader", yaml.SafeLoader))).document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        start = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
        near = b"\n".join(data.split(b"\n", line)[max(line - 2, 0) : line])
        hint = next((f" {advice}" for sign, advice in HINTS.items() if sign in near), "")
        message = f"{name}, line {line}: This is not YAML: {error.problem}{start}.{hint}"
        raise ConfigurationError(message) from None
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise ConfigurationError(f"{name}, line {line}: This is not text. Save the file as UTF-8.") from None


def write_document(document: dict[str, Any]) -> str:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = None if text.isprintable() else "|" if text.replace("\n", "").isprintable() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_multi_representer(str, lambda dumper, text: dumper.represent_text(str.__str__(text)))
_Dumper.add_multi_representer(dict, _Dumper.represent_dict)


class _Anchored(NamedTuple):
    value: Any
    values: int
    characters: int
    height: int


class _Builder:
    def __init__(self, name: str, events: Iterator[Any]) -> None:
        self.name, self.events = name, events
        self.anchors: dict[str, _Anchored] = {}
        self.values = self.characters = self.reached = 0

    def document(self) -> Entry:
        documents: list[Any] = []
        for event in self.events:
            if isinstance(event, yaml.NodeEvent) and (value := self._node(event, 1)) is not None:
                if documents:
                    raise self._fault(event, 'A second document starts here. Remove the "---" above it.')
                if not isinstance(value, Entry):
                    raise self._fault(event, 'The file must hold sections, such as "processes:".')
                documents.append(value)
        return documents[0] if documents else Entry(self.name)

    def _node(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if not (anchored := self.anchors.get(str(event.anchor))):
                raise self._fault(event, f"A value that starts with * names no earlier anchor. {QUOTE_IT}")
            self._count(event, anchored.values, anchored.characters, depth + anchored.height)
            return anchored.value
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self._fault(event, f"A value that starts with ! is a tag, and none is allowed. {QUOTE_IT}")
        values, characters, reached, self.reached = self.values, self.characters, self.reached, 0
        self._count(event, 1, len(getattr(event, "value", "")), depth)
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._node(member, depth + 1) for member in self._members()]
        else:
            value = self._mapping(event, depth)
        if event.anchor:
            if value is None:
                raise self._fault(event, f"A value that starts with & is an anchor for nothing. {QUOTE_IT}")
            sizes = self.values - values, self.characters - characters, self.reached - depth
            self.anchors[event.anchor] = _Anchored(value, *sizes)
        self.reached = max(self.reached, reached)
        return value

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def _scalar(self, event: Any) -> Any:
        text = event.value
        if "\0" in text:
            raise self._fault(event, "Text cannot hold the character NUL.")
        if event.style or event.tag:
            return text
        if INTEGER.fullmatch(text):
            return int(text)
        if FRACTION.fullmatch(text) and repr(float(text)) == text.replace(".0e", "e"):
            return float(text)
        return WORDS.get(text, text)

    def _mapping(self, start: Any, depth: int) -> Entry:
        entry, merged = Entry(self._place(start)), []
        for key in self._members():
            if not isinstance(key, yaml.ScalarEvent):
                raise self._fault(key, f"A key must be a plain name. {QUOTE_IT}")
            self._node(key, depth)
            value = self._node(next(self.events), depth + 1)
            if key.value == "<<" and not key.style:
                merged += value if isinstance(value, list) else [value]
            elif key.value in entry:
                raise self._fault(key, f'The key "{key.value}" is already set at {entry.places[key.value]}.')
            else:
                entry[key.value], entry.places[key.value] = value, self._place(key)
        for other in merged:
            if not isinstance(other, Entry):
                raise self._fault(start, "Only a mapping can be merged with <<.")
            for name in [name for name in other if name not in entry]:
                entry.take(name, other)
        return entry

    def _count(self, event: Any, values: int, characters: int, depth: int) -> None:
        self.values += values
        self.characters += characters
        self.reached = max(self.reached, depth)
        if depth > DEEPEST:
            raise self._fault(event, f"Values are nested more than {DEEPEST} deep.")
        if self.values > MOST_VALUES or self.characters > MOST_CHARACTERS:
            limits = f"{MOST_VALUES:,} values or {MOST_CHARACTERS:,} characters"
            raise self._fault(event, f"With its aliases written out, the file has more than {limits}.")

    def _place(self, event: Any) -> str:
        return f"{self.name}, line {event.start_mark.line + 1}"

    def _fault(self, event: Any, message: str) -> ConfigurationError:
        return ConfigurationError(f"{self._place(event)}: {message}")
