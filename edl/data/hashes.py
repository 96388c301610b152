"""Finding hashed keys among millions. A join or `is_in` would build a hash table anew for each call."""

import polars as pl


def places_in(rising: pl.Series, hashes: pl.Series) -> pl.Series:
    """Where each hash stands in the sorted ones, or null."""
    if rising.is_empty():
        return hashes.clear(len(hashes))
    # In rising order, each search finds most of its path in the processor's cache.
    order = hashes.arg_sort()
    places = order.clone().scatter(order, rising.search_sorted(hashes[order]))
    places = places.clip(upper_bound=len(rising) - 1)
    return places.set(rising[places] != hashes, None)
