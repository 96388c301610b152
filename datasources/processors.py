"""Registers the extensions that this app brings."""
