"""The form that submits a file to a dataset, old or new, or to a Process."""

from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpResponse, HttpResponseRedirect
from django.urls import reverse

from datasources.datasets.loading import process_of
from datasources.datasets.plain_loads import plain_load
from datasources.datasets.records import has_records
from datasources.models import Dataset, Field
from edl.access import SUBMIT, visible
from edl.admin import DropWidget, Menu, Section, StyledForm, show_page, site_page
from edl.admin.lists import as_number, search_box_for
from edl.admin.option_inputs import OptionInput
from edl.admin.processes import READING
from edl.admin.widgets import show_when
from edl.engine.inline import add_request
from edl.errors import LoadbayError, Refused
from edl.models import Organization, Process, Request
from edl.models.keys import validate_key
from edl.options import MappingField, NamesField
from edl.values import FieldType

#: The fields that each kind of destination shows. All but `types` are then required.
NEEDS = {"dataset": ("dataset",), "new": ("key", "key_fields", "types"), "process": ("process",)}
TYPES = MappingField(
    values=forms.ChoiceField(choices=[(type.value, type.value) for type in FieldType]),
    required=False,
    label="Field types",
    help_text=f"Any of {', '.join(FieldType)}. A CSV column that is not listed is text.",
)


def check_size(file: Any) -> None:
    if file.size > settings.LOADBAY_MAX_BODY_MB << 20:
        raise forms.ValidationError(f"The file is larger than {settings.LOADBAY_MAX_BODY_MB:,} MB. Split it.")


class SubmitForm(StyledForm):
    file = forms.FileField(
        widget=DropWidget,
        validators=[check_size],
        help_text="CSV, a workbook, JSON, XML, Parquet, EDIFACT or fixed-width text, also as zip or gzip.",
    )
    into = forms.ChoiceField(help_text="Where the file's items go.")
    dataset: Any = forms.ModelChoiceField(None, help_text="Records with the same key are updated.")
    process: Any = forms.ModelChoiceField(None, help_text="It decides what is done with the items.")
    key = forms.CharField(
        label="Search key", max_length=120, validators=[validate_key], help_text="Names the new dataset."
    )
    key_fields = NamesField(help_text="The columns that together identify a record, separated by commas.")
    types = OptionInput("types", TYPES)
    organization: Any = forms.ModelChoiceField(
        None, required=False, help_text="The owner of a new dataset, or of a system-wide Process's Request."
    )
    dry_run = forms.BooleanField(
        required=False, help_text="First show what would change. Apply then runs it, with no second upload."
    )
    format = forms.ChoiceField(
        label="Type of data", required=False, help_text="Needed only if it is misjudged."
    )

    def __init__(self, user: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.user = user
        fields: Any = self.fields
        rows: Any
        for owner, name, rows in (
            (Field, "dataset", Dataset.objects.all()),
            (Request, "process", Process.objects.filter(has_input=True)),
            (Request, "organization", Organization.objects.all()),
        ):
            rows = visible(rows, user)
            fields[name].widget = search_box_for(owner._meta.get_field(name), rows) or fields[name].widget
            fields[name].queryset = rows
        offered = {
            "dataset": fields["dataset"].queryset.exists() and "An existing dataset",
            "new": user.has_perm("datasources.add_dataset") and "A new dataset",
            "process": "A Process",
        }
        fields["into"].choices = [(kind, label) for kind, label in offered.items() if label]
        for kind, names in NEEDS.items():
            for name in names:
                show_when(fields[name], name, "into", kind)
                fields[name].required &= not self.is_bound or self.data.get("into") == kind
        show_when(fields["organization"], "organization", "into", "new", "process")
        self.own = list(fields["organization"].queryset[:2])
        if len(self.own) == 1:
            del fields["organization"]
        fields["format"].choices = READING.choices()
        fields.update(READING.all_inputs())

    def main_fields(self) -> list[forms.BoundField]:
        return [field for field in self if not field.name.startswith("format")]

    def reading_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name.startswith("format")]

    def clean_types(self) -> dict[str, str]:
        try:
            typed = self.cleaned_data["types"] if self.data.get("into") == "new" else ""
            return self.fields["types"].given(typed or "")  # type: ignore[attr-defined]
        except Refused as error:
            raise forms.ValidationError(str(error)) from None

    def clean(self) -> None:
        self.reading = READING.collect(self, self.cleaned_data.get("format", ""), {}, self.user.is_superuser)

    def submit(self) -> Request:
        given = self.cleaned_data
        if given["into"] == "new":
            to = self._new_dataset(organization := self._organization())
        elif given["into"] == "dataset":
            to, organization = {"process": process_of(given["dataset"])}, given["dataset"].organization
        else:
            to, organization = {"process": given["process"]}, given["process"].organization
        return add_request(
            data=given["file"],
            organization=organization or self._organization(),
            format=given["format"],
            format_options=self.reading,
            submitted_by=self.user.get_username(),
            dry_run=given["dry_run"],
            **to,
        )

    def _organization(self) -> Organization:
        if chosen := self.cleaned_data.get("organization"):
            return chosen
        if len(self.own) == 1:
            return self.own[0]
        if not self.own and self.user.is_superuser:
            return Organization.objects.named()
        raise Refused("Choose the organization.")

    def _new_dataset(self, organization: Organization) -> dict[str, Any]:
        given = self.cleaned_data
        known = Dataset.objects.filter(organization=organization, key=given["key"]).first()
        if known and has_records(known):
            raise Refused(f'There is a dataset "{known.key}" already. Load into it, or choose another key.')
        return plain_load(organization, given["key"], given["key_fields"], given["types"], given["dry_run"])


@site_page(
    "submit/", "submit", permission=SUBMIT, menu=Menu(Section.INBOUND, "upload_file", 7, "Submit a file")
)
def submit_file(request: Any) -> HttpResponse:
    if request.method == "POST":
        form = SubmitForm(request.user, request.POST, request.FILES)
    else:
        chosen = {
            name: as_number(request.GET[name]) for name in ("dataset", "process") if name in request.GET
        }
        form = SubmitForm(request.user, initial=chosen | {"into": next(iter(chosen), None)})
    if form.is_valid():
        try:
            return HttpResponseRedirect(reverse("admin:edl_request_change", args=[form.submit().pk]))
        except LoadbayError as error:
            form.add_error(None, str(error))
    context = {"title": "Submit a file", "form": form, "submit_label": "Submit"}
    context["reading_open"] = any(field.errors for field in form.reading_fields())
    return show_page(request, "datasources/submit.html", **context)
