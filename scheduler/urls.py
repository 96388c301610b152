"""This app's calls below /api/v1/."""

from scheduler.settings import api as settings_api

urlpatterns = [*settings_api.urlpatterns]
