"""Registers the extensions that this app brings."""

import connectors.field_uses
import connectors.operations.source
import connectors.outbound.destinations.commercetools
import connectors.outbound.destinations.file
import connectors.outbound.destinations.index
import connectors.outbound.destinations.rest
import connectors.outbound.destinations.webhook
import connectors.outbound.processor
import connectors.outbound.runs
import connectors.outputs
import connectors.pipes.checking
import connectors.pipes.loading
import connectors.pipes.lookup
import connectors.pipes.mapping
import connectors.pipes.reshaping
import connectors.pipes.routing
import connectors.pipes.sending
import connectors.running.processor
import connectors.trail
