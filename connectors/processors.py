"""Registers the extensions that this app brings."""

import connectors.pipes.checking
import connectors.pipes.loading
import connectors.pipes.lookup
import connectors.pipes.mapping
import connectors.pipes.reshaping
import connectors.pipes.routing
import connectors.pipes.sending
import connectors.running.processor
