"""This app's windows."""

from scheduler.admin import account_settings, failed_messages, job_runs, jobs, listeners, routes, wizard

__all__ = ["account_settings", "failed_messages", "job_runs", "jobs", "listeners", "routes", "wizard"]
