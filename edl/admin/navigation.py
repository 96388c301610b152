"""The sidebar. A window puts itself there with `menu = Menu(...)`, and a page with `@site_page`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import wraps
from typing import Any

from django.contrib import admin
from django.contrib.admin import AdminSite
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.text import capfirst


class Section(Enum):
    """In the order in which data flows."""

    OVERVIEW = ""
    INBOUND = "Coming in"
    PROCESSING = "Processing"
    DATA = "Data"
    OUTBOUND = "Going out"
    SCHEDULES = "Schedules"
    SETUP = "Set-up"
    ACCESS = "Access"


@dataclass(frozen=True)
class Menu:
    section: Section
    #: The name of a Material Symbol.
    icon: str
    order: int = 50
    title: str = ""


@dataclass(frozen=True)
class _Page:
    route: str
    view: Callable
    permission: str
    menu: Menu | None


_pages: dict[str, _Page] = {}


def site_page(route: str, name: str, *, permission: str, menu: Menu | None = None) -> Callable:
    """Serve a view that belongs to no model as `admin:<name>`. It confines its own rows, with `visible`."""

    def decorate(view: Callable) -> Callable:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            if not request.user.has_perm(permission):
                raise PermissionDenied
            return view(request, *args, **kwargs)

        _pages[name] = _Page(route, guarded, permission, menu)
        return view

    return decorate


def show_page(request: HttpRequest, template: str, **context: Any) -> TemplateResponse:
    """Inside the admin's frame. The template extends `edl/page.html`, or is that or `edl/form.html`."""
    return TemplateResponse(request, template, admin.site.each_context(request) | context)


def page_urls(site: AdminSite) -> list[URLPattern]:
    return [path(page.route, site.admin_view(page.view), name=name) for name, page in _pages.items()]


def sidebar(site: AdminSite, request: HttpRequest) -> list[dict[str, Any]]:
    entries = sorted(_entries(site, request), key=lambda entry: (entry[0].order, entry[1]))
    home = reverse("admin:index")
    around = [url for _, _, url in entries if request.path.startswith(url) and url != home]
    active = max(around, key=len, default=request.path)
    groups: dict[Section, list[dict[str, Any]]] = {section: [] for section in Section}
    for menu, title, url in entries:
        groups[menu.section].append(
            {"title": title, "icon": menu.icon, "link": url, "active": url == active, "has_permission": True}
        )
    return [{"title": section.value, "items": items} for section, items in groups.items() if items]


def _entries(site: AdminSite, request: HttpRequest) -> Iterator[tuple[Menu, str, str]]:
    yield Menu(Section.OVERVIEW, "home", 0), "Home", reverse("admin:index")
    for model, window in site._registry.items():
        # A window of another app, which knows no menus, must still be found.
        menu = getattr(window, "menu", Menu(Section.DATA, "table", 90))
        if menu and window.has_view_or_change_permission(request):
            opts = model._meta
            url = reverse(f"admin:{opts.app_label}_{opts.model_name}_changelist")
            yield menu, menu.title or str(capfirst(opts.verbose_name_plural)), url
    for name, page in _pages.items():
        if page.menu and request.user.has_perm(page.permission):
            yield page.menu, page.menu.title, reverse(f"admin:{name}")
