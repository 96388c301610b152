"""Data sources. `importing.start_import` is the way in, and `types.SourceType` the way to add a kind."""
