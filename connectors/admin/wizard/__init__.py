"""The Import wizard's pages."""

from connectors.admin.wizard import pages

__all__ = ["pages"]
