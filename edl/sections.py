"""Registers this app's sections of the YAML configuration."""

import edl.config.alert_channels
import edl.config.processes
import edl.config.tenants
