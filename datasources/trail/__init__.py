"""Where a record came from, what changed it, and where it went."""
