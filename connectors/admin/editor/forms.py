"""The editor's forms: one for what is edited as a whole, and one for each pipe."""

from collections.abc import Mapping
from typing import Any

from django import forms

from connectors.admin.editor.rows import RowsInput
from connectors.descriptors import BOOKKEEPING
from connectors.pipes.base import Pipe, pipes
from datasources.admin.submitting import TYPES
from edl.access import organizations_of
from edl.admin import OptionSet, StyledForm
from edl.admin.widgets import style
from edl.errors import Refused
from edl.models.keys import validate_key
from edl.options import MappingField, SecretField


class HeadForm(StyledForm):
    """For a saved pipe."""

    organization: Any = forms.ModelChoiceField(None, help_text="Only its members see this.")
    key = forms.CharField(
        label="Name", max_length=120, validators=[validate_key], help_text="Connectors use it by this name."
    )
    description = forms.CharField(
        required=False,
        max_length=10_000,
        strip=False,
        widget=forms.Textarea,
        help_text="What it is for.",
    )

    def __init__(self, user: Any, row: Any, data: Any = None, initial: Any = None) -> None:
        super().__init__(data, initial=initial)
        choice: Any = self.fields["organization"]
        choice.queryset = organizations_of(user)
        if row:
            self.initial.update(organization=row.organization_id, key=row.key)
            choice.disabled = self.fields["key"].disabled = True
        elif len(own := choice.queryset[:2]) == 1:
            self.initial["organization"] = own[0].pk


class ConnectorHeadForm(HeadForm):
    field_order = ["organization", "key", "name"]

    key = forms.CharField(
        label="Id", max_length=120, validators=[validate_key], help_text="Such as acme.prices. It stays."
    )
    name = forms.CharField(required=False, max_length=200, help_text="Shown in place of the id.")
    types = RowsInput("types", TYPES)

    def clean_types(self) -> Any:
        try:
            return self.fields["types"].given(self.cleaned_data["types"])  # type: ignore[attr-defined]
        except Refused as error:
            raise forms.ValidationError(str(error)) from None


class PipeForm(StyledForm):
    """`origin` is the stored pipe that it started from. Its secrets stay with it wherever it is moved."""

    label = forms.CharField(required=False, max_length=120, help_text="Names it in counts and messages.")
    branch = forms.CharField(
        required=False, max_length=120, help_text="A branch of an earlier Split. Empty is the main line."
    )

    def __init__(
        self, uid: str, name: str, origin: Mapping[str, Any], data: Any, *, bound: bool, trusted: bool = False
    ) -> None:
        initial = {key: origin.get(key) for key in ("label", "branch")}
        super().__init__(data if bound else None, prefix=uid, initial=initial)
        self.name, self.origin, self.trusted = name, origin, trusted
        self.kind = pipes[name] if name in dict(pipes.choices()) else None
        self.summary = self.kind.label if self.kind else "A saved pipe"
        if self.kind:
            self._add_options(self.kind, data)

    def _add_options(self, kind: type[Pipe], data: Any) -> None:
        start, stored = f"option-{self.name}-", self.origin.get("options", {})
        chosen = {
            name: data[key]
            for name in kind.Options.base_fields
            if (key := self.add_prefix(start + name)) in data
        }
        form = kind.form(stored | chosen)
        self.previous = stored if form is kind.form(stored) else {}
        self.options = OptionSet("option", "", pipes, lambda key: form)
        self.initial.update(self.options.initial(self.name, self.previous | chosen))
        for key, field in self.options.inputs(self.name, switched=False).items():
            name, option = key.removeprefix(start), field.option
            if isinstance(option, MappingField):
                field = RowsInput(name, option)
            elif type(field.widget) is forms.TextInput and "\n" in str(self.initial.get(key)):
                field.widget = forms.Textarea()  # A browser takes the line breaks out of a plain input.
                style(field)
            if name == "dataset":
                field.widget.attrs["list"] = "lb-datasets"
            if (
                isinstance(option, forms.ChoiceField)
                and name in kind.Options.base_fields
                and "form" in vars(kind)
            ):
                field.widget.attrs["data-redraw"] = True
                field.widget.choices = [("", "Select value"), *option.choices]  # type: ignore[misc]
            self.fields[key] = field
        self.order_fields([key for key in self.fields if key.startswith(start)])

    def clean(self) -> None:
        self.stored: dict[str, Any] = {"name": self.name}
        self.stored |= {key: value for key in ("label", "branch") if (value := self.cleaned_data.get(key))}
        options, known = {}, {}
        if self.kind:
            options = self.options.collect(self, self.name, self.previous, self.trusted)
            known = self.options.form(self.name).base_fields
            self.stored |= {"version": self.kind.version, "options": options}
        # What the page does not show, such as scopes, stays as it was.
        kept = [
            entry
            for entry in self.origin.get("properties", ())
            if entry["name"].startswith(BOOKKEEPING)
            or entry["name"] in options
            or (entry["name"] in known and not isinstance(known[entry["name"]], SecretField))
        ]
        named = {entry["name"] for entry in kept}
        self.stored["properties"] = kept + [{"name": name} for name in options if name not in named]
