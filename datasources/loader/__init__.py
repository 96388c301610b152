"""The one table loader, behind datasets, Django models and existing tables."""
