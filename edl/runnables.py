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
    def start(self, row: Any, *, everything: bool) -> int:
        """Queue the work, and at once return a mark by which `finish` tells it from later work.

        With `everything`, take every record, changed or not.
        """

    @abstractmethod
    def finish(self, row: Any, mark: int, timeout: float, tell: Callable[[str], None]) -> Result:
        """Work in this process, beside any workers, until it is done. `tell` hears why it is waiting."""


runnables = Registry(Runnable, "kind of run")  # type: ignore[type-abstract]
