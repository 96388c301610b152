"""This app's windows."""

from datasources.admin import datasets, imports, sources, storages, submitting, undoing
