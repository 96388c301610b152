from django.apps import AppConfig


class SchedulerConfig(AppConfig):
    name = "scheduler"
    verbose_name = "Scheduler"
    api_urls = "scheduler.urls"

    def ready(self) -> None:
        import scheduler.jobs.receivers
        import scheduler.listeners.receivers  # noqa: F401
