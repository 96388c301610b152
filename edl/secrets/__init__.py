"""Secrets: encrypted at rest or kept elsewhere, and hidden wherever text leaves the program."""

from edl.secrets.fields import SecretField
from edl.secrets.scrubbing import ScrubFilter, remember, scrub
from edl.secrets.stored import KEPT, SecretUnavailable, reveal

__all__ = ["KEPT", "ScrubFilter", "SecretField", "SecretUnavailable", "remember", "reveal", "scrub"]
