"""The calls that this app adds to the REST API."""
