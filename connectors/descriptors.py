"""Descriptors: checking one as a user wrote it, and showing one as it is stored.

A stored pipe has `name`, `version`, `properties` as given but without the values of its options, and
either those `options` or, for a saved pipe, its own `pipes`. `label` and `branch` are there if given.
"""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from connectors.models import Connector, Revision, SavedPipe
from connectors.pipes.base import Pipe, pipes
from connectors.running.plans import Plan, labels, pipe_class
from edl.errors import Refused
from edl.models import Organization
from edl.options import NamesField
from edl.values import FieldType

MAX_PIPES, MAX_NESTING, MAX_BYTES = 200, 10, 2 << 20
#: Properties that the specification keeps for its own books. They are stored, and change nothing.
BOOKKEEPING = ("connector.", "pipe.")
_SHOWN_ONLY = ("created", "modified", "enabled", "revision")


def check(
    given: Any,
    organization: Organization,
    previous: Mapping[str, Any] | None = None,
    *,
    trusted: bool = False,
) -> dict[str, Any]:
    """Return the descriptor as it is stored, on the newest version of each pipe, or raise Refused.

    `previous` is the stored one, whose secrets a placeholder keeps. `trusted` is as for an Options form.
    """
    _require_keys(given, "A descriptor", ("id", "name", "description", "fields", "pipes", *_SHOWN_ONLY))
    key = given.get("id") or (previous or {}).get("id") or given.get("name")
    stored = {
        "id": check_key(key, "id"),
        "name": _text(given.get("name") or key, "name", 200),
        "description": _text(given.get("description") or "", "description", 10_000),
        "fields": _fields(given.get("fields") or {}),
        "pipes": check_pipes(given.get("pipes"), organization, (previous or {}).get("pipes", ()), trusted),
    }
    if not stored["pipes"]:
        raise Refused("pipes: A connector needs at least one pipe.")
    Plan(stored, organization).check()
    return stored


def check_key(key: Any, name: str) -> str:
    try:
        return Connector._meta.get_field("key").clean(_text(key or "", name, 120), None)
    except ValidationError as error:
        raise Refused(f"{name}: {error.messages[0]}") from None


def check_pipes(
    given: Any,
    organization: Organization,
    previous: Sequence[Mapping[str, Any]] = (),
    trusted: bool = False,
    within: tuple[str, ...] = (),
) -> list[dict[str, Any]]:
    """The same for a list of pipes, which lies `within` these saved pipes."""
    return _Check(organization).pipes(_as_json(given), previous, trusted, within)


def _as_json(given: Any) -> Any:
    """A copy that a JSON column can hold."""
    try:
        text = json.dumps(given, ensure_ascii=False, allow_nan=False, default=str).encode()
    except (ValueError, TypeError, RecursionError):
        raise Refused("pipes: They hold a value that JSON cannot.") from None
    if len(text) > MAX_BYTES or b"\\u0000" in text.replace(b"\\\\", b""):
        raise Refused(f"pipes: They take at most {MAX_BYTES >> 20} MB, and hold no NUL character.")
    return json.loads(text)


def shown(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A stored descriptor as it may be shown, and given again. A secret is a placeholder or a reference."""
    head = {name: stored[name] for name in ("id", "name", "description")}
    return (
        head
        | ({"fields": stored["fields"]} if stored["fields"] else {})
        | {"pipes": shown_pipes(stored["pipes"])}
    )


def shown_pipes(stored: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    found = []
    for pipe in stored:
        options: dict[str, Any] = {}
        with suppress(Refused):  # Its class is no longer installed, so nothing says which values are secret.
            if "options" in pipe:
                options = pipe_class(pipe).form(pipe["options"]).dump(pipe["options"])
        properties = [
            {"name": entry["name"], "value": options.get(entry["name"])} | entry
            for entry in pipe["properties"]
        ]
        found.append(
            {k: pipe[k] for k in ("name", "label", "branch") if k in pipe} | {"properties": properties}
        )
    return found


def flat_pipes(stored: Sequence[Mapping[str, Any]]) -> Iterator[Mapping[str, Any]]:
    """With each saved pipe's own pipes in its place."""
    for pipe in stored:
        yield from flat_pipes(pipe["pipes"]) if "pipes" in pipe else [pipe]


def descriptor_document(connector: Connector, revision: Revision | None = None) -> dict[str, Any]:
    """The specification's descriptor JSON, of the current revision unless another is given."""
    revision = revision or connector.revision
    document = shown(revision.descriptor)
    times = {"created": connector.created_at, "modified": max(revision.created_at, connector.created_at)}
    listed = document.pop("pipes")
    document |= {
        name: time.replace(tzinfo=None).isoformat("T", "milliseconds") for name, time in times.items()
    }
    return document | {"enabled": connector.enabled, "revision": revision.number, "pipes": listed}


@contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except Refused as error:
        raise Refused(f"{place}, {error}") from None


@dataclass
class _Check:
    organization: Organization
    count: int = 0

    def pipes(
        self, given: Any, previous: Sequence[Mapping[str, Any]], trusted: bool, within: tuple[str, ...]
    ) -> list[dict[str, Any]]:
        if not isinstance(given, list):
            raise Refused('pipes: Give a list of pipes, such as [{"name": "NRTLink"}].')
        self.count += len(given)
        if self.count > MAX_PIPES:
            raise Refused(f"pipes: There are more than {MAX_PIPES}, counting those in saved pipes.")
        stored = [self.head(pipe, number) for number, pipe in enumerate(given, 1)]
        named = Counter(pipe["label"] for pipe in stored if "label" in pipe)
        if twice := [label for label, count in named.items() if count > 1]:
            raise Refused(f'pipes: Two have the label "{twice[0]}".')
        earlier = dict(zip(labels(previous), previous, strict=True))
        for number, (pipe, source, label) in enumerate(zip(stored, given, labels(stored), strict=True), 1):
            old = earlier.get(label, {})
            with _naming(f'Pipe {number} ("{pipe["name"]}")'):
                pipe["properties"], options = _properties(source.get("properties") or [])
                if pipe["name"] in dict(pipes.choices()):
                    kept = old.get("options") if old.get("name") == pipe["name"] else None
                    pipe |= self.registered(pipes[pipe["name"]], options, kept, trusted)
                else:
                    pipe |= self.saved(pipe["name"], options, within)
        return stored

    def head(self, pipe: Any, number: int) -> dict[str, Any]:
        _require_keys(pipe, f"Pipe {number}", ("name", "label", "branch", "properties"))
        if not pipe.get("name"):
            raise Refused(f"Pipe {number} needs a name.")
        names = [name for name in ("name", "label", "branch") if pipe.get(name)]
        return {name: _text(pipe[name], f"Pipe {number}, {name}", 120) for name in names}

    def registered(
        self, kind: type[Pipe], given: dict[str, Any], previous: Any, trusted: bool
    ) -> dict[str, Any]:
        form = kind.form(given)
        for name, value in given.items():
            # The specification's values are all text, so a list or a mapping may come spelt as JSON.
            structured = isinstance(form.base_fields.get(name), forms.JSONField | NamesField)
            if structured and isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
                with suppress(ValueError, RecursionError):
                    given[name] = _as_json(json.loads(value))
        options = form.check(given, previous, trusted=trusted)
        return {"version": kind.version, "options": options}

    def saved(self, name: str, options: Mapping[str, Any], within: tuple[str, ...]) -> dict[str, Any]:
        if name in within or len(within) >= MAX_NESTING:
            raise Refused(f"name: A saved pipe cannot hold itself, nor lie more than {MAX_NESTING} deep.")
        known = SavedPipe.objects.filter(organization=self.organization)
        if (saved := known.filter(key=name).first()) is None:
            names = [key for key, _ in pipes.choices() if "@" not in key] + [pipe.key for pipe in known[:50]]
            raise Refused(f"name: There is no such pipe. Choose from: {', '.join(names)}.")
        if options:
            raise Refused(
                f"{next(iter(options))}: A saved pipe has no properties. Change the saved pipe itself."
            )
        version = saved.newest
        inner = self.pipes(shown_pipes(version.pipes), version.pipes, True, (*within, name))
        return {"version": version.number, "pipes": inner}


def _properties(given: Any) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The properties as they are stored, and the values of those that are options."""
    if isinstance(given, dict):
        given = [{"name": name, "value": value} for name, value in given.items()]
    if not isinstance(given, list):
        raise Refused('properties: Give a list, such as [{"name": "dataset", "value": "products"}].')
    stored, options = [], {}
    for entry in given:
        _require_keys(entry, "a property", ("name", "value", "scope"))
        name = _text(entry.get("name"), "a property's name", 200)
        if not name.startswith(BOOKKEEPING):
            if name in options:
                raise Refused(f"{name}: It is given twice.")
            options[name] = entry.pop("value", None)
        stored.append(entry)
    return stored, options


def _fields(given: Any) -> dict[str, str]:
    if not isinstance(given, Mapping):
        raise Refused('fields: Give names with a type each, such as {"price": "decimal"}.')
    for name, type in given.items():
        if _text(name, "fields", 2000) == "" or type not in list(FieldType):
            raise Refused(f'fields: "{name}" needs one of the types {", ".join(FieldType)}.')
    return dict(given)


def _require_keys(given: Any, noun: str, known: Sequence[str]) -> None:
    if not isinstance(given, Mapping):
        raise Refused(f"{noun} must be an object with: {', '.join(known)}.")
    if unknown := [name for name in given if name not in known]:
        raise Refused(f'{noun} has no "{unknown[0]}". It can have: {", ".join(known)}.')


def _text(value: Any, name: str, most: int) -> str:
    if (
        not isinstance(value, str)
        or len(value) > most
        or any(c == "\0" or "\ud800" <= c <= "\udfff" for c in value)
    ):
        raise Refused(f"{name}: Give text of at most {most:,} characters.")
    return value
