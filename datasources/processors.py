"""Registers the extensions that this app brings."""

import datasources.datasets.loading
import datasources.formats.bmecat
import datasources.formats.commercetools
import datasources.formats.csv
import datasources.formats.xlsx
import datasources.formats.xml
import datasources.storages
