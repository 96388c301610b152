"""Registers the dashboard's own addresses."""

import project.dashboard.views  # noqa: F401
