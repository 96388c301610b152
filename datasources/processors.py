"""Registers the extensions that this app brings."""

import datasources.datasets.loading
import datasources.datasets.plain_loads
import datasources.datasets.retyping
import datasources.datasets.uses
import datasources.formats.bmecat
import datasources.formats.commercetools
import datasources.formats.csv
import datasources.formats.xlsx
import datasources.formats.xml
import datasources.outputs.corrections
import datasources.push.source
import datasources.safety.editing
import datasources.safety.guards
import datasources.safety.removal_guard
import datasources.safety.undoing
import datasources.sources.commercetools
import datasources.sources.fetching
import datasources.sources.remote
import datasources.sources.upload
import datasources.storages
import datasources.storages.outputs
import datasources.targets.load_model
import datasources.targets.load_table
