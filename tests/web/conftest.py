import os
from pathlib import Path

import pytest

from loadtest.harness.chromium import INSTALL, chromium
from tests.support.programs import need
from tests.web.tab import hosting


def pytest_itemcollected(item):
    """A page on starved cores has rare races, so CI gives a test one more try, and lists it."""
    if item.path.is_relative_to(Path(__file__).parent):
        item.add_marker(pytest.mark.slow)
        item.add_marker(pytest.mark.flaky(reruns=1, condition=bool(os.environ.get("CI"))))


@pytest.fixture(scope="package")
async def browser():
    need("chromium", INSTALL)
    async with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
async def host(browser, tmp_path_factory):
    """On the embedded store."""
    async with hosting(browser, str(tmp_path_factory.mktemp("web"))) as host:
        yield host


@pytest.fixture
async def me(host):
    return await host.person(name="Mel Owner")


@pytest.fixture
async def tab(host, me):
    async with host.tab(me) as tab:
        yield tab


@pytest.fixture(scope="package")
async def hoarder(host):
    """Has 3,000 generated messages over many years. Tests may only read them."""
    return await host.person(generated_mail=3000)


@pytest.fixture
async def full(host, hoarder):
    """A tab on all of the hoarder's mail."""
    async with host.tab(hoarder) as tab:
        await tab.collection("All").click()
        await tab.settled()
        yield tab
