"""The connections of mail apps, for the protocols that go by lines.

A `Connection` reads lines from `tls`, if that has begun, which reads from a `channel`, the socket.
`listening` accepts them, learns from a `proxy` who the client is, and keeps a `census` of them.
"""

from mailstore.connections.census import Limits
from mailstore.connections.connection import Connection
from mailstore.connections.listening import Listener, serving

__all__ = ["Connection", "Limits", "Listener", "serving"]
