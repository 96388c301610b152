import polars as pl


def json_strings(text: pl.Series) -> pl.Series:
    """Each text as a JSON string, and each null as `null`."""
    encoded = text.alias("v").to_frame().to_struct().struct.json_encode()
    return encoded.str.strip_prefix('{"v":').str.strip_suffix("}")
