"""Looking at a whole input's nested values, so that each path is read as a column would be."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from connectors.pipes.members import members_of, split
from connectors.pipes.paths import path_key, roots
from edl.data.batches import Batch
from edl.data.cells import Kind
from edl.data.columns import Cells, cells_of, documents, spelling
from edl.data.findings import Findings
from edl.data.inspection import FieldInspection
from edl.data.shapes import UNSURVEYED, Shape
from edl.values import Convention

#: The keys that lead to a value. None stands for any member of a list.
Path = tuple[str | None, ...]

_DEEPEST = 40


@dataclass(frozen=True)
class Uses:
    """How fields, and paths into them, are read."""

    types: Mapping[str, str] = field(default_factory=dict)
    #: The lists that are exploded, each with the separators at which its text is split.
    exploded: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def traced(self, sources: Callable[[str], Iterable[str]]) -> "Uses":
        """The same in the names that `sources` gives for each name."""
        return Uses(
            {source: type for name, type in self.typed.items() for source in sources(name)},
            {source: marks for name, marks in self.exploded.items() for source in sources(name)},
        )

    @property
    def typed(self) -> dict[str, str]:
        """The numbers and dates."""
        return {name: type for name, type in self.types.items() if type not in UNSURVEYED}

    def split_fields(self, fields: Collection[str]) -> set[str]:
        return {found for name, marks in self.exploded.items() if marks and (found := spelling(fields, name))}

    def settled_in(self, findings: Findings) -> set[str]:
        """The names whose conventions were decided for this very use. Split text was surveyed whole."""
        alike = {name for name, type in findings.surveyed.items() if self.types.get(name, type) == type}
        return alike - self.split_fields(findings.fields)

    def opened(self, fields: Collection[str]) -> set[str]:
        """Those of these fields whose cells must be taken apart to get at what is read."""
        paths = (name for name in self.types if not spelling(fields, name))
        reached = {found for path in paths for root in roots(path) if (found := spelling(fields, root))}
        return reached | self.split_fields(fields)


def texts_below(
    values: list[Any], path: Path, exploded: Mapping[str, tuple[str, ...]]
) -> Iterator[tuple[Path, list[str]]]:
    """Every path at and below these values, with its texts. `exploded` goes by `path_key`."""
    texts: list[str] = []
    members: list[Any] = []
    children: dict[str, list[Any]] = defaultdict(list)
    separators = exploded.get(key_of(path)) if path[-1] is not None else None
    for value in values:
        if isinstance(value, str):
            texts.append(value)
        elif isinstance(value, list):
            members += value
        elif isinstance(value, dict):
            for name, inner in value.items():
                children[name].append(inner)
            if separators is not None:
                members += members_of(value, str(path[-1]))
    for separator in separators or ():
        texts = [part for text in texts for part in split(text, separator)]
    yield path, texts
    if len(path) < _DEEPEST:
        for step, below in (*([(None, members)] if members else ()), *children.items()):
            yield from texts_below(below, (*path, step), exploded)


def key_of(path: Path) -> str:
    return path_key(".".join(step for step in path if step is not None))


def written_values(cells: Cells) -> list[Any]:
    """The texts, lists and objects. Other kinds have only one spelling."""
    return documents(cells.gather(cells.are(Kind.TEXT, Kind.JSON).arg_true()))


def survey(
    findings: Findings,
    uses: Uses,
    batches: Iterable[Batch],
    settings: Convention,
    remembered: Mapping[str, dict[str, Any]],
    settled: Collection[str] = (),
) -> set[str]:
    """Decide the conventions of columns and paths together, and return the keys of the paths that were seen.

    The decisions go into the findings, except for the names that are `settled`.
    """
    opened, are_split = uses.opened(findings.fields), uses.split_fields(findings.fields)
    exploded = {path_key(name): separators for name, separators in uses.exploded.items()}
    types = {spelling(findings.fields, name) or name: type for name, type in uses.typed.items()}
    columns = {name for name in types if name in findings.fields and name not in are_split}
    found = replace(findings, fields=[], kinds={}, conventions={}, surveyed={})
    inspection = FieldInspection(found, lambda seen: Shape(seen, types, (), settings), settings, remembered)
    paths: set[str] = set()
    for batch in batches:
        inspection.add(batch.only(columns))
        texts: dict[str, list[str]] = defaultdict(list)
        for root in opened:
            for path, below in texts_below(written_values(cells_of(batch, root)), (root,), exploded):
                texts[key_of(path)] += below
        paths.update(texts)
        for name in (name for name in types if name not in columns):
            if below := texts.get(path_key(name), []):
                inspection.add(
                    Batch.of_columns({name: pl.Series(below)}, pl.int_range(len(below), eager=True))
                )
    inspection.decide()
    for name in found.surveyed.keys() - set(settled):
        findings.surveyed[name], findings.conventions[name] = found.surveyed[name], found.conventions[name]
    return paths
