"""Registers this app's problems, health checks and metrics."""

import edl.alerts.sending
import edl.monitoring.failed_requests
import edl.monitoring.server_checks
