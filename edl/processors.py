"""Registers the extensions that this app brings."""

import edl.data.json
import edl.outputs.debug
import edl.outputs.file
import edl.outputs.wsrest
import edl.inputs.locations  # noqa: F401
