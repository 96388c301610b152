"""The kinds of things that `loadbay run` and `POST …/runs` bring up to date. Each app registers its own."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from django.db.models import Model

from edl.registry import Extension, Registry


@dataclass(frozen=True)
class Result:
    successful: bool
    message: str


class Runnable(Extension, ABC):
    """A kind, such as `stream`. Its rows have a `key` and an `organization`."""

    model: ClassVar[type[Model]]

    @abstractmethod
    def start(self, row: Any, *, everything: bool) -> None:
        """Queue the work, and return at once. With `everything`, take every record, changed or not."""

    @abstractmethod
    def finish(self, row: Any, timeout: float, tell: Callable[[str], None]) -> Result:
        """Work in this process, beside any workers, until it is up to date. `tell` hears why it waits."""


runnables = Registry(Runnable, "kind of run")  # type: ignore[type-abstract]
