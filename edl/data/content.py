"""What an input's first bytes say that it is."""

import re
from typing import NamedTuple

from edl.data.text import marked_charset
from edl.data.types import Input
from edl.errors import BadInput


class Content(NamedTuple):
    #: The key of the type of data that reads such content, or "" if none of Loadbay's does.
    family: str
    description: str
    advice: str = "Send the data as CSV, a workbook, JSON, XML, Parquet or EDIFACT."

    def refusal(self) -> BadInput:
        return BadInput(f"The input is {self.description}, which cannot be read. {self.advice}")


EMPTY = Content("csv", "empty")
TEXT = Content("csv", "plain text, such as CSV")
JSON = Content("json", "JSON")
XML = Content("xml", "XML")
WORKBOOK = Content("xlsx", "a workbook or another office document")
PARQUET = Content("parquet", "a Parquet file")
EDIFACT = Content("edifact", "an EDIFACT interchange")
_BINARY = Content("", "binary data")
#: Its reader refuses it unless it is an exported table.
WEB_PAGE = Content(
    "html", "an HTML page", "If it was downloaded, it may be an error or login page: check its address."
)
_REPACK = Content("", "an archive of a kind other than zip or gzip", "Pack the data file as one of those.")

_SIGNATURES = {
    rb"PK\x03\x04.{26}mimetypeapplication/vnd\.oasis\.opendocument\.(?!spreadsheet)": Content(
        "", "an OpenDocument file that is no spreadsheet"
    ),
    # A zip is .xlsx, .xlsb or .ods. A compound file is .xls, or any workbook with a password.
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": WORKBOOK,
    rb"%PDF-": Content("", "a PDF document"),
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": Content("", "an image"),
    rb"PAR[1E][\x00-\x08\x15]": PARQUET,
    rb"7z\xbc\xaf|Rar!\x1a|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|.{257}ustar[\0 ]": _REPACK,
}
# A CSV header may start with a bracket too, as in `[sku],[name]` or `<id>;<name>`.
_OPENINGS = {
    r"UNA[^\w\s]{3}.{3}\s*UN[BH]|UNB\+[A-Z]{4}:\d|UNH\+\w+\+[A-Z]{6}:": EDIFACT,
    r"ISA([^\w\s])\d\d\1.{10}\1\d\d\1": Content("", "an X12 interchange"),
    r"(?i)(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*+"
    r"<(!doctype\s+html|html[\s>]|(head|body|table)[^>]*>\s*<(t[rhbi]|meta|h1))": WEB_PAGE,
    # An exported table often comes without a page around it.
    r"(?i)(?=<(table|meta|style|div|center|h[1-6]|p|b|br|font)[\s/>])(?=.*<t[dh][\s>])"
    r".*?<table[^>]*>\s*<(tr|thead|tbody|caption|colgroup|col)[\s/>]": WEB_PAGE,
    r"<[?!]|<[\w:.-]+(\s+[\w:.-]+\s*=|\s*/>|\s*>\s*<)": XML,
    r'\{\s*("|\}|$)|\[\s*([\[{]|\]\s*$|$)': JSON,
}


def content_of(source: Input) -> Content:
    with source.path.open("rb") as file:
        head = file.read(4096)
    for signature, content in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return content
    # Markup is ASCII, so it shows in any character set once UTF-16's zeros are out of the way.
    text = head.decode(marked_charset(head) or "latin-1", "replace").replace("\0", "").lstrip("\ufeff \t\r\n")
    if not text:
        return _BINARY if head and not head.strip(b"\0") else EMPTY
    for opening, content in _OPENINGS.items():
        if re.match(opening, text, re.DOTALL):
            return content
    controls = len(re.findall(r"[\x02-\x08\x0e-\x19]", text))
    is_wide = head[1:8:2] == b"\0" * 4 or head[0:8:2] == b"\0" * 4
    return _BINARY if controls > max(2, len(text) // 25) and not is_wide else TEXT
