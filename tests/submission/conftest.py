from types import SimpleNamespace

import pytest

from mailstore.server.settings import MailSettings
from tests.submission.apps import signed_in
from tests.support.api import running_site
from tests.support.certificates import Pair
from tests.support.faults import FaultyEngine
from tests.support.servers import free_port


@pytest.fixture
def ports():
    return SimpleNamespace(submission=free_port(), submissions=free_port(), imap=free_port())


@pytest.fixture
def pair(tmp_path):
    return Pair(tmp_path)


@pytest.fixture
async def site(engine, ports, pair, relay):
    listeners = {name: f"127.0.0.1:{port}" for name, port in vars(ports).items()}
    mail = MailSettings(relay=relay.url, max_recipients=4, daily_recipients=30)
    async with running_site(FaultyEngine(engine), mail=mail, **listeners, **pair.settings) as site:
        yield site


@pytest.fixture
async def app(me, ports):
    async with signed_in(ports.submission, me) as app:
        yield app
