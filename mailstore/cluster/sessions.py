"""The CQL sessions through which the commands look after the nodes."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from cassandra import AuthenticationFailed, ConsistencyLevel, DriverException
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import (
    EXEC_PROFILE_DEFAULT,
    Cluster,
    ExecutionProfile,
    NoHostAvailable,
    Session,
)
from cassandra.connection import ConnectionException
from cassandra.policies import WhiteListRoundRobinPolicy
from cassandra.protocol import ErrorMessage

from mailstore.cluster import credentials
from mailstore.cluster.layout import ClusterLayout, Node

FAILURES = (
    AuthenticationFailed,
    ConnectionException,
    DriverException,
    ErrorMessage,
    NoHostAvailable,
)


@dataclass(frozen=True, slots=True)
class Login:
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    tls: ssl.SSLContext | None = None


ANONYMOUS = Login()


def login_for(directory: Path, layout: ClusterLayout) -> Login:
    if layout.access == "open":
        return ANONYMOUS
    tls = credentials.client_tls(directory) if layout.is_sealed else None
    return Login(credentials.USER, credentials.cql_password(directory), tls)


@contextmanager
def connected(node: Node, port: int, login: Login) -> Iterator[Session]:
    """To that node alone, at the level ALL."""
    profile = ExecutionProfile(
        WhiteListRoundRobinPolicy([node.address]),
        consistency_level=ConsistencyLevel.ALL,
        request_timeout=60,
    )
    with Cluster(
        [node.address],
        port,
        auth_provider=PlainTextAuthProvider(login.user, login.password) if login.user else None,
        ssl_context=login.tls,
        protocol_version=4,
        execution_profiles={EXEC_PROFILE_DEFAULT: profile},
        schema_metadata_enabled=False,
        token_metadata_enabled=False,
    ) as cluster:
        yield cluster.connect()
