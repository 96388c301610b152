"""An extension's Options form as ordinary fields, which follow the extension that is chosen."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from django import forms
from django.contrib import admin
from django.forms.utils import pretty_name
from django.http import HttpRequest
from unfold.widgets import UnfoldAdminSelectWidget

from edl.admin.display import facts
from edl.admin.option_inputs import OptionInput
from edl.admin.widgets import show_when
from edl.errors import NotFound, Refused
from edl.options import InvalidOptions, OptionsForm, SecretField
from edl.registry import Registry


@dataclass(frozen=True)
class OptionSet:
    """The options in the JSON field `field`, of the extension whose key is in the field `chooser`.

    Their inputs are named `<field>-<extension key>-<option>`.
    """

    field: str
    chooser: str
    registry: Registry
    #: The form for a key, if it is not the extension's `Options`. With `blank`, it is asked for "" too.
    form_of: Callable[[str], type[OptionsForm]] | None = None
    #: The label for choosing no extension, where that is allowed.
    blank: str = ""

    def form(self, key: str) -> type[OptionsForm]:
        try:
            return self.form_of(key) if self.form_of else self.registry[key].Options
        except NotFound:
            return OptionsForm

    def choices(self, current: str = "") -> list[tuple[str, str]]:
        offered = {e.search_key for e in self.registry if getattr(e, "selectable", True)} | {current}
        return [("", self.blank or "Select value"), *(c for c in self.registry.choices() if c[0] in offered)]

    def inputs(self, key: str, switched: bool = True) -> dict[str, OptionInput]:
        inputs = {}
        for name, option in self.form(key)().fields.items() if key or self.blank else ():
            inputs[full := f"{self.field}-{key}-{name}"] = OptionInput(name, option)
            if switched:
                show_when(inputs[full], full, self.chooser, key)
        return inputs

    def all_inputs(self, current: str = "") -> dict[str, OptionInput]:
        return {name: field for key, _ in self.choices(current) for name, field in self.inputs(key).items()}

    def initial(self, key: str, stored: Mapping[str, Any]) -> dict[str, Any]:
        shown = self.form(key).dump(stored)
        return {f"{self.field}-{key}-{name}": value for name, value in shown.items() if value is not None}

    def collect(self, form: Any, key: str, previous: Mapping[str, Any], trusted: bool) -> dict[str, Any]:
        """In a form's `clean`, return the options as they are stored. Faults are put on their fields."""
        prefix, options = f"{self.field}-{key}-", self.form(key)
        try:
            return options.check(dict(_given(form, prefix, options, previous)), previous, trusted=trusted)
        except InvalidOptions as error:
            for name, message in error.errors.items():
                form.add_error(prefix + name if prefix + name in form.fields else None, message)
        except Refused as error:
            form.add_error(None, str(error))
        return dict(previous)

    def summary(self, key: str, stored: Mapping[str, Any]) -> str:
        """The options for someone who may only look."""
        fields = self.form(key).base_fields
        return facts(
            {
                str(fields[name].label or pretty_name(name)): "Stored"
                if isinstance(fields[name], SecretField)
                else OptionInput(name, fields[name]).prepare_value(value)
                for name, value in self.form(key).dump(stored).items()
                if value not in (None, "", [], {})
            }
        )


def _given(
    form: Any, prefix: str, options: type[OptionsForm], previous: Mapping[str, Any]
) -> Iterator[tuple[str, Any]]:
    for name, option in options.base_fields.items():
        if (field := form.fields.get(prefix + name)) is None:
            yield name, options.dump(previous).get(name)
            continue
        typed = form.cleaned_data.get(prefix + name)
        if isinstance(option, SecretField):
            removed = form.data.get(f"{form.add_prefix(prefix + name)}-remove")
            yield name, typed or ("" if previous.get(name) and not removed else None)
        elif name in previous or field.has_changed(field.initial, typed):
            try:
                yield name, field.given(typed)
            except Refused as error:
                raise InvalidOptions({name: str(error)}) from None


class OptionsMixin(admin.options.BaseModelAdmin):
    """For a window or an inline. Where `fields` or `fieldsets` name a set's field, its inputs appear."""

    option_sets: tuple[OptionSet, ...] = ()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for options in self.option_sets:
            label = self.model._meta.get_field(options.field).verbose_name
            shown = admin.display(description=label)(partial(_summary, options))
            setattr(self, f"{options.field}_shown", shown)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return [*super().get_readonly_fields(request, obj), *(f"{o.field}_shown" for o in self.option_sets)]

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        places: dict[Any, list[str]] = {f"{o.field}_shown": [] for o in self.option_sets} | {
            options.field: [f"{options.field}_shown"] if inputs is None else list(inputs)
            for options, inputs in self._option_inputs(request, obj)
        }
        expanded = [
            (title, {**more, "fields": [new for old in more["fields"] for new in places.get(old, [old])]})
            for title, more in super().get_fieldsets(request, obj)
        ]
        return [(title, more) for title, more in expanded if more["fields"]]

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        return super().get_form(request, obj, change, **self._with_options(request, obj, kwargs))  # type: ignore[misc]

    def get_formset(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> Any:
        return super().get_formset(request, obj, **self._with_options(request, obj, kwargs))  # type: ignore[misc]

    def _current(self, options: OptionSet, obj: Any) -> str:
        return getattr(obj, options.chooser) if isinstance(obj, self.model) else ""

    def _option_inputs(self, request: HttpRequest, obj: Any) -> Iterator[tuple[OptionSet, Any]]:
        fixed = self.get_readonly_fields(request, obj)
        for options in self.option_sets:
            if options.field in fixed or (obj and not self.has_change_permission(request, obj)):
                yield options, None
            elif options.chooser in fixed:
                yield options, options.inputs(self._current(options, obj), switched=False)
            else:
                yield options, options.all_inputs(self._current(options, obj))

    def _with_options(self, request: HttpRequest, obj: Any, kwargs: dict[str, Any]) -> dict[str, Any]:
        if kwargs.get("fields", ()) is None:  # Django only asks which fields the model has.
            return kwargs
        edited = {
            options: inputs for options, inputs in self._option_inputs(request, obj) if inputs is not None
        }
        members: dict[str, Any] = {"option_sets": list(edited), "trusted": request.user.is_superuser}
        for options, inputs in edited.items():
            members |= inputs
            if options.chooser not in self.get_readonly_fields(request, obj):
                chooser: Any = self.model._meta.get_field(options.chooser)
                members[options.chooser] = forms.ChoiceField(
                    choices=options.choices(self._current(options, obj)),
                    required=not options.blank,
                    label=pretty_name(chooser.verbose_name),
                    initial=chooser.get_default(),
                    help_text=chooser.help_text,
                    widget=UnfoldAdminSelectWidget,
                )
        return kwargs | {"form": type("Form", (_WithOptions, kwargs.get("form", self.form)), members)}


def _summary(options: OptionSet, row: Any) -> str:
    return options.summary(getattr(row, options.chooser), getattr(row, options.field))


class _WithOptions(forms.ModelForm):
    option_sets: list[OptionSet]
    trusted: bool

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for options in self.option_sets:
            stored = getattr(self.instance, options.field)
            self.initial.update(options.initial(getattr(self.instance, options.chooser), stored))

    def clean(self) -> Any:
        for options in self.option_sets:
            before = getattr(self.instance, options.chooser)
            if options.chooser not in self.errors:
                key = self.cleaned_data.get(options.chooser, before)
                previous = getattr(self.instance, options.field) if key == before else {}
                setattr(self.instance, options.field, options.collect(self, key, previous, self.trusted))
        return super().clean()
