"""The output type that writes to the log."""

import logging

from edl.outputs.types import Delivery, OutputType
from edl.registry import register
from edl.secrets import scrub

logger = logging.getLogger(__name__)
# Whoever configures this output wants to see it, whatever the level of the other loggers.
logger.setLevel(logging.INFO)


@register("debug")
class DebugOutput(OutputType):
    label = "Debug"

    def send(self, delivery: Delivery) -> None:
        # As a literal, the content cannot pose as further log lines.
        content = repr(scrub(delivery.content))
        logger.info("%s, Request %s, Line %s: %s", delivery.process, delivery.request, delivery.line, content)
