"""Reading typed values exactly from the text that people write."""

from edl.values.canonical import from_text, normalised, to_python, to_text
from edl.values.conventions import Convention
from edl.values.parsed import Parsed
from edl.values.parsing import parse
from edl.values.survey import Survey
from edl.values.types import KIND_OF, FieldType, type_of

__all__ = [
    "KIND_OF",
    "Convention",
    "FieldType",
    "Parsed",
    "Survey",
    "from_text",
    "normalised",
    "parse",
    "to_python",
    "to_text",
    "type_of",
]
