from scheduler.models.routes import Route
from scheduler.models.setup import Setup

__all__ = ["Route", "Setup"]
