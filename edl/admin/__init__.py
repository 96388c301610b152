"""What every app builds its windows from, and this app's own windows."""

from edl.admin import (
    alerts,
    api_keys,
    configurations,
    health,
    inbox,
    inbox_items,
    lines,
    processes,
    requests,
    tenants,
    users,
)
from edl.admin.actions import button, page
from edl.admin.base import ConfinedAdmin, ConfinedInline, OwnedAdmin, ReadOnlyAdmin, RequestPartAdmin
from edl.admin.display import badge, facts, link, moment, table, text_block
from edl.admin.navigation import Menu, Section, show_page, site_page
from edl.admin.option_sets import OptionSet, OptionsMixin
from edl.admin.panels import Panel
from edl.admin.widgets import DropWidget, StyledForm

__all__ = [
    "ConfinedAdmin",
    "ConfinedInline",
    "DropWidget",
    "Menu",
    "OptionSet",
    "OptionsMixin",
    "OwnedAdmin",
    "Panel",
    "ReadOnlyAdmin",
    "RequestPartAdmin",
    "Section",
    "StyledForm",
    "badge",
    "button",
    "facts",
    "link",
    "moment",
    "page",
    "show_page",
    "site_page",
    "table",
    "text_block",
]
