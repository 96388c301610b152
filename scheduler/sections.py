"""Registers this app's sections of the YAML configuration."""

import scheduler.jobs.section
import scheduler.listeners.section
import scheduler.routes.section
import scheduler.settings.accounts_section
import scheduler.settings.setup_sections
