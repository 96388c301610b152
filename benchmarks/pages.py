"""Finds the admin's pages by following its links, and times them."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import median
from urllib.parse import parse_qsl, urljoin, urlsplit

import httpx
import lxml.html

from benchmarks.timing import clocked, expect

#: What is no list, search or detail page.
_PASSED_OVER = re.compile("/(logout|password|password_change|add|delete|export|download|input)/")


@dataclass(frozen=True)
class Page:
    address: str
    seconds: float
    #: As counted by `benchmarks.probe`, or 0 without it.
    queries: int
    #: Empty for a redirect or a file.
    html: str


def visit(admin: httpx.Client, address: str, times: int = 1) -> Page:
    """With the median of its times."""
    seconds, replies = zip(*(clocked(admin.get, address) for _ in range(times)), strict=True)
    reply = replies[-1]
    expect(f"{address} answered {reply.status_code}. An error", reply.is_error, False)
    is_page = reply.status_code == 200 and "text/html" in reply.headers["Content-Type"]
    return Page(address, median(seconds), int(reply.headers.get("Queries", 0)), reply.text if is_page else "")


def shape(address: str) -> str:
    """What the addresses of one kind of page share: the path without ids, and the parameters' names."""
    parts = urlsplit(address)
    names = "&".join(sorted(name for name, _ in parse_qsl(parts.query)))
    return re.sub(r"/\d+(?=/)", "/N", parts.path).removeprefix("/admin") + (f"?{names}" if names else "")


def walk(admin: httpx.Client, starts: Iterable[str], searches: list[str], times: int = 1) -> Iterator[Page]:
    """A page of each shape that links lead to, and each search box with each text. The first found counts."""
    waiting = deque(starts)
    seen = set(map(shape, waiting))
    while waiting:
        page = visit(admin, waiting.popleft(), times)
        if not page.html.strip():
            continue
        yield page
        here, document = urlsplit(page.address), lxml.html.fromstring(page.html)
        if not here.query and document.xpath("//input[@name='q']"):
            waiting += (f"{here.path}?q={text}" for text in searches)
        for link in document.xpath("//a/@href | //option/@value[starts-with(., '?')] | //@hx-get"):
            there = urlsplit(urljoin(page.address, link))
            if there.netloc or not there.path.startswith("/admin/") or _PASSED_OVER.search(there.path):
                continue
            address = there.path + (f"?{there.query}" if there.query else "")
            # Filters and orders are taken one at a time, since their combinations have no end.
            combines = here.query and (there.path == here.path or "_changelist_filters" in there.query)
            if not combines and shape(address) not in seen:
                seen.add(shape(address))
                waiting.append(address)
