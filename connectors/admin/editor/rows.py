"""A mapping as rows of plain inputs, so that nobody has to write JSON."""

from typing import Any

from django import forms
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from edl.admin.option_inputs import OptionInput
from edl.admin.trees import read_value, spelt_value
from edl.errors import Refused
from edl.options import MappingField, NamesField


class RowsWidget(forms.Widget):
    def __init__(self, columns: tuple[str, ...]) -> None:
        super().__init__({"class": ""})
        self.columns = columns

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[list[str]]:
        cells, width = data.getlist(name), len(self.columns)
        rows = [cells[start : start + width] for start in range(0, len(cells) - width + 1, width)]
        return [row for row in rows if any(row)]

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        blank = [""] * len(self.columns)
        rows = [list(zip(self.columns, row, strict=True)) for row in (blank, *(value or ()))]
        return render_to_string("connectors/rows.html", {"name": name, "rows": rows})


class RowsInput(OptionInput):
    """A mapping of mappings has a column more."""

    def __init__(self, name: str, option: MappingField) -> None:
        super().__init__(name, option)
        nested = isinstance(option.values, MappingField)
        self.leaf = option.values.values if isinstance(option.values, MappingField) else option.values
        self.widget = RowsWidget(("Name", "From", "To") if nested else ("Name", "Value"))
        # What follows a colon is an example in JSON.
        self.help_text = str(option.help_text).partition(": {")[0].removesuffix(".") + "."

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        if len(self.widget.columns) == 2:
            return [[name, self._spelt(entry)] for name, entry in value.items()]
        return [[name, old, self._spelt(new)] for name, table in value.items() for old, new in table.items()]

    def has_changed(self, initial: Any, data: Any) -> bool:
        return (self.prepare_value(initial) or []) != data

    def given(self, typed: Any) -> Any:
        mapping: dict[str, Any] = {}
        for *path, name, text in typed or ():
            if not (path[0] if path else name).strip():
                raise Refused("Each row needs a name.")
            inner = mapping.setdefault(path[0], {}) if path else mapping
            if name in inner:
                raise Refused(f'"{name}" has two rows.')
            inner[name] = text if self.leaf else read_value(text)
        return mapping

    def _spelt(self, value: Any) -> str:
        if isinstance(self.leaf, NamesField):
            return self.leaf.prepare_value(value)
        return value if self.leaf and isinstance(value, str) else spelt_value(value)
