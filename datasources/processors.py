"""Registers the extensions that this app brings."""

import datasources.formats.csv
import datasources.storages
import datasources.datasets.loading
import datasources.formats.csv  # noqa: F401
