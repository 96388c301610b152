"""Telling people of incidents: once when each opens, and once when it clears."""
