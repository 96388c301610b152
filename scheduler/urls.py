"""This app's calls below /api/v1/."""

from scheduler.jobs import api as jobs_api
from scheduler.settings import api as settings_api

urlpatterns = [*jobs_api.urlpatterns, *settings_api.urlpatterns]
