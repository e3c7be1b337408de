import pytest

from mailstore.accounts.factors import totp
from mailstore.accounts.sign_in import grants, revocations
from tests.support.accounts import PASSWORD, cheapen_hashes, fresh_address
from tests.support.api import running_site

ADMIN_TOKEN = "the operator's"


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    """The codes' clock stands still, and a worker sees at once what the test changes."""
    cheapen_hashes(monkeypatch)
    now = totp.present_step()
    monkeypatch.setattr(totp, "present_step", lambda: now)
    monkeypatch.setattr(grants, "TRUST_SECONDS", 0)
    monkeypatch.setattr(revocations, "ROUND_SECONDS", 0.02)


@pytest.fixture
async def site(engine, quick):
    async with running_site(engine, admin_token=ADMIN_TOKEN) as site:
        yield site


@pytest.fixture
async def me(site):
    return await site.person(fresh_address(), password=PASSWORD)
