"""The admin's apps, set up so that no window is imported until the URLs load."""

from django.apps import AppConfig
from django.contrib.admin.apps import SimpleAdminConfig


class Theme(AppConfig):
    name = "unfold"


class Admin(SimpleAdminConfig):
    default_site = "project.admin_site.Site"
