"""Determining the client's IP address behind trusted proxies, and classifying hosts."""

from ipaddress import ip_address, ip_network
from types import SimpleNamespace
from typing import Any, cast
from urllib.parse import urlsplit

import ipware
from django.conf import settings

FORWARDED_FOR = "HTTP_X_FORWARDED_FOR"


def get_forwarded_chain(request: Any) -> str:
    """Return X-Forwarded-For with the peer's address appended. A Unix socket peer has none."""
    hops = request.META.get(FORWARDED_FOR), request.META.get("REMOTE_ADDR")
    return ", ".join(filter(None, hops))


def get_client_ip(request: Any) -> str | None:
    """Return the hop before the `SEGUE_PROXY_COUNT` trusted ones. IPv6 is reduced to its /64."""
    # ipware discards a chain with an unclosed quote, which would let a client hide its address.
    chain = get_forwarded_chain(request).replace('"', "")
    address, _ = ipware.get_client_ip(
        cast(Any, SimpleNamespace(META={FORWARDED_FOR: chain})),
        proxy_count=min(settings.SEGUE_PROXY_COUNT, chain.count(",")),
        request_header_order=[FORWARDED_FOR],
        strict=False,
    )
    if address and ":" in address:
        return str(ip_network((address.partition("%")[0], 64), strict=False).network_address)
    return address


def is_loopback_url(url: str) -> bool:
    """No name is resolved, so any name but `localhost` counts as another machine."""
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
