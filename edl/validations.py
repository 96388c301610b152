"""Checks that every Request passes, at two moments."""

from typing import TYPE_CHECKING

from edl.registry import Extension, Registry

if TYPE_CHECKING:
    from edl.models import Request


class Validation(Extension):
    """Sees the Requests of every Process. Raise Refused to stop one."""

    def on_submit(self, request: "Request") -> None:
        """Called before the Request is saved. A refusal creates no Request."""

    def on_start(self, request: "Request") -> None:
        """Called after reading, before anything is applied. A refusal ends the Request in Error."""


validations = Registry(Validation, "validation")
