"""The commands that Loadbay suggests to someone at a terminal."""

from edl.models import Request
from edl.models.tenants import DEFAULT


def command_line(command: str, request: Request) -> str:
    """The command for this Request, naming its owner unless that is the default one."""
    owner = {"client": request.organization.client.key, "organization": request.organization.key}
    options = "".join(f" --{name} {key}" for name, key in owner.items() if key != DEFAULT)
    return f"loadbay {command} {request.pk}{options}"
