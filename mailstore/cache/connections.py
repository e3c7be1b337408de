"""Connections to Valkey, from its URL."""

from typing import Any

from valkey.asyncio import ConnectionPool, SSLConnection
from valkey.exceptions import ValkeyError

from mailstore.errors import InvalidRequest


class _Pool(ConnectionPool):
    """The library checks no host name, and loads the authorities anew for each connection."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._tls = None
        if issubclass(self.connection_class, SSLConnection):
            verifies = self.connection_kwargs.get("ssl_cert_reqs") != "none"
            self.connection_kwargs.setdefault("ssl_check_hostname", verifies)
            self._tls = SSLConnection(**self.connection_kwargs).ssl_context
            self._tls.get()  # builds the context, and keeps it

    def make_connection(self) -> Any:
        connection = super().make_connection()  # type: ignore[no-untyped-call]
        if self._tls:
            connection.ssl_context = self._tls
        return connection


def pool_for(url: str, size: int) -> ConnectionPool:
    """It reads the files that a TLS URL names, so it belongs to a process's start."""
    try:
        # Without a socket time-out, which would cost a task for each command.
        return _Pool.from_url(url, max_connections=size, socket_timeout=None)
    except (TypeError, ValueError, ValkeyError):
        raise InvalidRequest("--cache takes a URL such as valkey://127.0.0.1:6379.") from None
    except OSError as error:
        raise InvalidRequest(f"Cannot load the cache's TLS files: {error.strerror}.") from None
