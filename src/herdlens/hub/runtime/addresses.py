"""The addresses at which a running hub can be opened. Each ends in a slash."""

from ipaddress import IPv4Address, ip_address
from urllib.parse import urlsplit

import ifaddr

from herdlens.errors import HerdlensError


def local_url(bound: str, port: int) -> str:
    """The hub's address for a browser on this computer."""
    address = ip_address(bound)
    if address.is_unspecified:
        return _url("::1" if address.version == 6 else "127.0.0.1", port)
    return _url(bound, port)


def network_urls(bound: str, port: int) -> list[str]:
    """The hub's addresses for phones on the same network, the likeliest first."""
    address = ip_address(bound)
    if not address.is_unspecified:
        return [] if address.is_loopback else [_url(bound, port)]
    own = [IPv4Address(ip.ip) for card in ifaddr.get_adapters() for ip in card.ips if ip.is_IPv4]
    usable = [ip for ip in own if not (ip.is_loopback or ip.is_link_local)]
    # Wi-Fi routers mostly hand out 192.168.x.x, and container bridges 172.x.x.x.
    usable.sort(key=lambda ip: {192: 0, 172: 2}.get(ip.packed[0], 1))
    return [_url(str(ip), port) for ip in usable]


def public_url(hub_url: str) -> str:
    """The hub's address behind a proxy or a tunnel that has `hub_url`."""
    try:
        parts = urlsplit(hub_url)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise HerdlensError(f"{hub_url} is not a web address such as https://hub.example.org")
    path = parts.path.rstrip("/").removesuffix("/app")
    return f"{parts.scheme}://{parts.netloc.lower()}{path}/"


def _url(address: str, port: int) -> str:
    return f"http://{f'[{address}]' if ':' in address else address}:{port}/"
