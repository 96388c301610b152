from edl.models.api_keys import ApiKey
from edl.models.inbox import Cause, Intervention
from edl.models.inputs import InputChunk
from edl.models.lines import KeptKeys, Line, Result
from edl.models.logins import LoginAttempt
from edl.models.monitoring import Alert, AlertChannel, Incident, Pulse
from edl.models.outputs import OutputContent
from edl.models.processes import Configuration, ConfigurationOutput, Process
from edl.models.requests import Request, Seat, Target
from edl.models.suppliers import Supplier
from edl.models.tenants import Client, Membership, Organization, Owned

__all__ = [
    "Alert",
    "AlertChannel",
    "ApiKey",
    "Cause",
    "Client",
    "Configuration",
    "ConfigurationOutput",
    "Incident",
    "InputChunk",
    "Intervention",
    "KeptKeys",
    "Line",
    "LoginAttempt",
    "Membership",
    "Organization",
    "OutputContent",
    "Owned",
    "Process",
    "Pulse",
    "Request",
    "Result",
    "Seat",
    "Supplier",
    "Target",
]
