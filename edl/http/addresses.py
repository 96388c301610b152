"""Which addresses Loadbay may call."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from django.conf import settings

from edl.http.replies import CallFailed
from edl.secrets import scrub

#: Link-local ranges, and the addresses outside them at which clouds hand out a machine's credentials.
METADATA_NETWORKS = (
    "169.254.0.0/16",
    "fe80::/10",
    "fd00:ec2::/32",
    "fd20:ce::254/128",
    "100.100.100.200/32",
    "168.63.129.16/32",
    "192.0.0.192/32",
)
NAT64 = ip_network("64:ff9b::/96")


def check_address(address: str) -> None:
    """Refuse a numeric address that is link-local, a cloud's metadata service, or blocked in settings."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        ip = IPv4Address(ip.packed[-4:]) if ip in NAT64 else ip.ipv4_mapped or ip
    if any(ip in ip_network(network) for network in settings.LOADBAY_HTTP_ALLOWED_NETWORKS):
        return
    blocked = (*METADATA_NETWORKS, *settings.LOADBAY_HTTP_BLOCKED_NETWORKS)
    if ip.is_unspecified or any(ip in ip_network(network) for network in blocked):
        raise CallFailed(
            f"{address} is a link-local, metadata or blocked address. "
            "If Loadbay should call it, add it to LOADBAY_HTTP_ALLOWED_NETWORKS."
        )


def origin_of(url: str) -> tuple[str, str, int]:
    """Return the scheme, host and port of a URL, or refuse it if it is not one to call."""
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        raise CallFailed("The address is not a valid URL.") from None
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise CallFailed("The address must start with https:// or http://, and name a host.")
    if "@" in parts.netloc:
        raise CallFailed("The address must not hold a user or password. Set them as options.")
    return parts.scheme, parts.hostname, port or (443 if parts.scheme == "https" else 80)


def shown(url: str) -> str:
    """Return the URL for a message: without its query, which may hold a key."""
    return scrub(url).partition("?")[0].partition("#")[0]
