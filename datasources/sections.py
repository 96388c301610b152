"""Registers this app's sections of the YAML configuration."""

import datasources.datasets.section
import datasources.sources.sections
