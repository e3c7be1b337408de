import pytest

from mailstore.service.deferred import replaying
from tests.support.api import TINY, running_site
from tests.support.outages import Replicated

ONE = {"Mailstore-Consistency": "one"}
ALL = {"Mailstore-Consistency": "all"}


@pytest.fixture(autouse=True)
def _prompt_replays(monkeypatch):
    monkeypatch.setattr(replaying, "PAUSE", 0.05)


@pytest.fixture
def store(engine):
    return Replicated(engine)


@pytest.fixture
async def site(store):
    async with running_site(store, tuning=TINY) as site:
        yield site
        store.up = 3
