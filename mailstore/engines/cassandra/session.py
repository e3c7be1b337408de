"""A driver session, with the settings that matter. Everything here blocks."""

import logging
import socket
import ssl

from cassandra import ConsistencyLevel
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import EXEC_PROFILE_DEFAULT, Cluster, ExecutionProfile, Session
from cassandra.policies import ConstantReconnectionPolicy, DCAwareRoundRobinPolicy, TokenAwarePolicy
from cassandra.query import tuple_factory

from mailstore.engines.cassandra.connection import DirectConnection, SharedTlsSocket
from mailstore.engines.cassandra.failures import DRIVER_ERRORS, reason
from mailstore.engines.url import CassandraUrl, parse_url
from mailstore.errors import InvalidRequest, Unavailable

CONNECT_SECONDS = 4.0
REQUEST_SECONDS = 10.0  # past the node's own time-outs, which say more

# The driver logs a traceback for every failed attempt. What matters is raised, in one line.
logging.getLogger("cassandra").setLevel(logging.CRITICAL)


def connect(url: str | CassandraUrl, *, follow_schema: bool = True) -> Session:
    """A session in no keyspace, whose rows are tuples. End it with `session.cluster.shutdown()`.

    Only one that changes the schema needs to follow it.
    """
    if isinstance(url, str):
        url = parse_url(url)
    try:
        cluster = _cluster(url, follow_schema)
        try:
            return cluster.connect()
        except BaseException:
            cluster.shutdown()
            _require_datacenter(cluster, url)
            raise
    except DRIVER_ERRORS as error:
        raise Unavailable(f"cannot connect to Cassandra at {url.place}: {reason(error)}") from error


def _cluster(url: CassandraUrl, follow_schema: bool) -> Cluster:
    profile = ExecutionProfile(
        load_balancing_policy=TokenAwarePolicy(DCAwareRoundRobinPolicy(url.local_dc or "")),
        consistency_level=ConsistencyLevel.QUORUM,
        serial_consistency_level=ConsistencyLevel.SERIAL,
        request_timeout=REQUEST_SECONDS,
        row_factory=tuple_factory,
    )
    return Cluster(
        list(url.hosts),
        port=url.port,
        auth_provider=PlainTextAuthProvider(url.user, url.password) if url.user else None,
        ssl_context=_tls(url),
        execution_profiles={EXEC_PROFILE_DEFAULT: profile},
        connection_class=DirectConnection,
        protocol_version=4,  # the checksums of 5 are computed in Python
        compression=False,  # what is large is compressed already
        # Without this, a request of several writes waits 40 ms for a delayed ACK.
        sockopts=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        connect_timeout=CONNECT_SECONDS,
        control_connection_timeout=CONNECT_SECONDS,
        # A frozen node keeps its connections open: only a missed heartbeat gives it away.
        idle_heartbeat_interval=1,
        idle_heartbeat_timeout=3,
        reconnection_policy=ConstantReconnectionPolicy(1, max_attempts=None),
        schema_metadata_enabled=follow_schema,
        schema_event_refresh_window=2 if follow_schema else -1,
    )


def _require_datacenter(cluster: Cluster, url: CassandraUrl) -> None:
    known = {host.datacenter for host in cluster.metadata.all_hosts()} - {None}
    if url.local_dc and known and url.local_dc not in known:
        raise InvalidRequest(f"the store's local_dc must be one of: {', '.join(sorted(known))}")


def _tls(url: CassandraUrl) -> ssl.SSLContext | None:
    """Any tls_ option turns it on. A node's certificate must name its IP address."""
    if not (url.tls_ca or url.tls_cert):
        return None
    files = "tls_ca"
    try:
        context = ssl.create_default_context(cafile=url.tls_ca)
        if url.tls_cert:
            files = "tls_cert and tls_key"
            # Without a password, OpenSSL would prompt for that of an encrypted key.
            context.load_cert_chain(url.tls_cert, url.tls_key, password="")
    except OSError as error:
        raise InvalidRequest(f"cannot load the store's {files}: {error.strerror}") from error
    context.sslsocket_class = SharedTlsSocket
    return context
