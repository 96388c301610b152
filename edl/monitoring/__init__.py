"""What an app's `monitors.py` declares: problems, health checks, metrics and its part of the map."""

from edl.monitoring.gauges import Gauge, metrics
from edl.monitoring.health import Fault, Probe, health_check
from edl.monitoring.maps import Column, Edge, Node, map_part
from edl.monitoring.problems import Problem, attention
from edl.monitoring.scopes import Scope

__all__ = [
    "Column",
    "Edge",
    "Fault",
    "Gauge",
    "Node",
    "Probe",
    "Problem",
    "Scope",
    "attention",
    "health_check",
    "map_part",
    "metrics",
]
