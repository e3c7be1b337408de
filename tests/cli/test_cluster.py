import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from cassandra import ConsistencyLevel
from cassandra.query import SimpleStatement

from mailstore.engines.cassandra.session import connect
from mailstore.schema.migrate import migrate
from mailstore.schema.migrations import read
from tests.support.programs import need
from tests.support.servers import mailstore


@pytest.fixture
def cluster(tmp_path):
    """Runs a subcommand on a cluster of this test's own."""

    def run(command, *options, check=True):
        directory = tmp_path / "Zoë's cluster"
        return mailstore("cluster", command, "--dir", directory, *options, check=check)

    yield run
    run("stop")


def nodes_of(cluster):
    return json.loads(cluster("status", "--json").stdout)["nodes"]


def at_all(url, cql):
    session = connect(url, follow_schema=False)
    with session.cluster:
        return list(session.execute(SimpleStatement(cql, consistency_level=ConsistencyLevel.ALL)))


def migrate_twice_at_once(url):
    """Gives the names of the migrations that each applied."""

    def run(_):
        done = json.loads(mailstore("migrate", "--store", url, "--json").stdout)
        return [migration["name"] for migration in done["migrations"]]

    with ThreadPoolExecutor() as pool:
        return sorted(pool.map(run, range(2)))


@pytest.mark.cassandra
@pytest.mark.slow
def test_a_cluster_keeps_its_data_through_a_new_node_and_a_kill(
    cluster, tmp_path, room_for_three_nodes
):
    need("java", "apt-get install openjdk-17-jre-headless")
    url = cluster("start", "--nodes", "2", "--testing").stdout.splitlines()[-1]
    first, second = nodes_of(cluster)
    assert (first["address"], first["up"]) == ("127.0.0.1", True)
    assert (second["address"], second["up"]) == ("127.0.0.2", True)

    nothing, everything = migrate_twice_at_once(url)
    assert (nothing, everything[0]) == ([], "0001_mailbox.cql")
    at_all(url, "INSERT INTO mailstore.heads (account, seq) VALUES ('a', 7)")

    url = cluster("start", "--nodes", "3").stdout.splitlines()[-1]
    assert cluster("nodetool", "status", "mailstore").stdout.count("\nUN ") == 3
    assert at_all(url, "SELECT role FROM system_auth.roles") == [("mailstore",)]
    copies = "SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = 'system_auth'"
    assert at_all(url, copies)[0][0]["replication_factor"] == "3"
    survivors = nodes_of(cluster)[1:]

    os.kill(first["pid"], signal.SIGKILL)
    assert [node["up"] for node in nodes_of(cluster)] == [False, True, True]
    assert "ReleaseVersion: 5.0" in cluster("nodetool", "version").stdout
    assert "not running" in cluster("nodetool", "--node", "1", "version", check=False).stderr
    assert "cannot shrink" in cluster("start", "--nodes", "1", check=False).stderr
    assert "cluster stop" in cluster("start", "--heap", "1G", check=False).stderr
    (tmp_path / "0001_a.cql").write_text("CREATE TABLE IF NOT EXISTS a (id int PRIMARY KEY)")
    session = connect(url)
    with session.cluster:
        assert migrate(session, "meanwhile", migrations=read(tmp_path)).replication == {"dc1": 3}

    assert cluster("start").stdout.splitlines()[-1] == url
    assert nodes_of(cluster)[1:] == survivors
    assert at_all(url, "SELECT seq FROM mailstore.heads") == [(7,)]
    assert at_all(url, "SELECT id FROM meanwhile.a") == []

    assert cluster("stop").stdout == "Stopped 3 nodes\n"
    assert [(node["pid"], node["up"]) for node in nodes_of(cluster)] == [(None, False)] * 3


@pytest.mark.slow
def test_a_directory_without_a_cluster_is_left_as_it_is(cluster, tmp_path):
    assert nodes_of(cluster) == []
    assert "No node is running" in cluster("stop").stdout
    assert "There is no cluster" in cluster("nodetool", "status", check=False).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_missing_extra_gives_the_line_that_installs_it(tmp_path):
    program = "import sys; sys.modules['jgo'] = None; from mailstore.cli.main import main; main()"
    command = [sys.executable, "-c", program, "cluster", "status", "--dir", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    [line] = result.stderr.splitlines()
    assert line.endswith('pip install ".[cluster]"')
    assert result.returncode == 1
