import pytest

from tests.api.calls import ADMIN_TOKEN
from tests.oidc.staged import staged_provider
from tests.support.accounts import fresh_address
from tests.support.api import running_site
from tests.support.oidc import LOOPBACK
from tests.support.servers import free_port


@pytest.fixture
def ports():
    names, free = ("imap", "submission", "pop3", "managesieve"), set()
    while len(free) < len(names):
        free.add(free_port())
    return dict(zip(names, free, strict=True))


@pytest.fixture
async def site(engine, ports):
    listeners = {name: f"{LOOPBACK}:{port}" for name, port in ports.items()}
    settings = {"admin_token": ADMIN_TOKEN, "sso_networks": LOOPBACK, **listeners}
    async with running_site(engine, **settings) as site:
        yield site


@pytest.fixture
async def me(site):
    """Alone in its domain, and without a password."""
    return await site.person(fresh_address())


@pytest.fixture
async def provider(engine, me):
    async with staged_provider() as provider:
        await provider.serve_for(engine, me.account.domain)
        yield provider
