"""Where mail apps connect, as the world sees it."""

from typing import Literal, NamedTuple

Protocol = Literal["imap", "submission", "pop3"]
Security = Literal["tls", "starttls", "none"]


class Endpoint(NamedTuple):
    protocol: Protocol
    host: str
    port: int
    security: Security
