"""Configuration as code. Each app declares its sections of the YAML in its `sections.py`."""

from edl.config.entries import Entry
from edl.config.model_sections import ModelSection
from edl.config.sections import Context, Section

__all__ = ["Context", "Entry", "ModelSection", "Section"]
