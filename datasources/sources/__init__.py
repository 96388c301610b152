"""Data sources. `importing.import_source` is the way in, and `types.SourceType` the way to add a kind."""
