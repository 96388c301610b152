"""Gives the Import wizard a job for the source that it makes."""

from django.conf import settings

from connectors.wizard.scheduling import timetables
from datasources.models import Source
from scheduler.models import Job


def job_for(source: Source, cron: str) -> Job:
    job = Job(
        organization=source.organization,
        client=source.client,
        key=source.key,
        source=source,
        cron=cron,
        time_zone=settings.TIME_ZONE,
    )
    job.full_clean()
    job.save()
    return job


timetables.append(job_for)
