"""Keep watch and webhook URLs away from private addresses.

`check_url` refuses a URL when it is typed in. `guarded_client` checks every request again,
redirects included, and connects to the very address that it checked, so a name that changes its
answer between the check and the connection gains nothing.
"""

import socket
import ssl
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx

from marqab.errors import MarqabError
from marqab.settings import Settings
from marqab.translation import Message

_NAT64 = ip_network("64:ff9b::/96")
# Older Pythons call these global.
_SPECIAL = (ip_network("192.0.0.0/24"), ip_network("fec0::/10"))


class PrivateAddressError(MarqabError):
    def __init__(self, host: str) -> None:
        super().__init__(
            Message(
                "{host} is a private address; set MARQAB_ALLOW_PRIVATE_ADDRESSES=true if Marqab "
                "should reach your own network.",
                host=host,
            )
        )


def is_public(address: str) -> bool:
    ip = _unwrapped(ip_address(address))
    special = ip.is_multicast or ip.is_reserved or any(ip in network for network in _SPECIAL)
    return ip.is_global and not special


def public_addresses(host: str) -> list[str]:
    """The host's addresses. Raises `PrivateAddressError` if any is private, `OSError` if none."""
    answers = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(answer[4][0]) for answer in answers))
    if not all(map(is_public, addresses)):
        raise PrivateAddressError(host)
    return addresses


def check_host(host: str, settings: Settings) -> None:
    """Refuse a private host. One that does not resolve now passes: the machine may be offline."""
    if settings.allow_private_addresses:
        return
    try:
        public_addresses(host)
    except UnicodeError:
        raise MarqabError("{host!r} is not a host name.", host=host) from None
    except OSError:
        return


def check_url(url: str, settings: Settings) -> None:
    """Refuse anything but an http or https URL on a public host. Nothing is contacted."""
    try:
        parsed = httpx.URL(url)
        # httpx lets some hosts and ports through that the standard library refuses.
        valid = parsed.scheme in ("http", "https") and parsed.host and urlsplit(url).port != 0
    except (httpx.InvalidURL, ValueError):
        valid = False
    if not valid:
        raise MarqabError("The address must be a full URL that begins with https:// or http://.")
    check_host(parsed.raw_host.decode(), settings)


def guarded_client(settings: Settings, **options: Any) -> httpx.Client:
    """An `httpx.Client` with these options, whose requests may raise `PrivateAddressError`."""
    options.setdefault("verify", _tls())
    if not settings.allow_private_addresses:
        options["transport"] = GuardedTransport(options.get("transport"))
    return httpx.Client(**options)


class GuardedTransport(httpx.BaseTransport):
    def __init__(self, inner: httpx.BaseTransport | None = None) -> None:
        # A connection kept open would be reused for another name at the same address, and that
        # name's certificate would go unchecked.
        limits = httpx.Limits(max_keepalive_connections=0)
        self._inner = inner or httpx.HTTPTransport(verify=_tls(), limits=limits)
        self._proxied: dict[str, httpx.BaseTransport] = {}

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        host = request.url.raw_host.decode()
        try:
            *others, last = public_addresses(host)
        except (OSError, UnicodeError) as error:
            raise httpx.ConnectError(f"{host} was not found", request=request) from error
        if proxy := self._proxy(request.url.scheme, host):
            return proxy.handle_request(request)
        for address in others:
            try:
                return self._inner.handle_request(_pinned(request, address))
            except (httpx.ConnectError, httpx.ConnectTimeout):
                continue
        return self._inner.handle_request(_pinned(request, last))

    def close(self) -> None:
        for transport in (self._inner, *self._proxied.values()):
            transport.close()

    def _proxy(self, scheme: str, host: str) -> httpx.BaseTransport | None:
        # An operator who set a proxy may rely on it to hide where they are.
        proxies = getproxies()
        url = proxies.get(scheme) or proxies.get("all")
        if not url or proxy_bypass(host):
            return None
        if url not in self._proxied:
            self._proxied[url] = httpx.HTTPTransport(proxy=url if "://" in url else f"http://{url}")
        return self._proxied[url]


@cache
def _tls() -> ssl.SSLContext:
    # Loading the certificate authorities takes longer than most requests do.
    return httpx.create_ssl_context()


def _pinned(request: httpx.Request, address: str) -> httpx.Request:
    return httpx.Request(
        request.method,
        request.url.copy_with(host=address),
        headers=request.headers,
        stream=request.stream,
        extensions={**request.extensions, "sni_hostname": request.url.raw_host.decode()},
    )


def _unwrapped(ip: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """The IPv4 address that an IPv6 one stands for, if any."""
    if isinstance(ip, IPv4Address):
        return ip
    if ip in _NAT64:
        return IPv4Address(ip.packed[-4:])
    return ip.ipv4_mapped or ip.sixtofour or ip
