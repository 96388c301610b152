"""The connector API."""
