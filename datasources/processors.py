"""Registers the extensions that this app brings."""

import datasources.datasets.loading
import datasources.formats.csv
import datasources.storages
