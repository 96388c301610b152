"""The `alert_channels` section of the YAML configuration."""

from edl.alerts.channels import channel_types
from edl.config import ModelSection
from edl.models import AlertChannel
from edl.registry import register


@register("alert_channels")
class AlertChannels(ModelSection):
    model = AlertChannel
    fields = ("name", "type", "options", "enabled", "rejects", "system")
    forms = {"options": ("type", channel_types)}
