"""The wizard's forms."""

from collections import Counter
from typing import Any

from django import forms
from django.conf import settings

from connectors.models import Draft
from connectors.wizard import steps
from connectors.wizard.names import suggest_fields
from connectors.wizard.profiles import Profile
from connectors.wizard.scheduling import name_pattern
from datasources.admin.submitting import check_size
from datasources.models import Dataset, Storage
from edl.access import organizations_of
from edl.admin import DropWidget, StyledForm
from edl.admin.processes import READING
from edl.admin.widgets import style
from edl.data.names import caseless, quoted
from edl.models import Organization
from edl.models.keys import validate_key
from edl.values import FieldType

#: In a column's menu. A field's own entry is its name behind `FIELD`.
NEW, LEAVE_OUT, FIELD = "new", "", "field:"
_TYPES = [(type.value, "JSON" if type == FieldType.JSON else type.value.capitalize()) for type in FieldType]


class FileForm(StyledForm):
    organization: Any = forms.ModelChoiceField(None, help_text="Whose data it is. Choose it before the file.")
    file = forms.FileField(
        widget=DropWidget({"data-submits": ""}),
        validators=[check_size],
        help_text="A workbook, CSV, JSON, XML, Parquet, EDIFACT or fixed-width text, also as zip or gzip."
        " Nothing is imported until you say so.",
    )

    def __init__(self, user: Any, *args: Any) -> None:
        super().__init__(*args)
        self.fields["organization"].queryset = organizations = organizations_of(user)  # type: ignore[attr-defined]
        self.own = list(organizations[:2])
        if len(self.own) == 1 or (not self.own and user.is_superuser):
            del self.fields["organization"]

    def owner(self) -> Organization:
        return (
            self.cleaned_data.get("organization")
            or next(iter(self.own), None)
            or Organization.objects.named()
        )


class ReadingForm(StyledForm):
    format = forms.ChoiceField(
        label="Type of data", required=False, help_text="Needed only if it is misjudged."
    )

    def __init__(self, user: Any, draft: Draft, data: Any = None) -> None:
        format = draft.format or draft.profile.get("used", {}).get("format", "")
        super().__init__(data, initial={"format": format} | READING.initial(format, draft.format_options))
        self.user = user
        self.fields["format"].choices = READING.choices()  # type: ignore[attr-defined]
        self.fields.update(READING.all_inputs())

    def clean(self) -> None:
        self.options = READING.collect(self, self.cleaned_data.get("format", ""), {}, self.user.is_superuser)


class IntoForm(StyledForm):
    into = forms.ChoiceField(
        label="Dataset",
        widget=forms.Select({"data-submits": ""}),
        help_text="A row updates the record that has its key, or else adds one.",
    )

    def __init__(self, datasets: Any, may_make: bool, chosen: Dataset | None) -> None:
        super().__init__(initial={"into": chosen.pk if chosen else NEW})
        choices = [(NEW, "A new dataset")] * may_make + [
            (row.pk, str(row)) for row in datasets.order_by("key")
        ]
        self.fields["into"].choices = choices  # type: ignore[attr-defined]


class MatchForm(StyledForm):
    """For a dataset that exists, or with None for a new one. A column's inputs are named by its number."""

    name = forms.CharField(
        label="Name", max_length=100, validators=[validate_key], help_text="The new dataset's search key."
    )

    def __init__(self, draft: Draft, dataset: Dataset | None, data: Any = None) -> None:
        super().__init__(data)
        self.dataset, self.profile = dataset, Profile.of(draft.profile)
        self.known = steps.fields_of(dataset) if dataset else {}
        if dataset:
            del self.fields["name"]
        else:
            self.fields["name"].widget.attrs["form"] = "match"
            self.initial["name"] = steps.free_key(draft, lambda key: steps.dataset_is_taken(draft, key))
        suggested = suggest_fields([column.name for column in self.profile.columns], list(self.known))
        menu = [(NEW, "Add as a new field"), (LEAVE_OUT, "Leave out")]
        menu += [(FIELD + name, f"{name} ({self._about(name)})") for name in self.known]
        for number, column in enumerate(self.profile.columns):
            inputs: dict[str, forms.Field] = {"type": forms.ChoiceField(choices=_TYPES, initial=column.type)}
            if dataset:
                chosen = FIELD + suggested[column.name] if column.name in suggested else NEW
                inputs["field"] = forms.ChoiceField(choices=menu, initial=chosen, required=False)
                inputs["type"].widget.attrs |= {
                    "data-name": f"type{number}",
                    "data-when": f"field{number}",
                    "data-is": NEW,
                }
            else:
                inputs["field"] = forms.CharField(initial=column.name, required=False, max_length=500)
                inputs["field"].widget.attrs["placeholder"] = "Left out"
                inputs["key"] = forms.BooleanField(initial=column.name == self.profile.key, required=False)
            for part, field in inputs.items():
                field.widget.attrs["aria-label"] = f"{part.capitalize()} for {column.name}"
                style(field)
                self.fields[f"{part}{number}"] = field

    def _about(self, name: str) -> str:
        return "key" if self.dataset and name in self.dataset.key_fields else self.known[name]

    def rows(self) -> list[dict[str, Any]]:
        return [
            {"column": column, "is_suggested_key": column.name == self.profile.key}
            | {part: self[f"{part}{n}"] for part in ("field", "type", "key") if f"{part}{n}" in self.fields}
            for n, column in enumerate(self.profile.columns)
        ]

    def clean(self) -> None:
        if self.errors:
            return
        given, self.matches = self.cleaned_data, []
        for number, column in enumerate(self.profile.columns):
            field = given[f"field{number}"]
            if self.dataset:
                field = column.name if field == NEW else field.removeprefix(FIELD)
            self.matches.append(
                steps.Match(column.name, field, given[f"type{number}"], bool(given.get(f"key{number}")))
            )
        taken = Counter(caseless(match.field) for match in self.matches if match.field)
        if twice := [match.column for match in self.matches if taken[caseless(match.field)] > 1]:
            self.add_error(None, f"The columns {quoted(twice)} go to the same field. Give each its own.")
        if self.dataset is None:
            if not any(match.is_key and match.field for match in self.matches):
                self.add_error(None, "Choose the key: the column, or the columns, that tell the rows apart.")
        elif lacking := [name for name in self.dataset.key_fields if caseless(name) not in taken]:
            self.add_error(None, f"Choose the column for {quoted(lacking)}, which is the dataset's key.")


class ScheduleForm(StyledForm):
    storage: Any = forms.ModelChoiceField(None, empty_label=None, help_text="Where the next files will lie.")
    path = forms.CharField(label="Folder", initial="/", help_text="In that storage.")
    filename = forms.CharField(
        label="File name", help_text="A * stands for any text. The newest match is taken."
    )
    cron = forms.ChoiceField(
        label="When",
        help_text=f"In the time zone {settings.TIME_ZONE}. The job can be given any other schedule later.",
        choices=[
            ("0 3 * * *", "Every day at 03:00"),
            ("0 * * * *", "Every hour"),
            ("*/15 * * * *", "Every 15 minutes"),
            ("0 3 * * 1", "Mondays at 03:00"),
        ],
    )

    def __init__(self, draft: Draft, data: Any = None) -> None:
        super().__init__(data, initial={"filename": name_pattern(draft.name)})
        self.storages = Storage.objects.filter(organization=draft.organization_id)
        self.fields["storage"].queryset = self.storages  # type: ignore[attr-defined]
