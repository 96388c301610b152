"""The base of every window: confined to the user's organizations, and bounded in what it loads."""

from typing import Any, ClassVar

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.utils import get_fields_from_path
from django.core.exceptions import PermissionDenied
from django.db.models import JSONField, QuerySet
from django.http import HttpRequest, HttpResponseRedirect
from django.template.response import TemplateResponse
from unfold.admin import ModelAdmin, StackedInline
from unfold.mixins import DatasetModelAdminMixin

from edl.access import clients_of, visible
from edl.admin.actions import ActionsMixin
from edl.admin.deleting import consequences
from edl.admin.lists import InfinitePaginator, VisibleRelatedFilter, search_box_for
from edl.admin.navigation import Menu, show_page
from edl.admin.trees import TreeField, TreeWidget
from edl.errors import LoadbayError
from edl.models import Client, Organization


class Confined(admin.options.BaseModelAdmin):
    """Rows and choices, for windows and inlines alike."""

    admin_site: admin.AdminSite

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return visible(super().get_queryset(request), request.user)

    def choices_for(self, db_field: Any, request: HttpRequest) -> QuerySet:
        """The rows that a foreign key may point to."""
        if db_field.related_model is Client and (
            self.model is Organization or not hasattr(self.model, "organization")
        ):
            return clients_of(request.user)
        return visible(db_field.related_model._default_manager.all(), request.user)

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if isinstance(db_field, JSONField) and db_field.default is dict:
            kwargs = {"form_class": TreeField, "widget": TreeWidget} | kwargs
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        rows = kwargs.setdefault("queryset", self.choices_for(db_field, request))
        is_owner = db_field.related_model in (Client, Organization) and not db_field.null
        if is_owner and len(first := rows[:2]) == 1:
            kwargs.setdefault("initial", first[0].pk)
        if search_box := search_box_for(db_field, rows):
            kwargs.setdefault("widget", search_box)
        return super().formfield_for_foreignkey(db_field, request, **kwargs)

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        kwargs.setdefault("queryset", self.choices_for(db_field, request))
        return super().formfield_for_manytomany(db_field, request, **kwargs)


class ConfinedInline(Confined, StackedInline):
    extra = 0


class _WithoutThemeDatasets(DatasetModelAdminMixin):
    """The theme takes any form with a field called `dataset` for one of its own lists, and saves nothing."""

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        self.request = request  # The theme finds a page's scripts through it.
        return super(DatasetModelAdminMixin, self).changeform_view(request, *args, **kwargs)


class ConfinedAdmin(Confined, ActionsMixin, ModelAdmin, _WithoutThemeDatasets):
    """For any model. `edl.access.visible` says how its owner is found."""

    menu: Menu | None = None
    #: Fields that a link may filter by, beside those that the list shows or has filters for.
    list_lookups: tuple[str, ...] = ()
    #: By field, also one that is computed or read-only.
    help_texts: dict[str, str] = {}

    change_form_template = "edl/change_form.html"
    change_list_template = "edl/change_list.html"
    list_per_page = 50
    list_max_show_all = 0
    list_disable_select_all = True
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    view_on_site = False

    def render(
        self, request: HttpRequest, template: str, row: Any = None, **context: Any
    ) -> TemplateResponse:
        """A page of this window."""
        return show_page(request, template, **{"opts": self.opts, "original": row} | context)

    # Lists

    def get_paginator(self, request: HttpRequest, queryset: Any, per_page: int, *_: Any, **__: Any) -> Any:
        return InfinitePaginator(queryset, per_page, request.GET.get("p") or request.GET.get("page", ""))

    def get_list_filter(self, request: HttpRequest) -> list[Any]:
        return [
            (entry, VisibleRelatedFilter)
            if isinstance(entry, str) and get_fields_from_path(self.model, entry)[-1].is_relation
            else entry
            for entry in super().get_list_filter(request)
        ]

    def lookup_allowed(self, lookup: str, value: Any, request: Any = None) -> bool:
        """Django allows any own field, with which a hidden one could be guessed letter by letter."""
        filters = [entry[0] if isinstance(entry, tuple) else entry for entry in self.get_list_filter(request)]
        name = lookup.partition("__")[0]
        hidden = {f.name for f in self.opts.fields if not f.is_relation and not f.primary_key}
        if "\0" in str(value) or name in hidden.difference(filters, self.list_display, self.list_lookups):
            return False
        return lookup in self.list_lookups or super().lookup_allowed(lookup, value, request)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        questions = {name: action.confirm for name, action in self.declared_actions.items()}
        context = {"toolbar": list(self.toolbar(request)), "action_questions": questions}
        return super().changelist_view(request, context | (extra_context or {}))

    # Forms

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        base: Any = super().get_form(
            request, obj, change=change, **{"help_texts": self.help_texts or None} | kwargs
        )

        class Form(base):
            def clean(self) -> Any:
                cleaned = super().clean()
                _check_one_organization(self)
                if refusal := getattr(request, "refusal", ""):
                    self.add_error(None, refusal)
                return cleaned

        return Form

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any) -> Any:
        if row := kwargs.get("obj"):
            context["toolbar"] = list(self.toolbar(request, row))
        return super().render_change_form(request, context, *args, **kwargs)

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().changeform_view(request, *args, **kwargs)
        except LoadbayError as error:
            if request.method != "POST":
                messages.error(request, str(error))
                return HttpResponseRedirect(self.url("changelist"))
            # The save has rolled back. The form now fails with the reason, and keeps what was typed.
            request.refusal = str(error)  # type: ignore[attr-defined]
            return super().changeform_view(request, *args, **kwargs)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        if not self.get_queryset(request).filter(pk=form.instance.pk).exists():
            raise PermissionDenied

    # Deleting

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        going, keeping = consequences(self.model._base_manager.filter(pk__in=[row.pk for row in objs]))
        return [*map(str, objs), going], {self.opts.verbose_name_plural: len(objs)}, set(), keeping

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> Any:
        try:
            return super().delete_view(request, object_id, extra_context)
        except LoadbayError as error:
            messages.error(request, str(error))
            return HttpResponseRedirect(self.url("change", object_id))


def _check_one_organization(form: Any) -> None:
    """A member of two organizations must not open the rows of one to the members of the other."""
    owner = getattr(form.cleaned_data.get("organization"), "pk", None)
    owner = owner or getattr(form.instance, "organization_id", None)
    for name, value in list(form.cleaned_data.items()) if owner else ():
        if isinstance(form.fields.get(name), forms.ModelChoiceField):
            rows = value if isinstance(value, QuerySet) else [value]
            if any(getattr(row, "organization_id", None) not in (None, owner) for row in rows):
                form.add_error(name, "This belongs to another organization.")


class OwnedAdmin(ConfinedAdmin):
    """For an `Owned` model. A row stays in the organization in which it was made."""

    list_display: Any = ("key", "name", "organization")
    list_filter: ClassVar[Any] = ("organization",)
    search_fields: ClassVar[Any] = ("key", "name")

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).select_related("organization")

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return [*super().get_readonly_fields(request, obj), *(["organization"] if obj else [])]


class ReadOnlyAdmin(ConfinedAdmin):
    """For rows that only the engine writes. Buttons still work."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class RequestPartAdmin(ReadOnlyAdmin):
    """For a model that is reached through its `request`."""

    ordering: ClassVar[Any] = ("-pk",)
    sortable_by: ClassVar[Any] = ()
