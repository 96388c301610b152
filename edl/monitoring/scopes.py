"""For whom the monitors look, and the lists in which apps put them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet
from django.utils.module_loading import autodiscover_modules

from edl.access import organizations_of

T = TypeVar("T")
Rows = TypeVar("Rows", bound=QuerySet)


@dataclass(frozen=True)
class Scope:
    """With no arguments it is the whole installation, as a superuser or a command sees it."""

    organizations: list[int] | None = None
    user: Any = None

    @classmethod
    def of(cls, user: Any) -> "Scope":
        if user.is_active and user.is_superuser:
            return cls()
        return cls(list(organizations_of(user).values_list("pk", flat=True)), user)

    @property
    def system(self) -> bool:
        """Whether it takes in the servers themselves."""
        return self.organizations is None

    def may(self, permission: str) -> bool:
        return self.user is None or not permission or self.user.has_perm(permission)

    def owned(self, rows: Rows, organization: str = "organization") -> Rows:
        """`organization` is the path from a row to its owner."""
        return rows if self.system else rows.filter(**{f"{organization}__in": self.organizations})


Monitor = Callable[[Scope], Iterable[T]]


class Monitors(Generic[T]):
    """Functions of one kind. Each confines its rows to the scope, and makes a fixed number of queries."""

    def __init__(self) -> None:
        self._permissions: dict[Monitor[T], str] = {}

    def __call__(self, permission: str = "") -> Callable[[Monitor[T]], Monitor[T]]:
        """The decorator. A user who lacks the permission is shown nothing of the function."""

        def register(monitor: Monitor[T]) -> Monitor[T]:
            self._permissions[monitor] = permission
            return monitor

        return register

    def within(self, scope: Scope) -> list[Monitor[T]]:
        autodiscover_modules("monitors")
        return [monitor for monitor, permission in self._permissions.items() if scope.may(permission)]

    def collect(self, scope: Scope) -> Iterator[T]:
        for monitor in self.within(scope):
            yield from monitor(scope)
