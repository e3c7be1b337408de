"""Stores for tests.

The tests start a Cassandra node of their own. To save its start and the migrations on every run,
set MAILSTORE_TEST_CLUSTER to the directory of a cluster that `mailstore cluster start` made.
"""

import hashlib
import os
import shutil
from pathlib import Path

import pytest
from cassandra import ReadFailure

from mailstore.cluster import nodes
from mailstore.engines.cassandra.session import connect
from mailstore.engines.connect import open_engine
from mailstore.engines.url import parse_url
from mailstore.schema.migrate import migrate
from mailstore.schema.migrations import shipped
from mailstore.schema.tables import TABLES

ENGINES = ["sqlite", pytest.param("cassandra", marks=pytest.mark.cassandra)]
SCHEMA_SECONDS = 120
# The tests that kill a node start their own. This one need not sync, which halves a migration.
_NEVER_KILLED = (
    "-Dcassandra.skip_sync=true",
    "-Dcassandra.test.flush_local_schema_changes=false",
    "-Dcassandra.unsafesystem=true",
)

# For what the engine has no part in, or where other tests already take the same path on Cassandra.
embedded_only = pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)


@pytest.fixture(params=ENGINES)
def store_url(request, tmp_path):
    """A store that other tests may have used: take fresh account ids and addresses."""
    if request.param == "sqlite":
        return str(tmp_path / "store")
    return request.getfixturevalue("cassandra_url")


@pytest.fixture(params=ENGINES)
def own_store_url(request, tmp_path):
    """A store with nothing of other tests in it."""
    if request.param == "sqlite":
        return str(tmp_path / "own-store")
    url = request.getfixturevalue("spare_cassandra_url")
    empty(request.getfixturevalue("cassandra_session"), parse_url(url).keyspace)
    return url


@pytest.fixture
async def engine(store_url):
    engine = await open_engine(store_url)
    yield engine
    await engine.close()


@pytest.fixture(scope="session")
def cluster_url(tmp_path_factory):
    """The cluster's URL without a keyspace: add `/name`."""
    if running := os.environ.get("MAILSTORE_TEST_CLUSTER"):
        yield nodes.status(Path(running)).url.rpartition("/")[0]
        return
    directory = tmp_path_factory.mktemp("cassandra")
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("JAVA_TOOL_OPTIONS", " ".join(_NEVER_KILLED))
            url = nodes.start(directory, 1, testing=True)
        yield url.rpartition("/")[0]
    finally:
        nodes.stop(directory)
    shutil.rmtree(directory)


@pytest.fixture(scope="session")
def cassandra_session(cluster_url):
    """A driver session in no keyspace."""
    session = connect(f"{cluster_url}/system")
    yield session
    session.cluster.shutdown()


@pytest.fixture(scope="session")
def cassandra_url(cluster_url, cassandra_session):
    """A migrated keyspace that all tests share."""
    return f"{cluster_url}/{migrated_keyspace(cassandra_session, 'shared')}"


@pytest.fixture(scope="session")
def spare_cassandra_url(cluster_url, cassandra_session):
    return f"{cluster_url}/{migrated_keyspace(cassandra_session, 'own')}"


def at_port(url, port):
    """The same store and login, by way of a proxy on that port."""
    return url.replace(f":{parse_url(url).port}/", f":{port}/", 1)


def migrated_keyspace(session, role):
    """Named after this checkout, test process and migrations. It replaces earlier migrations'."""
    process = os.environ.get("PYTEST_XDIST_WORKER", "gw0")
    prefix = f"test_{digest(__file__)}_{process}_{role}_"
    keyspace = prefix + digest("".join(migration.checksum for migration in shipped()))
    for (name,) in session.execute("SELECT keyspace_name FROM system_schema.keyspaces").all():
        if name.startswith(prefix) and name != keyspace:
            session.execute(f"DROP KEYSPACE IF EXISTS {name}", timeout=SCHEMA_SECONDS)
    migrate(session, keyspace)
    return keyspace


def empty(session, keyspace):
    """Truncating is slow, so only the tables that have rows."""
    tables = [f'{keyspace}."{name}"' for name in TABLES]
    firsts = {table: session.execute_async(f"SELECT * FROM {table} LIMIT 1") for table in tables}
    truncations = [
        session.execute_async(f"TRUNCATE {table}", timeout=SCHEMA_SECONDS)
        for table, first in firsts.items()
        if has_rows(first)
    ]
    for truncation in truncations:
        truncation.result()


def has_rows(query):
    try:
        return bool(query.result().one())
    except ReadFailure:  # too many dead ones
        return True


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:8]
