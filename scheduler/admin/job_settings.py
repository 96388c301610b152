"""A job's settings document as a form. Only the fields that were edited are saved."""

import json
from typing import Any

from django import forms

from edl.admin import StyledForm
from edl.admin.widgets import style
from edl.api.bodies import parse_document
from edl.api.errors import ApiError
from scheduler.jobs.date_ranges import read_moment, written
from scheduler.models import Job

_PROP = "prop-"


class MomentField(forms.CharField):
    """In UTC, whatever the site's time zone."""

    def __init__(self, label: str, help_text: str) -> None:
        widget = forms.TextInput({"type": "datetime-local", "step": 1})
        super().__init__(
            label=label, help_text=help_text, required=False, widget=widget, show_hidden_initial=True
        )

    def to_python(self, value: Any) -> str:
        text = super().to_python(value)
        if text and read_moment(text) is None:
            raise forms.ValidationError("Write a time such as 2026-04-22T00:00:00.")
        return written(read_moment(text))


class SettingsForm(StyledForm):
    """Each field carries the value that the page showed, since a run may end while the page is open."""

    previous_end = MomentField(
        "Previous end date (UTC)", "The next run starts here. Leave it empty to start from 1970."
    )
    custom_start = MomentField(
        "Custom range: start (UTC)", "A custom range is used until a run has succeeded with it."
    )
    custom_end = MomentField("Custom range: end (UTC)", "It leaves the previous end date as it is.")
    new_name = forms.CharField(label="New prop: name", required=False, help_text="Such as page-size.")
    new_value = forms.CharField(label="New prop: value", required=False, help_text="Each run is given it.")
    new_is_json = forms.BooleanField(
        label="The value is not text", required=False, help_text="Read it as JSON: 500, true or [1, 2]."
    )

    def __init__(self, job: Job, data: Any = None) -> None:
        dates = {name: written(getattr(job, name)) for name in ("previous_end", "custom_start", "custom_end")}
        super().__init__(data, initial=dates)
        for name, value in job.props.items():
            # A text input would drop line breaks.
            is_text = isinstance(value, str) and value.isprintable()
            field = self.fields[_PROP + name] = forms.CharField(
                label=f"Prop {name}",
                initial=value if is_text else json.dumps(value, ensure_ascii=False),
                required=False,
                strip=False,
                show_hidden_initial=True,
                help_text=("" if is_text else "Written as JSON. ") + "Empty the field to remove the prop.",
            )
            field.is_json = not is_text  # type: ignore[attr-defined]
            style(field)
        self.order_fields([name for name in self.fields if not name.startswith("new_")])

    def clean(self) -> None:
        given, edited = self.cleaned_data, set(self.changed_data)
        props = {
            name.removeprefix(_PROP): self._value(name, self.fields[name].is_json)  # type: ignore[attr-defined]
            for name in edited
            if name.startswith(_PROP)
        }
        if bool(given.get("new_name")) != bool(given.get("new_value")):
            self.add_error("new_value" if given.get("new_name") else "new_name", "Give a name and a value.")
        elif name := given.get("new_name"):
            props[name] = self._value("new_value", given["new_is_json"])
        #: What to pass to `change_settings`.
        self.changes: dict[str, Any] = {"props": props}
        if "previous_end" in edited:
            self.changes["previousEndDate"] = given.get("previous_end")
        if edited & {"custom_start", "custom_end"}:
            dates = {"start": given.get("custom_start"), "end": given.get("custom_end")}
            self.changes["customDateRange"] = dates if any(dates.values()) else None

    def _value(self, name: str, is_json: bool) -> Any:
        text = self.cleaned_data.get(name)
        if not text or not is_json:
            return text or None
        try:
            return parse_document(text, "The value")
        except ApiError:
            self.add_error(name, 'Write JSON, such as 500, true, [1, 2] or "a text".')
            return None
