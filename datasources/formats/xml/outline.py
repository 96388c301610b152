"""Finding the element that holds one record, from the outline of the whole file."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from datasources.formats.xml.document import Document, Element, Names, local_name
from edl.errors import BadInput

MAX_PATHS = 20_000
_USUAL_NAMES = {"article", "entry", "item", "offer", "product", "record", "row"}


class Outline:
    """How often each path occurs, and which fields it has. Nothing under a repeated element is counted."""

    def __init__(self, document: Document) -> None:
        self.counts: Counter[Names] = Counter()
        self.fields: dict[Names, set[str]] = {}
        for root, complete in document.growing():
            self._visit(root, (local_name(root.tag),), complete)

    def _visit(self, element: Element, path: Names, complete: bool) -> None:
        self.counts[path] += complete
        if len(self.counts) > MAX_PATHS:
            raise BadInput(f"The file has over {MAX_PATHS:,} different elements. Set the option record.")
        if complete and self.counts[path] > 2:
            return
        if complete and element.keys():
            self.fields.setdefault(path, set()).update(map(local_name, element.keys()))
        self._visit_ended(element[:] if complete else element[:-1], path)
        del element[:-1]
        if not complete and len(element):
            self._visit(element[0], (*path, local_name(element[0].tag)), False)

    def _visit_ended(self, children: list[Element], path: Names) -> None:
        by_tag: dict[str, list[Element]] = defaultdict(list)
        for child in children:
            by_tag[child.tag].append(child)
        for tag, alike in by_tag.items():
            inner = (*path, local_name(tag))
            if any(not len(child) and (child.text or "").strip() for child in alike):
                self.fields.setdefault(path, set()).add(inner[-1])
            for child in alike[:2]:
                self._visit(child, inner, True)
            self.counts[inner] += len(alike[2:])

    def candidates(self, key_fields: Sequence[str] = ()) -> list[Names]:
        """The paths that could be the record's: one where it is evident, none in a file without data."""
        root = next(iter(self.counts))
        if root[0].lower() in _USUAL_NAMES and self._has_values(root):
            return [root]
        above_fields = _ancestors(self.fields)
        holders = [
            path
            for path, count in self.counts.items()
            if path != root and (path in self.fields or (count > 1 and path in above_fields))
        ]
        named = set(filter(_is_named_as_record, holders))
        lists = _outermost([path for path in holders if self.counts[path] > 1 or path in named])
        if key_fields:
            keyed = [path for path in holders if self.fields.get(path, set()) >= set(key_fields)]
            if found := _outermost([p for p in keyed if self.counts[p] > 1 or p in named] or keyed):
                return found
        if lists:
            # One product with several images has the outline of a list of images with a heading.
            around = _ancestors(path for path in lists if path[-1].lower() not in _USUAL_NAMES)
            return [path for path in holders if path in around and path in self.fields] + lists
        own = _outermost([path for path in self.counts if self._has_values(path)])
        return [path for path, count in self.counts.items() if count > 1 and len(path) == 2] or own

    def _has_values(self, path: Names) -> bool:
        """A root's attributes alone describe the file, and make no record."""
        fields = self.fields.get(path, ())
        return any((*path, name) in self.counts for name in fields) if len(path) == 1 else bool(fields)

    def describe(self, paths: Sequence[Names]) -> str:
        return ", ".join(f"{'/'.join(path[-2:])} ({self.counts[path]:,})" for path in paths[:10])


def _is_named_as_record(path: Names) -> bool:
    parent, name = path[-2].lower(), path[-1].lower()
    return name in _USUAL_NAMES or parent in (f"{name}s", f"{name}es", f"{name[:-1]}ies", f"{name}list")


def _ancestors(paths: Iterable[Names]) -> set[Names]:
    return {path[:end] for path in paths for end in range(1, len(path))}


def _outermost(paths: list[Names]) -> list[Names]:
    known = set(paths)
    return [path for path in paths if not any(path[:end] in known for end in range(1, len(path)))]
