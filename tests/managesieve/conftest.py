import pytest

from tests.support.accounts import PASSWORD, cheapen_hashes
from tests.support.api import running_site
from tests.support.certificates import Pair
from tests.support.managesieve import signed_in
from tests.support.servers import free_port


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def pair(tmp_path):
    return Pair(tmp_path)


@pytest.fixture
async def site(engine, port, pair, monkeypatch):
    cheapen_hashes(monkeypatch)
    async with running_site(engine, managesieve=f"127.0.0.1:{port}", **pair.settings) as site:
        yield site


@pytest.fixture
async def me(site):
    return await site.person(password=PASSWORD)


@pytest.fixture
async def by_token(me, port):
    async with signed_in(port, me) as client:
        yield client


@pytest.fixture
async def by_password(me, port):
    async with signed_in(port, me, PASSWORD) as client:
        yield client
