from django.apps import AppConfig


class EdlConfig(AppConfig):
    name = "edl"
    verbose_name = "External Data Loading"
