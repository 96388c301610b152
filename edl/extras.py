"""The libraries that come only with an extra."""

from importlib import import_module
from types import ModuleType

from edl.errors import Refused


def missing_extra(extra: str, subject: str) -> str:
    return f'{subject} needs Loadbay\'s "{extra}" extra. In the checkout, run: pip install ".[{extra}]"'


def import_extra(module: str, extra: str, subject: str = "This storage") -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise Refused(missing_extra(extra, subject)) from None
