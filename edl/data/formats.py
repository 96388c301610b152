"""The one entry for all reading: unpacks an input, picks its type of data, and reads it."""

import copy
from collections.abc import Generator, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any

from edl.data import deletions, limits, returns
from edl.data.archives import unpacked
from edl.data.batches import Batch
from edl.data.content import EDIFACT, EMPTY, PARQUET, TEXT, WEB_PAGE, WORKBOOK, Content, content_of
from edl.data.options import ReadingOptions, TextOptions
from edl.data.outcomes import Outcome
from edl.data.types import DataType, Input, Reading, data_types
from edl.errors import BadInput
from edl.options import OptionsForm

# The content that each built-in family needs. Other types judge their inputs themselves.
_NEEDS = {"csv": "csv", "json": "json", "jsonl": "json", "xml": "xml", "xlsx": "xlsx"}
# These families are found by their content, and leave a file's name to any other type that claims it.
_FOUND_BY_CONTENT = ("parquet", "edifact", "html")
_NEEDS |= {family: family for family in _FOUND_BY_CONTENT}
# Programs give these to anything that Excel can open: CSV and HTML as well as workbooks.
_EXCEL_SUFFIX, _EXCEL_TYPE = ".xls", "application/vnd.ms-excel"


def read_input(
    source: Input, reading: Reading, format: str = "", options: Mapping[str, Any] = MappingProxyType({})
) -> Generator[Batch, None, None]:
    """Yield an input's items. With no format, its name, content type or content gives one."""
    named = replace(source, name=source.name or source.path.name)
    with unpacked(named, options.get("member") or "") as data:
        content = content_of(data)
        if content is WORKBOOK and returns.is_returned_workbook(data.path):
            # Whatever the Process expects, this one was written here.
            format, options = "xlsx", {"sheet": returns.SHEET}
            returns.note(reading)
            reading.known_fields += (returns.CAUSE, returns.NOTES)
        data_type = data_types[format] if format else _family(data, content)
        if content is WEB_PAGE and data_type.search_key == "xlsx":
            data_type = data_types[content.family]  # To its users, such an export is an Excel file.
        _check_content(data_type, content)
        if not format:
            data_type = _refined(data_type, data, options)
        reading.used["format"] = data_type.search_key
        own = {name: value for name, value in options.items() if name in data_type.Options.base_fields}
        fields: set[str] = set()
        for batch in data_type(own).read(data, reading):
            batch = returns.restored(batch, reading)
            batch = deletions.with_problems(deletions.marked_by_field(batch, unclear := Outcome()), unclear)
            fields.update(batch.fields)
            limits.FIELDS.check(len(fields))
            if len(batch):
                yield batch
        returns.strip_header(reading)
        reading.header = tuple(name for name in reading.header if not deletions.is_delete_field(name))
        reading.progress = 1.0


def options_form(format: str = "") -> type[OptionsForm]:
    """The form for a format's options. With no format, it has those of all formats, none required."""
    chosen = [data_types[format]] if format else list(data_types)
    forms = list(dict.fromkeys(data_type.Options for data_type in chosen))
    if ReadingOptions not in forms:
        forms.append(ReadingOptions)
    bases = [form for form in forms if not any(form in other.__mro__[1:] for other in forms)]
    if format and len(bases) == 1:
        return bases[0]
    combined: Any = type("FormatOptions", tuple(bases), {})
    if not format:
        combined.base_fields = copy.deepcopy(combined.base_fields)
        for field in combined.base_fields.values():
            field.required = False
    return combined


def check_options(format: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Validate reading options as a user wrote them, and return them as they are stored."""
    # The form of all formats is slow to make, and requires nothing.
    return options_form(format).check(options) if format or options else {}


def _family(source: Input, content: Content) -> type[DataType]:
    name = source.name.lower()
    content_type = source.content_type.partition(";")[0].strip().lower()
    families = sorted(data_types, key=lambda each: (bool(each.refines), each.search_key in _FOUND_BY_CONTENT))
    stated = [family for family in families if name.endswith(family.suffixes)]
    stated += [family for family in families if content_type in family.content_types]
    if name.endswith(_EXCEL_SUFFIX) or (content_type == _EXCEL_TYPE and "." not in name):
        stated = [family for family in stated if family.search_key != "xlsx"]
    # A workbook that was renamed to .csv cannot be mistaken for anything else.
    if stated and not (content in (WORKBOOK, PARQUET, EDIFACT) and _root(stated[0]) in _NEEDS):
        return stated[0]
    if not content.family:
        raise content.refusal()
    return data_types[content.family]


def _refined(family: type[DataType], source: Input, options: Mapping[str, Any]) -> type[DataType]:
    # An option that only the family has, such as a path to the items, asks for the family itself.
    asked = {name for name in family.Options.base_fields if options.get(name)} - set(TextOptions.base_fields)
    for special in data_types:
        related = (
            special.refines and special is not family and issubclass(family, data_types[special.refines])
        )
        fits = related and asked <= set(special.Options.base_fields)
        if fits and (any(map(options.get, special.chosen_by)) or special.recognises(source)):
            return _refined(special, source, options)
    return family


def _root(data_type: type[DataType]) -> str:
    return _root(data_types[data_type.refines]) if data_type.refines else data_type.search_key


def _check_content(data_type: type[DataType], content: Content) -> None:
    needed = _NEEDS.get(_root(data_type))
    if needed is None or needed == content.family:
        return
    if not content.family or content is WEB_PAGE:
        raise content.refusal()
    # Text that does not start as it should may only be malformed, and its reader can say where.
    if content in (TEXT, EMPTY) and needed not in ("xlsx", "parquet"):
        return
    expected = data_type.label or data_type.search_key
    raise BadInput(
        f"The input should be {expected}, but it is {content.description}. Check the file, or set its format."
    )
