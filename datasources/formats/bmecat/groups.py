"""A catalogue's groups and its products' places in them, kept on disk until the whole file is read."""

import sqlite3
from collections.abc import Iterator, Sequence

from datasources.formats.bmecat.walk import Fields
from datasources.loader.list_edits import Step, edited
from edl.data.cells import to_json
from edl.data.edits import EDIT

_MAX_DEPTH = 32
_BUFFER = 10_000


class Groups:
    def __init__(self) -> None:
        # A database with no name is a temporary file, which SQLite removes.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(
            "PRAGMA journal_mode = OFF;"
            "CREATE TABLE groups (id TEXT PRIMARY KEY, name TEXT, parent TEXT, root INTEGER);"
            "CREATE TABLE mappings (product TEXT, group_id TEXT, place TEXT, mode TEXT);"
            "CREATE TABLE settled (product TEXT PRIMARY KEY);"
        )
        self._waiting: list[tuple[str | None, ...]] = []
        self._described: dict[str, Fields] = {}

    def close(self) -> None:
        self._db.close()

    def add_group(self, fields: Fields, root: bool) -> None:
        names = [texts.get("name") for texts in (fields, *fields.get("texts", {}).values())]
        row = fields.get("id"), next(filter(None, names), None), fields.get("parent"), root
        self._db.execute("INSERT OR REPLACE INTO groups VALUES (?, ?, ?, ?)", row)

    def add_mapping(self, fields: Fields, mode: str) -> None:
        if "product" in fields and "group" in fields:
            self._waiting.append((fields["product"], fields["group"], fields.get("order"), mode))
            if len(self._waiting) >= _BUFFER:
                self._flush()

    def finish(self) -> None:
        """Call when the file has been read."""
        self._flush()
        self._db.execute("CREATE INDEX by_product ON mappings (product)")

    def _flush(self) -> None:
        self._db.executemany("INSERT INTO mappings VALUES (?, ?, ?, ?)", self._waiting)
        self._waiting.clear()

    def of_products(self, products: Sequence[str | None]) -> list[str | None]:
        """Each product's groups as JSON, taking the file's mappings to be all that it has."""
        steps = self._steps(products)
        found = (edited((), steps[each]) if each in steps else None for each in products)
        return [to_json(groups) if groups else None for groups in found]

    def edits_of(self, products: Sequence[str | None]) -> list[str | None]:
        """What the file's mappings do to the groups that each product already has, as JSON."""
        steps = self._steps(products)
        return [to_json({EDIT: steps[each]}) if each in steps else None for each in products]

    def settle(self, product: str | None) -> None:
        """Note a product whose own item in an update takes care of its mappings."""
        self._db.execute("INSERT OR IGNORE INTO settled VALUES (?)", [product or ""])

    def unsettled(self) -> Iterator[str]:
        """Each other product that has mappings."""
        for (product,) in self._db.execute(
            "SELECT product FROM mappings WHERE product NOT IN settled GROUP BY product ORDER BY min(rowid)"
        ):
            yield product

    def _steps(self, products: Sequence[str | None]) -> dict[str | None, list[Step]]:
        steps: dict[str | None, list[Step]] = {}
        for product, group, place, mode in self._db.execute(
            "SELECT * FROM mappings WHERE product IN (SELECT value FROM json_each(?)) ORDER BY rowid",
            [to_json(products)],
        ):
            entry = self._describe(group)
            if place is not None:
                entry = entry | {"order": int(place) if place.isdecimal() and len(place) < 19 else place}
            steps.setdefault(product, []).append({"remove": group} if mode == "delete" else {"put": entry})
        return steps

    def _describe(self, group: str) -> Fields:
        if group not in self._described:
            if len(self._described) > 10 * _BUFFER:
                self._described.clear()
            chain: dict[str, str | None] = {}
            parent = group
            while parent not in chain and len(chain) < _MAX_DEPTH:
                row = self._db.execute(
                    "SELECT name, parent, root FROM groups WHERE id = ?", [parent]
                ).fetchone()
                if row is None or (row[2] and chain):
                    break
                chain[parent], parent = row[0], row[1]
            path = list(chain.values())[::-1]
            self._described[group] = {"id": group, "name": path[-1], "path": path} if path else {"id": group}
        return self._described[group]
