"""This app's windows."""

from datasources.admin import datasets, submitting
