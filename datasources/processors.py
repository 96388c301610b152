"""Registers the extensions that this app brings."""

import datasources.formats.csv
import datasources.storages
