"""Running the steps of a large input's reading side by side. Much of each is in polars, outside the GIL."""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

#: For a smaller input, a thread costs more than it saves.
LARGE_BYTES = 1 << 20


def made_ahead(items: Iterator[T], input_bytes: int) -> Generator[T, None, None]:
    """Yield the items, while another thread makes the next one. None of them may be None."""
    if input_bytes <= LARGE_BYTES:
        yield from items
        return
    with ThreadPoolExecutor(1, thread_name_prefix="reader") as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
