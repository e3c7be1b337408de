"""The connections of mail apps, for the protocols that go by lines."""

from mailstore.connections.connection import Connection
from mailstore.connections.listening import Listener, serving

__all__ = ["Connection", "Listener", "serving"]
