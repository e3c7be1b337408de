import json
import secrets

import pytest

from mailstore.schema.migrations import shipped
from tests.formats import frozen
from tests.support.servers import mailstore


@pytest.fixture
def new_store(cluster_url, cassandra_session):
    keyspace = f"test_{secrets.token_hex(6)}"
    yield f"{cluster_url}/{keyspace}"
    cassandra_session.execute(f"DROP KEYSPACE IF EXISTS {keyspace}", timeout=120)


def migrate(store, *options):
    result = mailstore("migrate", "--store", store, *options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.cassandra
@pytest.mark.slow
def test_a_dry_run_shows_what_a_run_then_does(new_store):
    statements = [statement for migration in shipped() for statement in migration.statements]
    script = migrate(new_store, "--dry-run")
    assert all(f"{statement};" in script for statement in statements)
    listing = migrate(new_store, "--status")
    assert "does not exist" in listing
    assert listing.count("pending") == len(shipped())

    done = json.loads(migrate(new_store, "--replication", "dc1=1", "--json"))
    assert done["new_keyspace"]
    assert [cql for migration in done["migrations"] for cql in migration["cql"]] == statements

    status = json.loads(migrate(new_store, "--status", "--json"))
    assert status["replication"] == {"dc1": 1}
    assert {migration["state"] for migration in status["migrations"]} == {"applied"}
    assert "up to date" in migrate(new_store, "--dry-run")


@pytest.mark.cassandra
@pytest.mark.slow
@pytest.mark.parametrize(
    ("replication", "problem"),
    [("many", "must look like"), ("99", "needs 99 nodes"), ("moon=1", "no datacenter moon")],
)
def test_replication_that_cannot_work_is_refused_in_one_line(new_store, replication, problem):
    result = mailstore("migrate", "--store", new_store, "--replication", replication, check=False)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert problem in line
    assert "does not exist" in migrate(new_store, "--status")


@pytest.mark.slow
def test_an_old_embedded_store_is_upgraded_but_not_by_a_look(tmp_path):
    store = frozen.embedded(tmp_path / "store")
    before = (file := tmp_path / "store/mailstore.sqlite3").read_bytes()
    assert "needs the upgrade to format 2" in migrate(store, "--status")
    assert file.read_bytes() == before
    assert json.loads(migrate(store, "--json"))["accounts_upgraded"] == 3
    assert "is up to date" in migrate(store, "--dry-run")


def test_the_embedded_store_needs_none(tmp_path):
    assert "needs no migrations" in migrate(tmp_path / "store")
    assert list(tmp_path.iterdir()) == []
