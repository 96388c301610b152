"""A titled table inside a page, which pages by a parameter of its own."""

from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest
from django.template.loader import render_to_string

from edl.admin.display import table
from edl.admin.lists import page_number


class Panel:
    def __init__(self, request: HttpRequest, name: str, size: int) -> None:
        self.query, self.name, self.size = request.GET, name, size
        self.number = page_number(request.GET.get(name, ""))
        #: Which rows to fetch: those of this page, and one more, which shows that there is a next.
        self.start, self.stop = (self.number - 1) * size, self.number * size + 1

    def render(self, title: str, headers: Sequence[str], rows: Sequence[Sequence[Any]], **more: str) -> str:
        """Without rows it is left out, unless `empty` says what stands for them. `all` links to a list."""
        if not rows and self.number == 1 and "empty" not in more:
            return ""
        context = {
            "title": title,
            "name": self.name,
            "body": table(headers, rows[: self.size]) if rows else "",
            "previous": self.number > 1 and self._address(self.number - 1),
            "next": len(rows) > self.size and self._address(self.number + 1),
        }
        return render_to_string("edl/panel.html", context | more)

    def _address(self, number: int) -> str:
        query = self.query.copy()
        query[self.name] = str(number)
        return f"?{query.urlencode()}#{self.name}"
