"""Extensions, registered under search keys. The database holds those keys, never import paths."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from importlib.metadata import entry_points
from typing import Any, ClassVar, Generic, TypeVar

from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import autodiscover_modules

from edl.errors import NotFound
from edl.options import OptionsForm


class Extension:
    """A class that users choose by its search key and set up through its `Options` form."""

    registry: ClassVar["Registry"]
    search_key: ClassVar[str] = ""
    label: ClassVar[str] = ""
    Options: ClassVar[type[OptionsForm]] = OptionsForm

    def __init__(self, options: Mapping[str, Any] | None = None) -> None:
        self.options = self.Options.load(options or {})


E = TypeVar("E", bound=Extension)


class Registry(Generic[E]):
    """All the extensions of one kind. Making one lets `register` take subclasses of `base`."""

    def __init__(self, base: type[E], noun: str) -> None:
        self.noun = noun
        self._classes: dict[str, type[E]] = {}
        base.registry = self

    def add(self, key: str, extension: type[E]) -> None:
        if self._classes.setdefault(key, extension) is not extension:
            raise ImproperlyConfigured(f'Two classes are registered as the {self.noun} "{key}".')

    def remove(self, key: str) -> None:
        del self._classes[key]

    def __iter__(self) -> Iterator[type[E]]:
        _discover()
        return iter(list(self._classes.values()))

    def __getitem__(self, key: str) -> type[E]:
        _discover()
        if key not in self._classes:
            known = ", ".join(sorted(self._classes))
            raise NotFound(f'There is no {self.noun} "{key}". Choose from: {known}.')
        return self._classes[key]

    def choices(self) -> list[tuple[str, str]]:
        return sorted((extension.search_key, extension.label or extension.search_key) for extension in self)


def register(key: str) -> Callable[[type[E]], type[E]]:
    """Make the decorated class available under `key`, among the extensions of its kind."""

    def decorate(extension: type[E]) -> type[E]:
        extension.search_key = key
        extension.registry.add(key, extension)
        return extension

    return decorate


@cache
def _discover() -> None:
    autodiscover_modules("processors")
    for entry_point in entry_points(group="loadbay.extensions"):
        entry_point.load()
