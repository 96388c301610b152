"""Registers this app's sections of the YAML configuration."""

import edl.config.tenants
