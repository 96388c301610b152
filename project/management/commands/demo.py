import logging
from importlib import import_module

from django.apps import apps
from django.utils.module_loading import module_has_submodule

from edl.models import Organization
from project.management.commands import serve


class Command(serve.Command):
    help = "Loads a sample catalogue, then runs like serve."

    def prepare(self, organization: Organization) -> None:
        """Each app's `demo.py` has a `populate(organization)` that adds only what is not there yet."""
        self.stderr.write("Preparing the sample data.")
        logging.disable(logging.INFO)  # The password would be lost among the lines of each Request.
        for app in apps.get_app_configs():
            if module_has_submodule(app.module, "demo"):
                import_module(f"{app.name}.demo").populate(organization)
        logging.disable(logging.NOTSET)
