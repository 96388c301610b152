"""Registers the extensions that this app brings."""

import edl.data.json  # noqa: F401
