"""Registers this app's sections of the YAML configuration."""

import connectors.outbound.section
import connectors.section
