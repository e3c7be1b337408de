"""What no command may do: repeat a password, or touch a store of a later release."""

import asyncio

import pytest

from mailstore.engines.cassandra import engine
from mailstore.engines.connect import open_engine
from mailstore.engines.url import parse_url
from mailstore.errors import MailstoreError, Unavailable
from mailstore.schema.history import FORMAT
from tests.support.servers import free_port, mailstore

pytestmark = pytest.mark.slow

URL = "cassandra://ann:hunter2@127.0.0.1:1/mail"


@pytest.mark.parametrize(
    "arguments",
    [
        ("migrate", URL),
        ("check", URL),
        ("serve", "--port", URL),
        ("import", "me@example.com", URL),
        ("check", "--store", URL.replace("://", "//")),
    ],
)
async def test_a_url_in_the_wrong_place_is_not_repeated_with_its_password(arguments, tmp_path):
    await (await open_engine(str(tmp_path))).close()
    done = mailstore(*arguments, env={"MAILSTORE_STORE": str(tmp_path)}, check=False)
    assert done.returncode != 0
    assert "hunter2" not in done.stdout + done.stderr


@pytest.fixture
def newer_store(spare_cassandra_url, cassandra_session):
    keyspace = parse_url(spare_cassandra_url).keyspace
    mark = f"UPDATE {keyspace}.schema_history SET format = %s WHERE id = 0"
    cassandra_session.execute(mark, [FORMAT + 1])
    yield spare_cassandra_url
    cassandra_session.execute(mark, [FORMAT])


@pytest.mark.cassandra
@pytest.mark.parametrize("command", [("serve",), ("recover", "--lost-dc", "dc1")])
async def test_a_newer_format_stops_a_command(newer_store, command):
    settings = {"MAILSTORE_STORE": newer_store, "MAILSTORE_PORT": str(free_port())}
    done = await asyncio.to_thread(mailstore, *command, env=settings, check=False)
    assert done.stderr.endswith("upgrade mailstore\n")


@pytest.mark.cassandra
async def test_a_newer_format_is_refused_without_a_quorum_too(newer_store, monkeypatch):
    def without_a_quorum(session, keyspace):
        raise Unavailable("1 of 2 needed replicas are up")

    monkeypatch.setattr(engine, "require_current", without_a_quorum)
    with pytest.raises(MailstoreError, match="upgrade mailstore"):
        await open_engine(newer_store)
