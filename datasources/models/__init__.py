from datasources.models.datasets import Dataset, Field
from datasources.models.history import Change

__all__ = ["Change", "Dataset", "Field"]
