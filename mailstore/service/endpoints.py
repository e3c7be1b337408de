"""Where mail apps connect, as the world sees it."""

from typing import Literal, NamedTuple

Protocol = Literal["imap", "submission", "pop3", "sieve"]  # as SRV records name them
Security = Literal["tls", "starttls", "none"]

SETTINGS_LABELS = ("autoconfig", "autodiscover")  # under which apps ask a domain for their settings


class Endpoint(NamedTuple):
    protocol: Protocol
    host: str
    port: int
    security: Security
