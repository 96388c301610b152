"""This app's windows."""

from connectors.admin import connectors, saved_pipes, streams, wizard
