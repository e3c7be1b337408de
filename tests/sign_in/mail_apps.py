"""A server for mail apps, a user with a session, and an app that signs in as that user."""

import pytest

from mailstore.accounts.sign_in import revocations
from mailstore.service.sign_in import mail_apps
from tests.support.accounts import PASSWORD, cheapen_hashes
from tests.support.api import Person, running_site
from tests.support.faults import FaultyEngine
from tests.support.servers import free_port

ADMIN_TOKEN = "the operator's"


@pytest.fixture
def ports():
    return {name: free_port() for name in ("imap", "pop3", "submission", "managesieve")}


@pytest.fixture
async def site(engine, ports, monkeypatch):
    cheapen_hashes(monkeypatch)
    monkeypatch.setattr(revocations, "ROUND_SECONDS", 0.02)
    listeners = {name: f"127.0.0.1:{port}" for name, port in ports.items()}
    async with running_site(FaultyEngine(engine), admin_token=ADMIN_TOKEN, **listeners) as site:
        yield site


@pytest.fixture
async def me(site):
    """Signed in with the password."""
    return await session_of(site, (await site.person(password=PASSWORD)).account)


async def session_of(site, account, agent="Firefox"):
    body = {"address": account.address, "password": PASSWORD}
    answer = await site.client().post("/v1/sessions", json=body, headers={"User-Agent": agent})
    return Person(account, token := answer.json()["token"], site.client(token))


@pytest.fixture
def app(site, me):
    def sign_in(secret, client="192.0.2.7", address=me.account.address, at=site):
        return mail_apps.with_password(at.service, address, secret, protocol="imap", client=client)

    return sign_in
