import asyncio

import pytest

from mailstore.transfer.inbound import importing, uploads
from tests.support.api import running_site


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    (directory := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("mailstore.transfer.disk.scratch._parent", lambda: directory)
    monkeypatch.setattr(uploads, "_PAUSE", 0.05)
    return directory


@pytest.fixture
async def site(engine):
    async with running_site(engine) as site:
        yield site


@pytest.fixture
def paused(monkeypatch):
    """An import stands still after its first batch, until the test lets it go on."""
    reached, go_on, finish = asyncio.Event(), asyncio.Event(), importing._Import.finish

    async def waiting(self, *args):
        reached.set()
        await go_on.wait()
        await finish(self, *args)

    monkeypatch.setattr(importing._Import, "finish", waiting)
    return reached, go_on
