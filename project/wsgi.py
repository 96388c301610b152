"""For a WSGI server: `gunicorn project.wsgi`."""

import os
import threading

from django.core.exceptions import ImproperlyConfigured
from django.core.wsgi import get_wsgi_application

from edl.alerts.watcher import start_watcher
from project.home import secret_key_risk

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")
if risk := secret_key_risk():
    raise ImproperlyConfigured(risk)
application = get_wsgi_application()
start_watcher(threading.Event())
