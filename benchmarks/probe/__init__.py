"""An app for the installations under test: a processor that does nothing, and a count of queries."""
