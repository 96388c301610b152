"""Registers this app's sections of the YAML configuration."""

import scheduler.routes.section
import scheduler.settings.setup_sections
