"""One option as a field of a page. It only carries what was typed: its Options form does the checking."""

import copy
from typing import Any

from django import forms
from django.forms.utils import pretty_name

from edl.admin.trees import TreeField, TreeWidget, read_tree
from edl.admin.widgets import style
from edl.errors import Refused
from edl.options import MappingField, SecretField


class OptionInput(forms.Field):
    def __init__(self, name: str, option: forms.Field) -> None:
        self.option = option
        #: Names with a plain value each are written one to a line.
        self.in_lines = isinstance(option, MappingField) and not isinstance(
            option.values, MappingField | None
        )
        lines = " One to a line, as name: value." if self.in_lines else ""
        super().__init__(
            required=option.required and not isinstance(option, forms.BooleanField),
            label=option.label or pretty_name(name),
            initial=option.initial,
            help_text=f"{option.help_text}{lines}".strip(),
            widget=TreeWidget
            if isinstance(option, MappingField) and not self.in_lines
            else copy.deepcopy(option.widget),
        )
        style(self)

    def clean(self, value: Any) -> Any:
        return value.replace("\r\n", "\n") if isinstance(value, str) else value

    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, str) or value is None:
            return value
        if self.in_lines:
            return "\n".join(f"{name}: {entry}" for name, entry in value.items())
        return self.option.prepare_value(value)

    def has_changed(self, initial: Any, data: Any) -> bool:
        if isinstance(self.option, SecretField):
            return bool(data) or (data is None and bool(initial))
        if isinstance(self.widget, TreeWidget):
            return TreeField().has_changed(initial or {}, data or "{}")
        if isinstance(self.option, forms.JSONField):
            return (self.prepare_value(initial) or "") != (self.clean(data) or "")
        return self.option.has_changed(initial, data)

    def given(self, typed: Any) -> Any:
        """What was typed, as YAML would give it."""
        if not isinstance(self.option, forms.JSONField) or typed is None:
            return typed
        if self.in_lines:
            lines = [line.partition(":") for line in typed.splitlines() if line.strip()]
            if not all(name.strip() and colon for name, colon, _ in lines):
                raise Refused("Write each line as name: value.")
            return {name.strip(): value.strip() for name, _, value in lines}
        return read_tree(typed)
