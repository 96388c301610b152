"""This app's windows."""

from connectors.admin import streams
