"""The demo's part of this app."""

from edl.models import Organization
from scheduler.jobs.demo import populate_jobs


def populate(organization: Organization) -> None:
    populate_jobs(organization)
