import pytest

from mailstore.engines.connect import open_engine
from mailstore.mail.storage.worker import Worker
from tests.support.stores import ENGINES


@pytest.fixture(scope="module", params=ENGINES)
def module_store_url(request, tmp_path_factory):
    """For tests that share their servers, which are slow to start."""
    if request.param == "sqlite":
        return str(tmp_path_factory.mktemp("store"))
    return request.getfixturevalue("cassandra_url")


@pytest.fixture(scope="module")
async def module_worker(module_store_url):
    worker = Worker(await open_engine(module_store_url))
    yield worker
    await worker.close()
