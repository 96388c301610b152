"""Registers the extensions that this app brings."""

import edl.alerts.channels
import edl.data.json
import edl.inbox.errands
import edl.inputs.locations
import edl.outputs.debug
import edl.outputs.file
import edl.outputs.wsrest
import edl.suppliers
