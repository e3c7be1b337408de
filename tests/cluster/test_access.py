"""Who gets into a local cluster: by CQL, by JMX and as another node."""

import json
import socket
import ssl
import stat
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from time import sleep

import psutil
import pytest

from mailstore.cluster import credentials, nodes, ports
from mailstore.engines.cassandra.session import connect
from mailstore.engines.url import parse_url
from mailstore.errors import Unavailable
from tests.support.programs import need
from tests.support.servers import PATIENCE, mailstore

pytestmark = [pytest.mark.cassandra, pytest.mark.slow]


def query(url, cql):
    session = connect(url, follow_schema=False)
    with session.cluster:
        return list(session.execute(cql))


def admits(url, user, password):
    try:
        return bool(query(replace(url, user=user, password=password), "SELECT * FROM system.local"))
    except Unavailable:
        return False


def cluster(command, directory, *arguments, **options):
    return mailstore("cluster", command, "--dir", directory, *arguments, **options)


@pytest.fixture
def directory(tmp_path):
    """One that other users may enter."""
    (directory := tmp_path / "cluster").mkdir(mode=0o755)
    yield directory
    nodes.stop(directory)


def takes_a_peer(port, context):
    """A node waits for its peer to speak, and hangs up on one that it does not know."""
    try:
        with (
            socket.create_connection(("127.0.0.1", port), PATIENCE) as plain,
            context.wrap_socket(plain),
        ):
            return True
    except (ssl.SSLError, ConnectionError):
        return False


def assert_guarded(directory, url):
    assert admits(url, url.user, url.password)
    with_tls = replace(url, tls_ca=str(directory / credentials.CERTIFICATE))
    assert admits(with_tls, url.user, url.password)
    assert not admits(with_tls, url.user, "hunter2")
    for login in ("", "mailstore:hunter2@"):
        store = f"cassandra://{login}{url.place}/mailstore"
        refusal = mailstore("account", "list", "--store", store, check=False).stderr
        assert "password are missing or wrong" in refusal
        assert "hunter2" not in refusal
    assert query(url, "SELECT role FROM system_auth.roles") == [("mailstore",)]

    need("java", "apt-get install openjdk-17-jre-headless")
    assert "ReleaseVersion" in cluster("nodetool", directory, "version").stdout
    right = (jmx := directory / credentials.JMX_PASSWORDS).read_text()
    (wrong := directory.with_name("wrong")).write_text("mailstore wrong\n")
    refusal = cluster("nodetool", directory, "--password-file", wrong, "version", check=False)
    assert "Invalid username or password" in refusal.stdout + refusal.stderr

    port = json.loads((directory / "cluster.json").read_text())["internode_port"]
    member, stranger = credentials.client_tls(directory), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    stranger.check_hostname, stranger.verify_mode = False, ssl.CERT_NONE
    for context in (member, stranger):  # in 1.3 the refusal would come after the handshake
        context.maximum_version = ssl.TLSVersion.TLSv1_2
    assert (takes_a_peer(port, member), takes_a_peer(port, stranger)) == (True, False)

    [node] = nodes.status(directory).nodes
    seen = " ".join(psutil.Process(node.pid).cmdline()) + node.log.read_text()
    seen += (directory / "cluster.json").read_text()
    assert not [secret for secret in (url.password, right.split()[1]) if secret in seen]
    assert {stat.S_IMODE(file.stat().st_mode) for file in jmx.parent.iterdir()} == {0o600}


def test_new_cluster_lets_in_only_those_who_have_its_secrets(directory):
    url = parse_url(cluster("start", directory, "--testing").stdout)
    assert_guarded(directory, url)
    assert not admits(url, "cassandra", "cassandra")
    settings = "SELECT value FROM system_views.settings WHERE name = 'disk_failure_policy'"
    assert query(url, settings) == [("stop",)]


def test_cluster_without_secrets_starts_and_is_secured_with_its_data(directory):
    port = ports.choose(["127.0.0.1"])
    described = {"name": "mailstore-0", "size": 1, "seeds": 1, "heap": "512M", "testing": False}
    described |= {"port": port, "internode_port": ports.choose(["127.0.0.1"], avoid=[port])}
    (directory / "cluster.json").write_text(json.dumps(described | {"sites": 1, "removed": []}))
    started = cluster("start", directory)
    assert started.stdout == f"cassandra://127.0.0.1:{port}/mailstore\n"
    assert "mailstore cluster secure" in started.stderr
    before = parse_url(started.stdout)
    replication = "{'class': 'SimpleStrategy', 'replication_factor': 1}"
    query(before, f"CREATE KEYSPACE kept WITH replication = {replication}")
    cluster("stop", directory)

    with ThreadPoolExecutor(1) as pool:
        securing = pool.submit(cluster, "secure", directory)
        while not securing.done():
            assert not admits(before, "cassandra", "cassandra")
            sleep(0.25)
    url = parse_url(securing.result().stdout)
    assert query(url, "SELECT * FROM system_schema.keyspaces WHERE keyspace_name = 'kept'")
    assert admits(url, url.user, url.password)
    with_tls = replace(url, tls_ca=str(directory / credentials.CERTIFICATE))
    assert admits(with_tls, url.user, url.password)
    assert not admits(with_tls, url.user, "hunter2")
    assert not admits(url, None, None)
    assert cluster("secure", directory).stdout == securing.result().stdout
