"""Paging and filtering that cost the same however many rows there are."""

from functools import cached_property
from typing import Any

from django.contrib import admin
from django.contrib.admin.widgets import AutocompleteSelect
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet

from edl.access import visible

#: How far past the current page rows are counted.
LOOK_AHEAD = 1000
LAST_PAGE = 2000
#: A menu with more rows than this becomes a search box, and a filter shows no more.
MENU_ROWS = 100


def as_number(text: str) -> int:
    """The id that someone typed, or 0, which no row has."""
    text = text.strip()
    return int(text) if text.isdecimal() and len(text) < 18 else 0


def page_number(asked: str) -> int:
    return min(as_number(asked), LAST_PAGE) or 1


def search_box_for(db_field: Any, rows: QuerySet) -> AutocompleteSelect | None:
    """The widget for a foreign key's choices, if they are too many for a menu."""
    if admin.site.is_registered(db_field.related_model) and count_up_to(rows, MENU_ROWS + 1) > MENU_ROWS:
        return AutocompleteSelect(db_field, admin.site)
    return None


def count_up_to(rows: QuerySet, limit: int) -> int:
    return rows.order_by().values("pk")[:limit].count()


def searched_once(rows: QuerySet, condition: Q) -> QuerySet:
    """A list is counted and then fetched. If few rows match, each of those would read the whole table."""
    found = rows.filter(condition)
    few = list(found.order_by().values_list("pk", flat=True)[: LOOK_AHEAD + 1])
    return found if len(few) > LOOK_AHEAD else rows.filter(pk__in=few)


class InfinitePaginator(Paginator):
    """Counts only a little past the page that is asked for. By this name, the theme shows no total."""

    template_name = "edl/pagination.html"

    def __init__(self, rows: Any, per_page: int, asked: str = "") -> None:
        super().__init__(rows, per_page)
        self.counted = (page_number(asked) - 1) * per_page + LOOK_AHEAD

    @cached_property
    def count(self) -> int:
        return count_up_to(self.object_list, self.counted + 1)  # type: ignore[arg-type]

    @property
    def total(self) -> str:
        return f"more than {self.counted:,}" if self.count > self.counted else f"{self.count:,}"


class VisibleRelatedFilter(admin.RelatedFieldListFilter):
    def field_choices(self, field: Any, request: Any, model_admin: Any) -> list[tuple[Any, Any]]:
        rows = visible(field.related_model._default_manager.all(), request.user)
        return [(row.pk, str(row)) for row in rows[:MENU_ROWS]]

    def has_output(self) -> bool:
        # Django does not apply a filter that it does not show.
        return bool(self.used_parameters) or super().has_output()
