"""A dataset's fields: their list, and adding, changing and dropping one."""

from typing import Any

from django import forms
from django.db import transaction
from django.http import HttpRequest

from datasources.datasets.fields import InUse, add_field, change_field, drop_field
from datasources.datasets.retyping import Irreversible
from datasources.datasets.uses import uses_of
from datasources.models import Dataset, Field
from edl.admin import ConfinedAdmin, Panel, StyledForm, link, page
from edl.admin.lists import as_number
from edl.errors import LoadbayError, NotFound

FIELDS_PER_PAGE = 50


class FieldForm(StyledForm):
    name = forms.CharField(
        help_text="The header, as files have it. After a rename, a file may still have the old one."
    )
    type = forms.ChoiceField(
        choices=Field._meta.get_field("type").choices or (),
        help_text="Stored values are converted. If one cannot be, nothing changes.",
    )
    indexed = forms.BooleanField(required=False, help_text=Field._meta.get_field("indexed").help_text)


class ChangeForm(FieldForm):
    rename_anyway = forms.BooleanField(
        label="Rename it all the same", required=False, help_text="You then change what uses the old name."
    )
    retype_anyway = forms.BooleanField(
        label="Convert it all the same",
        required=False,
        help_text="Also where a value cannot be converted back. Each record's history keeps the old one.",
    )


class DropForm(StyledForm):
    name = forms.CharField(help_text="Type the field's name to confirm.")


class FieldPages(ConfinedAdmin):
    def field_list(self, request: HttpRequest, dataset: Dataset) -> str:
        panel = Panel(request, "fields", FIELDS_PER_PAGE)
        may_change, may_drop = (self.permits(request, action, dataset) for action in ("change", "delete"))

        def action(page: str, label: str, field: Field, offered: bool) -> str:
            return link(f"{self.url(page, dataset.pk)}?id={field.pk}", label) if offered else ""

        rows = [
            [
                field.name,
                field.type,
                field.get_typed_display(),
                field.column or "_more",
                "Key" if field.name in dataset.key_fields else "Yes" if field.indexed else "-",
                action("field", "Change", field, may_change),
                action("drop", "Drop", field, may_drop and field.name not in dataset.key_fields),
            ]
            for field in dataset.fields.all()[panel.start : panel.stop]
        ]
        headers = ["Name", "Type", "Type from", "SQL column", "Index", "", ""]
        return panel.render("Fields", headers, rows, empty="The first file that is loaded brings them.")

    @page("Add a field", permission="change")
    def field(self, request: HttpRequest, dataset: Dataset) -> Any:
        known = _chosen(request, dataset) if "id" in request.GET else None
        uses = uses_of(dataset, known.name, f"{known.name} (renamed)") if known else []
        initial = known and forms.model_to_dict(known)
        form = (ChangeForm if known else FieldForm)(request.POST or None, initial=initial)
        if known and not uses:
            del form.fields["rename_anyway"]
        if form.is_valid():
            try:
                field = _changed(known, form, request) if known else add_field(dataset, **form.cleaned_data)
            except Irreversible as error:
                form.add_error("type", f'{error} Switch on "Convert it all the same" if that is meant.')
            except InUse:
                form.add_error("name", 'The old name is in use. Switch on "Rename it all the same".')
            except LoadbayError as error:
                form.add_error(None, str(error))
            else:
                index = ", and has an index" if field.indexed else ""
                self.log_change(
                    request, dataset, done := f'The field "{field}" holds {field.type} values{index}.'
                )
                return done
        title = "Change a field" if known else "Add a field"
        return self.render(request, "datasources/field.html", dataset, title=title, form=form, uses=uses)

    @page(permission="delete")
    def drop(self, request: HttpRequest, dataset: Dataset) -> Any:
        field, form = _chosen(request, dataset), DropForm(request.POST or None)
        if form.is_valid() and form.cleaned_data["name"].split() != field.name.split():
            form.add_error("name", f'Type "{field}" to drop the field.')
        if form.is_valid():
            drop_field(field)
            self.log_change(request, dataset, done := f'The field "{field}" was dropped.')
            return done
        introduction = f'This deletes "{field}" from every record. No undo brings its values back.'
        context = {"title": "Drop a field", "submit_label": "Drop for good", "danger": True}
        context |= {"form": form, "introduction": introduction, "uses": uses_of(dataset, field.name)}
        return self.render(request, "datasources/field.html", dataset, **context)


@transaction.atomic
def _changed(field: Field, form: forms.Form, request: HttpRequest) -> Field:
    """In two steps, so that neither confirmation stands for the other."""
    given = form.cleaned_data
    changes = {name: given[name] for name in ("type", "indexed") if name in form.changed_data}
    if "name" in form.changed_data:
        change_field(field, name=given["name"], force=given.get("rename_anyway", False))
    return change_field(field, **changes, force=given["retype_anyway"], by=request.user.get_username())


def _chosen(request: HttpRequest, dataset: Dataset) -> Field:
    if field := dataset.fields.filter(pk=as_number(request.GET.get("id", ""))).first():
        return field
    raise NotFound("The dataset has no such field.")
