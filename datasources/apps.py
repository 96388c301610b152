from django.apps import AppConfig


class DatasourcesConfig(AppConfig):
    name = "datasources"
    verbose_name = "Data"
    api_urls = "datasources.api.urls"

    def ready(self) -> None:
        import datasources.datasets.receivers
        import datasources.outputs.receivers
        import datasources.safety.receivers
        import datasources.sources.receivers  # noqa: F401
