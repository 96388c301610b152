"""Registers the extensions that this app brings."""

import scheduler.routes.handlers
