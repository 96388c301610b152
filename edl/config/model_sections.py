"""The section for an ordinary model: one entry is one row."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, ClassVar

from django.db import models

from edl.config.entries import Entry
from edl.config.sections import OWNER_KEYS, Context, Section
from edl.errors import NotFound, Refused
from edl.options import OptionsForm
from edl.registry import Registry


class ModelSection(Section):
    """As it stands it serves a model that is `Owned`. A key that an entry leaves out gets its default.

    @register("storages")
    class Storages(ModelSection):
        model = Storage
        fields = ("name", "type", "options")
        forms = {"options": ("type", storage_types)}
    """

    model: ClassVar[type[models.Model]]
    #: Model fields, in the order of a dump. A foreign key is written as the key of its row.
    fields: ClassVar[tuple[str, ...]] = ("name",)
    #: For each field that holds options: its form, or the field that chooses an extension and the registry.
    forms: ClassVar[Mapping[str, type[OptionsForm] | tuple[str, Registry]]] = {}
    #: Keys that the subclass reads in `prepare` or `save`, and writes in `describe`.
    extra_keys: ClassVar[tuple[str, ...]] = ()
    owner_keys: ClassVar[tuple[str, ...]] = OWNER_KEYS

    def rows(self) -> models.QuerySet:
        return self.model._default_manager.order_by("client__key", "key")

    def find(self, entry: Entry, context: Context) -> Any:
        """Return the entry's row, or a new one that is not saved yet."""
        organization, key = context.organization(entry), entry.text(self.named_by)
        row = self.rows().filter(client=organization.client, key=key).first()
        if row and row.organization != organization:
            raise entry.fault(f'It belongs to the organization "{row.organization.key}".', "organization")
        return row or self.model(client=organization.client, organization=organization, key=key)

    def prepare(self, row: Any, entry: Entry, context: Context) -> None:
        """Finish a row whose `fields` are set, before it is validated."""

    def save(self, row: Any, entry: Entry, context: Context, changed: list[str]) -> None:
        """Store a valid row and what belongs to it. Called for an unchanged one too; may add to `changed`."""
        if changed or row._state.adding:
            row.save()

    def describe(self, row: Any, context: Context) -> dict[str, Any]:
        """Return a row's entry."""
        owner = context.owner_keys(row.client, row.organization)
        return {self.named_by: row.key, **owner, **self.values_of(row)}

    def apply(self, entries: list[Entry], context: Context) -> None:
        for entry in entries:
            noun = str(self.model._meta.verbose_name).lower().removeprefix("edl ")
            entry.title = f'{noun} "{entry.text(self.named_by)}"'
            if "client" in self.owner_keys and entry.get("client"):
                entry.title += f" of {entry.text('client')}"
            with entry.blame():
                entry.allow([self.named_by, *self.owner_keys, *self.fields, *self.extra_keys])
                self.apply_to(self.find(entry, context), entry, context)

    def apply_to(self, row: Any, entry: Entry, context: Context) -> None:
        created, before = row._state.adding, deepcopy(_state_of(row))
        for name in self.fields:
            if name not in self.forms:
                with entry.blame(name):
                    setattr(row, name, self._read(row, name, entry, context))
        for name, source in self.forms.items():
            chooser = source[0] if isinstance(source, tuple) else ""
            with entry.blame(chooser):
                if chooser and not _field(row, chooser).blank:
                    entry.text(chooser, getattr(row, chooser) or None)
                form = self.form_of(row, name)
            if chooser and before[chooser] != getattr(row, chooser):
                with entry.blame(chooser):
                    context.dropping_secrets(before[name])
                setattr(row, name, {})
            setattr(row, name, context.options(entry, name, form, getattr(row, name) or {}))
        self.prepare(row, entry, context)
        row.full_clean(
            [f.name for f in row._meta.fields if f.editable and f.name not in ("key", *self.fields)]
        )
        changed = [name for name, value in _state_of(row).items() if value != before[name]]
        position = len(context.changes)
        self.save(row, entry, context, changed)
        if created or changed:
            context.report(
                "Created" if created else "Updated", entry.title, "" if created else ", ".join(changed)
            )
            context.changes.insert(position, context.changes.pop())  # Ahead of the changes to its parts.

    def dump(self, context: Context) -> list[dict[str, Any]]:
        return [self.describe(row, context) for row in self.rows()]

    def form_of(self, row: Any, name: str) -> type[OptionsForm]:
        source = self.forms[name]
        if not isinstance(source, tuple):
            return source
        chooser, registry = source
        return registry[getattr(row, chooser)].Options if getattr(row, chooser) else OptionsForm

    def values_of(self, row: Any) -> dict[str, Any]:
        """The `fields` that differ from their defaults, as YAML gives them."""
        values = {}
        for name in self.fields:
            field, value = _field(row, name), getattr(row, name)
            if value == field.get_default():
                continue
            if name in self.forms:
                value = self.form_of(row, name).dump(value)
            elif field.is_relation:
                value = value.key
            elif not isinstance(value, str | int | float | list | dict | None):
                value = value.isoformat() if hasattr(value, "isoformat") else str(value)
            values[name] = value
        return values

    def related(self, row: Any, name: str, entry: Entry, context: Context) -> Any:
        """Find the row that a foreign key names, among those that the entry's organization may use."""
        model, key = _field(row, name).related_model, entry.text(name)
        rows, organization = model._default_manager, context.organization(entry)
        if hasattr(rows, "named"):
            return rows.named(key, organization)
        if found := rows.filter(organization=organization, key=key).first():
            return found
        raise NotFound(
            f'There is no {model._meta.verbose_name} "{key}" in the organization "{organization.key}".'
        )

    def _read(self, row: Any, name: str, entry: Entry, context: Context) -> Any:
        field, value = _field(row, name), entry.get(name)
        if value is None:
            return None if field.is_relation or (field.null and name in entry) else field.get_default()
        if field.is_relation:
            return self.related(row, name, entry, context)
        if isinstance(field, models.JSONField):
            return value
        if isinstance(field, models.CharField | models.TextField):
            return entry.text(name, "")
        # A form field, unlike the model's, does not round a number or guess at a boolean.
        text = entry.text(name, "")
        if not isinstance(field, models.BooleanField):
            return field.formfield().clean(text)
        if text.lower() not in ("true", "false"):
            raise Refused("Write true or false.")
        return text.lower() == "true"


def _field(row: models.Model, name: str) -> Any:
    return row._meta.get_field(name)


def _state_of(row: models.Model) -> dict[str, Any]:
    return {field.name: getattr(row, field.attname) for field in row._meta.fields}
