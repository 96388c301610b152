"""Reading an XML file piece by piece, in flat memory, with nothing fetched from outside it."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from typing import Any

from lxml import etree

from edl.data import limits
from edl.data.text import TextFault, marked_charset, utf8_chunks
from edl.data.types import Input, Reading
from edl.errors import BadInput

#: lxml's element class is private, and its stubs lack slices.
Element = Any
Names = tuple[str, ...]

_CHUNK = 2**16
# Without `huge_tree`, libxml2 itself limits depth, the length of a text and the growth of entities.
SAFE_PARSING: dict[str, Any] = {
    "resolve_entities": "internal",
    "load_dtd": False,
    "no_network": True,
    "huge_tree": False,
    "remove_comments": True,
    "remove_pis": True,
}
_PAST_LIMITS = (
    "Loadbay reads XML up to 256 levels deep, with up to 10 MB in one text, "
    "whose entities make it at most five times as long."
)
_ADVICE = {
    "UNDECLARED_ENTITY": "Loadbay reads no DTD or entity from outside the file. "
    "Write the character itself, or declare the entity's text in the file. A plain & is written as &amp;.",
    "INVALID_ENCODING": "The file is not in the character set that it declares. Set the option charset.",
    "RESOURCE_LIMIT": _PAST_LIMITS,
    "ENTITY_LOOP": _PAST_LIMITS,
}
#: How libxml2's messages start for a character that the sender did not escape, and its escape.
_UNESCAPED = {
    ("xmlParseEntityRef: no name", "EntityRef: expecting", "CharRef: invalid"): ("&", "&amp;"),
    ("StartTag: invalid element name", "Unescaped '<'"): ("<", "&lt;"),
}


@lru_cache(maxsize=4096)
def local_name(tag: str) -> str:
    return tag.rpartition("}")[2]


def attributes(element: Element) -> Iterable[tuple[str, str]]:
    """`element.items()`, whose time grows with the square of their number."""
    if len(names := element.keys()) < 50:
        return element.items()
    limits.FIELDS.check(len(names), f"Line {element.sourceline}: the element {local_name(element.tag)}")
    return zip(names, element.xpath("@*", smart_strings=False), strict=True)


def inner_text(element: Element) -> str:
    """An element's text, with any markup inside it written out."""
    if not len(element):
        return (element.text or "").strip()
    copy = etree.fromstring(etree.tostring(element, with_tail=False))
    for inner in copy.iter():
        inner.tag = local_name(inner.tag)
    etree.cleanup_namespaces(copy)
    written = etree.tostring(copy, encoding="unicode")
    return written[written.index(">") + 1 : written.rindex("<")].strip()


class Document:
    """An XML file. Its character set is that of its byte order mark, `charset` or its declaration."""

    def __init__(self, source: Input, charset: str = "") -> None:
        with source.path.open("rb") as file:
            self.charset = marked_charset(file.read(4)) or charset
        self.source, self.size = source, source.path.stat().st_size
        self.bytes_read = 0

    @property
    def progress(self) -> float:
        return min(1.0, self.bytes_read / (self.size or 1))

    def root_name(self) -> str:
        return local_name(next(self._parse(None))[0].tag)

    def may_contain(self, name: bytes) -> bool:
        """False if a search, far quicker than parsing, shows that no element has this in its name."""
        with self.source.path.open("rb") as file:
            # In UTF-16, or inside an entity's text, a name need not be spelt in ASCII.
            sought, tail = (name, b"<!ENTITY", b"\0"), b""
            for chunk in iter(partial(file.read, limits.MB), b""):
                if any(each in chunk or each in tail + chunk[: len(name)] for each in sought):
                    return True
                tail = chunk[-len(name) :]
        return False

    def growing(self) -> Iterator[tuple[Element, bool]]:
        """Yield the root as it grows, and whether it is complete. The caller removes what it has read."""
        return self._parse("{*}" + self.root_name())

    def records(
        self, wanted: Callable[[Names], bool], on_growth: Callable[[Element], None] = lambda root: None
    ) -> Iterator[tuple[Names, Element]]:
        """Yield each outermost element whose path is wanted. It is emptied when the next is asked for.

        `on_growth` sees the root whenever it has grown, before anything new is taken from it.
        """
        wanted = lru_cache(maxsize=4096)(wanted)
        open_record: Element = None
        opened_at = 0

        def take(element: Element, path: Names, complete: bool) -> Iterator[tuple[Names, Element]]:
            nonlocal open_record, opened_at
            if not wanted(path):
                for child in element[:] if complete else element[:-1]:
                    inner = (*path, local_name(child.tag))
                    if wanted(inner):
                        yield inner, child
                    elif len(child):
                        yield from take(child, inner, True)
                    child.clear()
                if not complete and len(element):
                    child = None  # An element that Python still holds is copied out, not freed.
                    del element[:-1]
                    yield from take(element[0], (*path, local_name(element[0].tag)), False)
            elif complete:
                yield path, element
            elif element is not open_record:
                open_record, opened_at = element, self.bytes_read
            elif self.bytes_read - opened_at > limits.ITEM_MB.value * limits.MB:
                raise limits.ITEM_MB.error(f"Line {element.sourceline}: the element {path[-1]}")

        for root, complete in self.growing():
            on_growth(root)
            yield from take(root, (local_name(root.tag),), complete)

    def _parse(self, root_tag: str | None) -> Iterator[tuple[Element, bool]]:
        encoding = "utf-8" if self.charset else None
        parser = etree.XMLPullParser(("start",), tag=root_tag, encoding=encoding, **SAFE_PARSING)
        root = None
        try:
            for chunk in self._chunks():
                parser.feed(chunk)
                # lxml lets some errors pass until the end, and would go on without an unknown entity.
                _refuse_errors(parser)
                for _, element in parser.read_events():
                    root = element if root is None else root
                if root is not None:
                    yield root, False
            root = parser.close()
        except etree.XMLSyntaxError as error:
            _refuse_errors(parser)
            raise BadInput("The file is empty, or is not XML. Check the file and its format.") from error
        except TextFault as fault:
            raise fault.at(f"After {self.bytes_read:,} bytes") from None
        yield root, True

    def _chunks(self) -> Iterator[bytes]:
        self.bytes_read = 0
        with self.source.path.open("rb") as file:
            chunks: Iterator[bytes] = iter(partial(file.read, _CHUNK), b"")
            if self.charset:
                chunks = utf8_chunks(self.source, Reading(), self.charset, _CHUNK)
            for chunk in chunks:
                first, self.bytes_read = not self.bytes_read, self.bytes_read + len(chunk)
                yield chunk.lstrip() if first else chunk


def _refuse_errors(parser: Any) -> None:
    for error in parser.feed_error_log.filter_from_errors():
        raise BadInput(f"The XML cannot be read at line {error.line}, column {error.column}: {_cause(error)}")


def _cause(error: Any) -> str:
    for starts, (character, escape) in _UNESCAPED.items():
        if error.message.startswith(starts):
            return (
                f'a text or an attribute has a bare "{character}", which XML does not allow. Ask the sender'
                f' to write it as "{escape}". If the file ends there, it is cut off.'
            )
    advice = next(
        (advice for kind, advice in _ADVICE.items() if kind in error.type_name),
        "The file is cut off or malformed, or is not XML. Ask its sender for a correct one.",
    )
    cause = error.message.strip().partition(", use XML_")[0].partition(", see xml")[0].rstrip(".")
    return f"{cause}. {advice}"
