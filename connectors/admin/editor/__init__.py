"""The editor of connectors and saved pipes."""
