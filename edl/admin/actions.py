"""A window's buttons, which change data and so answer only POST, and its further pages."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.admin.utils import unquote
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponseBase, HttpResponseNotAllowed, HttpResponseRedirect
from django.urls import URLPattern, path, reverse

from edl.access import STEER
from edl.errors import LoadbayError, Refused
from edl.states import Move

MOST_SELECTED = 1000
Condition = Move | Callable[[Any], Any] | None


@dataclass(frozen=True)
class Action:
    label: str
    permission: str
    when: Condition
    post: bool
    detail: bool = True
    route: str = ""
    confirm: str = ""
    danger: bool = False
    in_list: bool = False
    together: bool = False

    def applies_to(self, row: Any) -> bool:
        if isinstance(self.when, Move):
            return self.when.allowed_from(row.status)
        return self.when is None or bool(self.when(row))

    def refusal(self, row: Any) -> str:
        if self.applies_to(row):
            return ""
        state = f"while it is in {row.get_status_display()}" if isinstance(self.when, Move) else "now"
        return f'"{self.label or "This page"}" does not apply to {row} {state}.'


def button(
    label: str,
    *,
    permission: str = STEER,
    when: Condition = None,
    confirm: str = "",
    danger: bool = False,
    in_list: bool = True,
    together: bool = False,
) -> Callable:
    """Make `method(self, request, row)` a button and a list action. It returns a message or a response.

    `permission` is "view", "add", "change" or "delete" of the window, or a full name with its app.
    With `together`, the method gets a list: all the selected rows at once.
    """
    return _marking(
        Action(
            label, permission, when, True, confirm=confirm, danger=danger, in_list=in_list, together=together
        )
    )


def page(
    label: str = "", *, permission: str = "view", when: Condition = None, detail: bool = True, route: str = ""
) -> Callable:
    """Serve `method(self, request, row)`, or without `detail` `method(self, request)`. A label links to it.

    Its URL is named `admin:<app>_<model>_<method>`. It may change data only on POST.
    """
    return _marking(Action(label, permission, when, False, detail, route))


def _marking(action: Action) -> Callable:
    def decorate(method: Any) -> Any:
        method.action = action
        return method

    return decorate


class ActionsMixin(admin.ModelAdmin):
    @classmethod
    def extend(cls, method: Callable) -> Callable:
        """Let a higher app add a button or page to this window, from its own admin module."""
        setattr(cls, method.__name__, method)
        return method

    @cached_property
    def declared_actions(self) -> dict[str, Action]:
        return {
            name: member.action
            for ancestor in reversed(type(self).__mro__)
            for name, member in vars(ancestor).items()
            if callable(member) and isinstance(getattr(member, "action", None), Action)
        }

    def url(self, name: str, *args: Any) -> str:
        """The address of one of this window's pages, such as "change" or "changelist"."""
        return reverse(f"admin:{self.opts.app_label}_{self.opts.model_name}_{name}", args=args)

    def permits(self, request: HttpRequest, permission: str, row: Any = None) -> bool:
        if permission == "add":
            return self.has_add_permission(request)
        if "." in permission:
            return self.has_view_permission(request, row) and request.user.has_perm(permission)
        return getattr(self, f"has_{permission}_permission")(request, row)

    def toolbar(self, request: HttpRequest, row: Any = None) -> Iterator[tuple[Action, str]]:
        """What this user can do now to the row, or on the list, with the addresses."""
        for name, action in self.declared_actions.items():
            offered = action.label and action.detail == (row is not None)
            if offered and self.permits(request, action.permission, row) and action.applies_to(row):
                yield action, self.url(name, row.pk) if action.detail else self.url(name)

    def get_urls(self) -> list[URLPattern]:
        return [
            path(
                ("<int:object_id>/" if action.detail else "")
                + (action.route or f"{name.replace('_', '-')}/"),
                self.admin_site.admin_view(partial(self._serve, name)),
                name=f"{self.opts.app_label}_{self.opts.model_name}_{name}",
            )
            for name, action in self.declared_actions.items()
        ] + super().get_urls()

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        return super().get_actions(request) | {
            name: (partial(type(self)._press_all, name=name), name, action.label)
            for name, action in self.declared_actions.items()
            if action.in_list and self.permits(request, action.permission)
        }

    def _serve(self, name: str, /, request: HttpRequest, object_id: Any = None, **parts: Any) -> Any:
        action, row = self.declared_actions[name], None
        if action.detail and (row := self.get_object(request, unquote(str(object_id)))) is None:
            raise Http404
        if not self.permits(request, action.permission, row):
            raise PermissionDenied
        if action.post and request.method != "POST":
            return HttpResponseNotAllowed(["POST"])
        try:
            if refusal := action.refusal(row):
                raise Refused(refusal)
            result = self._run(name, request, [row] if action.detail else [], **parts)
        except LoadbayError as error:
            messages.error(request, str(error))
        else:
            if isinstance(result, HttpResponseBase):
                return result
            messages.success(request, result or f"{action.label}: done.")
        return HttpResponseRedirect(self.url("change", object_id) if row else self.url("changelist"))

    def _run(self, name: str, request: HttpRequest, rows: list[Any], **parts: Any) -> Any:
        action = self.declared_actions[name]
        result = getattr(self, name)(request, *([rows] if action.together else rows), **parts)
        if action.post and (remaining := [row for row in rows if row.pk is not None]):
            LogEntry.objects.log_actions(request.user.pk, remaining, CHANGE, action.label)  # type: ignore[arg-type]
        return result

    def _press_all(self, request: HttpRequest, rows: Any, name: str) -> None:
        action, selected = self.declared_actions[name], list(rows[: MOST_SELECTED + 1])
        if len(selected) > MOST_SELECTED:
            messages.error(request, f"Select at most {MOST_SELECTED:,} rows at a time.")
            return
        ready, refusals, done = [], [], 0
        for row in selected:
            allowed = self.permits(request, action.permission, row)
            if refusal := action.refusal(row) if allowed else f"You may not do this to {row}.":
                refusals.append(refusal)
            else:
                ready.append(row)
        for group in [ready] if action.together and ready else [[row] for row in ready]:
            try:
                self._run(name, request, group)
                done += len(group)
            except LoadbayError as error:
                refusals.append(str(error))
        if done:
            messages.success(request, f"{action.label}: done for {done:,} of {len(selected):,}.")
        if refusals:
            more = f" {len(refusals) - 3:,} more were refused." if len(refusals) > 3 else ""
            messages.error(request, " ".join(refusals[:3]) + more)
