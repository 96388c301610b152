"""Registers the extensions that this app brings."""

import connectors.pipes.loading
import connectors.pipes.mapping
import connectors.pipes.reshaping
import connectors.pipes.routing
import connectors.running.processor
