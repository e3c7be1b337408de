from contextlib import asynccontextmanager

import pytest

from mailstore.engines.connect import open_engine
from mailstore.mail.storage.blobs import attachment, terms
from tests.support.faults import FaultyEngine
from tests.support.rigs import quiet_site


@pytest.fixture
async def own_engine(own_store_url):
    engine = await open_engine(own_store_url)
    yield FaultyEngine(engine)
    await engine.close()


@pytest.fixture
def site_with(own_engine):
    @asynccontextmanager
    async def start(bucket, **settings):
        async with quiet_site(own_engine, undelete_days=0, **settings) as site:
            await attachment.attach(site.worker, bucket.url)
            await terms.set_keep_days(own_engine, 0)
            yield site

    return start
