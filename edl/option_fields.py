"""Form fields that take a value as YAML and JSON give it, and as it is typed in a page."""

import csv
import io
import json
from collections.abc import Sequence
from typing import Any

from django import forms

from edl.errors import Refused

SINGLE_VALUE_FIELDS = (
    forms.CharField,
    forms.IntegerField,
    forms.DateField,
    forms.DateTimeField,
    forms.TimeField,
)


def as_form_value(name: str, field: forms.Field, value: Any) -> Any:
    """Prepare a YAML or JSON value for a Django field, which by itself makes something of anything."""
    if value is None:
        return None
    if isinstance(field, forms.BooleanField):
        if str(value).lower() not in ("true", "false"):
            raise Refused(f"{name}: Write true or false.")
        return str(value).lower() == "true"
    if isinstance(field, forms.JSONField):
        return json.dumps(value)
    if isinstance(field, SINGLE_VALUE_FIELDS):
        if isinstance(value, list | dict):
            raise Refused(f"{name}: Give a single value. Put quotes around text that starts with {{ or [.")
        return as_text(value)
    return value


def as_text(value: Any) -> str:
    return json.dumps(value) if isinstance(value, bool) else str(value)


class Flag(forms.BooleanField):
    """True or false, and false unless `initial` says otherwise."""

    def __init__(self, *, initial: bool = False, **kwargs: Any) -> None:
        super().__init__(initial=initial, **{**kwargs, "required": False})


class NamesField(forms.Field):
    """A list of distinct names. As text they are separated by commas, with quotes around one that has any."""

    def __init__(self, *, initial: Sequence[str] = (), **kwargs: Any) -> None:
        super().__init__(initial=list(initial), **kwargs)

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, list | tuple):
            return value
        csv.writer(text := io.StringIO(), lineterminator="").writerow(value)
        return text.getvalue()

    def to_python(self, value: Any) -> list[str]:
        if isinstance(value, str):
            try:
                rows = list(csv.reader(value.splitlines(), skipinitialspace=True))
            except csv.Error:
                raise forms.ValidationError("Give a list of names, separated by commas.") from None
            value = [name.strip() for row in rows for name in row if name.strip()]
        if value is None:
            return []
        if not isinstance(value, list | tuple) or any(
            name in (None, "") or isinstance(name, list | dict) for name in value
        ):
            raise forms.ValidationError("Give a list of names, such as [sku, size].")
        names: dict[str, None] = {}
        for name in map(as_text, value):
            if name in names:
                raise forms.ValidationError(f'"{name}" is in the list twice.')
            names[name] = None
        return list(names)


class MappingField(forms.JSONField):
    """Names with a value each, which the field `values` checks if it is given."""

    def __init__(self, *, values: forms.Field | None = None, **kwargs: Any) -> None:
        super().__init__(**{"initial": {}, **kwargs})
        self.values = values

    def to_python(self, value: Any) -> Any:
        mapping = super().to_python(value)
        if mapping is None:
            return {}
        if not isinstance(mapping, dict):
            raise forms.ValidationError('Give names with a value each, such as {"name": "value"}.')
        return {name: self._clean_value(name, entry) for name, entry in mapping.items()}

    def _clean_value(self, name: str, value: Any) -> Any:
        if self.values is None:
            return value
        try:
            return self.values.clean(as_form_value(name, self.values, value))
        except Refused as error:
            raise forms.ValidationError(str(error)) from None
        except forms.ValidationError as error:
            raise forms.ValidationError(f"{name}: {error.messages[0]}") from None
