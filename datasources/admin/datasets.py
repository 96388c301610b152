"""The Datasets window: making a dataset, its download, and deleting it."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import FileResponse, Http404, HttpRequest, HttpResponseRedirect
from django.urls import reverse
from unfold.admin import TabularInline
from unfold.widgets import UnfoldAdminTextInputWidget

from datasources.admin.fields import FieldPages
from datasources.admin.records import RecordPages
from datasources.admin.trails import TrailPages
from datasources.datasets.export import CONTENT_TYPES, export
from datasources.datasets.schema import define_dataset, drop_dataset
from datasources.models import Dataset, Field
from edl.access import SUBMIT
from edl.admin import Menu, OwnedAdmin, Section, StyledForm, link, page
from edl.admin.deleting import consequences
from edl.downloads import download_of
from edl.errors import Refused
from edl.options import NamesField


class NewDatasetForm(forms.ModelForm):
    key_fields = NamesField(
        widget=UnfoldAdminTextInputWidget,
        help_text="The fields that together identify a record, separated by commas.",
    )


class NewFields(TabularInline):
    """Only for a new dataset. An existing one may have thousands of fields."""

    model = Field
    fields = ("name", "type")
    extra = 3
    can_delete = False
    hide_title = True
    verbose_name_plural = "Fields (a file's other columns are added when it is loaded)"

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "name":
            kwargs["widget"] = UnfoldAdminTextInputWidget
        else:
            kwargs["initial"] = "text"
        field = super().formfield_for_dbfield(db_field, request, **kwargs)
        if field:  # A table's heading labels no input.
            field.widget.attrs["aria-label"] = field.label
        return field


class DeleteForm(StyledForm):
    key = forms.CharField(label="Search key", help_text="Type the dataset's search key to confirm.")


@admin.register(Dataset)
class DatasetAdmin(RecordPages, FieldPages, TrailPages, OwnedAdmin):
    menu = Menu(Section.DATA, "database", 10)
    change_form_template = "datasources/dataset.html"
    list_display = ("key", "name", "identified_by", "organization", "browse")
    help_texts = {
        "identified_by": "The fields that together identify a record.",
        "table": "Any reporting tool can query it. It is made once the key fields have types.",
    }

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ("organization", "key", "name", *(("identified_by", "table") if obj else ("key_fields",)))

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        """Processes name a dataset by its key."""
        return ("organization", "key", "identified_by", "table") if obj else ()

    def get_inlines(self, request: HttpRequest, obj: Any) -> Any:
        return () if obj and obj.pk else (NewFields,)

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        return super().get_form(request, obj, change, form=self.form if obj else NewDatasetForm, **kwargs)

    def save_model(self, request: HttpRequest, obj: Dataset, form: Any, change: bool) -> None:
        # A load may be making the table at this moment, and that must not be written over.
        obj.save(update_fields=["name"] if change else None)

    def save_formset(self, request: HttpRequest, form: Any, formset: Any, change: bool) -> None:
        dataset, types = form.instance, {field.name: field.type for field in formset.save(commit=False)}
        define_dataset(dataset.organization, dataset.key, dataset.key_fields, types)

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any) -> Any:
        if dataset := kwargs.get("obj"):
            context["field_list"] = self.field_list(request, dataset)
        return super().render_change_form(request, context, *args, **kwargs)

    @admin.display(description="Key fields")
    def identified_by(self, dataset: Dataset) -> str:
        return ", ".join(dataset.key_fields)

    @admin.display(description="Records")
    def browse(self, dataset: Dataset) -> str:
        return link(self.url("records", dataset.pk), "Browse")

    @page("Load a file", permission=SUBMIT)
    def load(self, request: HttpRequest, dataset: Dataset) -> HttpResponseRedirect:
        return HttpResponseRedirect(f"{reverse('admin:submit')}?dataset={dataset.pk}")

    @page()
    def download(self, request: HttpRequest, dataset: Dataset) -> FileResponse:
        format = request.GET.get("format", "csv")
        name, content_type = f"{dataset.key}.{format}", CONTENT_TYPES.get(format, "")
        return download_of(lambda file: export(dataset, format, file), name, content_type)

    def _delete_view(self, request: HttpRequest, object_id: str, extra_context: Any) -> Any:
        if (dataset := self.get_object(request, object_id)) is None:
            raise Http404
        if not self.has_delete_permission(request, dataset):
            raise PermissionDenied
        going, keeping = consequences(Dataset.objects.filter(pk=dataset.pk))
        if keeping:
            raise Refused(f"The dataset is in use, so it cannot be deleted. See: {', '.join(keeping)}.")
        form = DeleteForm(request.POST or None)
        if form.is_valid() and form.cleaned_data["key"] != dataset.key:
            form.add_error("key", f'Type "{dataset.key}" to delete the dataset.')
        if form.is_valid():
            self.log_deletions(request, Dataset.objects.filter(pk=dataset.pk))
            drop_dataset(dataset)
            messages.success(request, f'The dataset "{dataset.key}" was deleted.')
            return HttpResponseRedirect(self.url("changelist"))
        lost = ", ".join(["records", "history", *map(str.lower, going)])
        introduction = f'This deletes "{dataset.key}" for good, with all of its {lost}.'
        context = {"title": "Delete the dataset", "submit_label": "Delete for good", "danger": True}
        return self.render(request, "edl/form.html", dataset, form=form, introduction=introduction, **context)
