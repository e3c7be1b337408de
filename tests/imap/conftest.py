import pytest

from tests.imap.oracle import oracle as oracle
from tests.support.api import running_site
from tests.support.imap import Client
from tests.support.servers import free_port


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
async def site(engine, port):
    async with running_site(engine, imap=f"127.0.0.1:{port}") as site:
        yield site


@pytest.fixture
async def connect(site, port):
    """Opens a connection, and signs that person in, by their token unless another is given."""
    clients = []

    async def connect(person=None, secret=None):
        clients.append(client := await Client.connect(port))
        if person:
            await client.ok(f'LOGIN {person.account.address} "{secret or person.token}"')
        return client

    yield connect
    for client in clients:
        await client.close()


@pytest.fixture
async def imap(connect, me):
    """Signed in as `me`, with no folder selected."""
    return await connect(me)
