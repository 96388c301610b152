"""Crash tests on the production stack."""
