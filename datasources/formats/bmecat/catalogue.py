"""Reading a BMEcat file's transaction into batches."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

import polars as pl

from datasources.formats.bmecat import items, tags
from datasources.formats.bmecat.edition import Edition
from datasources.formats.bmecat.groups import Groups
from datasources.formats.bmecat.products import Products
from datasources.formats.xml.document import Document, Element, Names, local_name
from edl.data.batches import Batch
from edl.data.cells import Kind
from edl.data.limits import BATCH_BYTES
from edl.data.types import Reading
from edl.errors import BadInput

NEW_CATALOG, UPDATE_PRICES = "T_NEW_CATALOG", "T_UPDATE_PRICES"
#: ETIM's own: descriptions and features, with no prices or order details.
PRODUCT_DATA = "T_NEW_PRODUCTDATA"
TRANSACTIONS = (NEW_CATALOG, "T_UPDATE_PRODUCTS", UPDATE_PRICES, PRODUCT_DATA)
_PRODUCTS = {"PRODUCT", "ARTICLE"}
_MAPPINGS = {"PRODUCT_TO_CATALOGGROUP_MAP", "ARTICLE_TO_CATALOGGROUP_MAP"}
_WANTED = {"CATALOG_STRUCTURE", *_PRODUCTS, *_MAPPINGS}
_GROUPS_NOT_MERGED = (
    "This update adds the product to groups or takes it out of some, which this Process cannot merge with "
    "the stored ones. They stay as they were: load a full catalogue, or set the option keep_group_changes."
)


class Catalogue:
    def __init__(
        self, document: Document, reading: Reading, *, keep_group_changes: bool, main_language: str
    ) -> None:
        self.document, self.reading = document, reading
        self.edits_groups = keep_group_changes or not reading.edits_list or reading.edits_list("groups")
        self.edition = Edition(reading, main_language)
        #: The file's transactions, each with its `prev_version`.
        self.transactions: dict[str, str] = {}
        self.products = Products()
        self.groups = Groups()
        self.count = 0

    def batches(self) -> Iterator[Batch]:
        with closing(self.groups):
            has_mappings = self.document.may_contain(b"_TO_CATALOGGROUP_MAP")
            yield from self._with_groups() if has_mappings else self._without_groups()

    def _with_groups(self) -> Iterator[Batch]:
        """Group mappings follow the products, so batches wait in a temporary file until all is read."""
        with tempfile.TemporaryFile() as spool:
            lengths = [spool.write(batch.to_bytes()) for batch in self._without_groups()]
            self.groups.finish()
            spool.seek(0)
            edits = self.edits_groups and self._is_update
            for number, length in enumerate(lengths, 1):
                self.reading.progress = 0.9 + 0.1 * number / len(lengths)
                yield items.with_groups(Batch.from_bytes(spool.read(length)), self.groups, edits=edits)
        if self._is_update:
            yield from self._group_changes()

    @property
    def _is_update(self) -> bool:
        return self.transactions.keys() != {NEW_CATALOG}

    def _without_groups(self) -> Iterator[Batch]:
        if (root := self.document.root_name()).upper() != "BMECAT":
            raise BadInput(f"The file is not BMEcat: its root element is {root}. Choose the format xml.")

        def wanted(path: Names) -> bool:
            return path[1:] == ("HEADER", "CATALOG") or (path[-1] in _WANTED and path[1] != "HEADER")

        gathered, limit = items.Gathered(1), BATCH_BYTES
        for path, element in self.document.records(wanted, self._note_transactions):
            name = path[-1]
            if name in _PRODUCTS:
                self._add_product(element, path[1], gathered)
                if len(gathered) >= self.reading.size or self.document.bytes_read > limit:
                    self.reading.progress = 0.9 * self.document.progress
                    yield gathered.batch()
                    gathered, limit = items.Gathered(self.count + 1), self.document.bytes_read + BATCH_BYTES
            elif name in _MAPPINGS:
                self._add_mapping(element)
            elif name == "CATALOG":
                self.products = Products(element)
                self.edition.read_header(element, self.products.languages)
            else:
                self.groups.add_group(
                    self.products.read(element, tags.GROUP, {}), element.get("type") == "root"
                )
        if not self.transactions:
            raise BadInput(f"The BMEcat file holds none of the transactions {', '.join(TRANSACTIONS)}.")
        self.reading.whole = not (self._is_update or self.edition.is_translation)
        if self._is_update:
            numbers = (number for name, number in self.transactions.items() if name != NEW_CATALOG)
            self.edition.note_update(next(numbers), has_texts=self.transactions.keys() != {UPDATE_PRICES})
        if len(gathered):
            yield gathered.batch()

    def _note_transactions(self, root: Element) -> None:
        for element in root.iterchildren(*(f"{{*}}{name}" for name in TRANSACTIONS)):
            self.transactions.setdefault(local_name(element.tag), element.get("prev_version", ""))

    def _add_product(self, element: Element, transaction: str, gathered: items.Gathered) -> None:
        if transaction not in TRANSACTIONS:
            raise BadInput(
                f"Line {element.sourceline}: a product stands outside {', '.join(TRANSACTIONS)}, "
                "so it is not clear what to do with it. Ask the sender for a correct file."
            )
        products, mode = self.products, element.get("mode", "").strip().lower()
        if mode not in ("", "new", "update", "delete"):
            products.problems.append(f'mode: "{mode[:80]}" is none of new, update and delete.')
        if transaction == UPDATE_PRICES:
            if mode == "delete":
                products.problems.append('mode: "delete" has no meaning in a price update.')
            fields, sort = products.repriced(element), items.REPRICED
            self.edition.require_product(fields)
        elif mode == "delete":
            fields, sort = products.deleted(element), items.DELETED
        elif self.edition.is_translation and transaction in (NEW_CATALOG, PRODUCT_DATA):
            fields, sort = products.translated(element), items.TRANSLATED
        elif self.edition.is_translation:
            sort = items.UPDATED_IN_TRANSLATION
            fields = {name: value for name, value in products.whole(element).items() if name in sort}
            self.edition.require_product(fields)
        elif transaction == PRODUCT_DATA:
            fields = products.described(element)
            sort = items.DESCRIBED.union(fields)
        else:
            new = transaction == NEW_CATALOG or mode == "new"
            fields, sort = products.whole(element), items.WHOLE if new else items.UPDATED
        if "texts" in sort:
            self.edition.keep_other_texts(fields, products.problems)
        if transaction != NEW_CATALOG and (self.edits_groups or sort in (items.WHOLE, items.DELETED)):
            self.groups.settle(fields.get("id"))
        gathered.add(fields, sort, products.problems[0] if products.problems else None)
        products.problems.clear()
        self.count += 1

    def _add_mapping(self, element: Element) -> None:
        if (mode := element.get("mode", "").strip().lower()) not in ("", "new", "update", "delete"):
            raise BadInput(
                f'Line {element.sourceline}: a group mapping has the mode "{mode[:80]}", so it is not clear '
                "whether it adds the product or takes it out. Ask the sender for a correct file."
            )
        self.groups.add_mapping(self.products.read(element, tags.MAPPING, {}), mode)

    def _group_changes(self) -> Iterator[Batch]:
        """An item for each product of which an update holds only mappings."""
        products = self.groups.unsettled()
        while ids := list(islice(products, self.reading.size)):
            yield Batch.of_columns(
                {"id": pl.Series(ids), "groups": pl.Series(self.groups.edits_of(ids))},
                range(self.count + 1, self.count + len(ids) + 1),
                kinds={"groups": Kind.JSON},
                problems=None if self.edits_groups else [_GROUPS_NOT_MERGED] * len(ids),
            )
            self.count += len(ids)
