"""The host that passkeys belong to, which WebAuthn calls the relying party.

It comes from the server's settings, and never from a request, whose sender could name any host.
"""

from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from mailstore.errors import InvalidRequest

_LOCAL = "localhost"


def host_for(public_host: str | None) -> str:
    """A passkey cannot belong to an IP address."""
    host = (public_host or _LOCAL).lower().rstrip(".")
    try:
        address = ip_address(host)
    except ValueError:
        return host
    if not address.is_loopback:
        raise InvalidRequest("Passkeys need a name in --public-host, and not an address.")
    return _LOCAL


def is_ours(host: str, origin: str) -> bool:
    """A browser would also let a subdomain use the passkey, but that may be a customer's site.

    Any port will do, as it does for the session's cookie.
    """
    with suppress(ValueError):
        page = urlsplit(origin)
        is_secure = page.scheme == "https" or (page.scheme, host) == ("http", _LOCAL)
        return is_secure and page.hostname == host
    return False


def require_ours(host: str, origin: str) -> None:
    if is_ours(host, origin):
        return
    if host == _LOCAL:
        raise InvalidRequest(
            "Passkeys work only at localhost, until the operator sets --public-host."
        )
    raise InvalidRequest(f"Passkeys work only at https://{host}.")
