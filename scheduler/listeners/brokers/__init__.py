"""The types of listener."""
