from dataclasses import replace

import pytest

from mailstore.engines.connect import open_engine
from tests.support.oidc import LOOPBACK
from tests.support.servers import free_port, serving
from tests.web.admin.desk import TOKEN, AdminHost


@pytest.fixture(scope="package")
def imap_port():
    return free_port()


@pytest.fixture(scope="package")
async def host(browser, imap_port, tmp_path_factory):
    """It is visited as `localhost`, since a passkey needs a host's name."""
    store = str(tmp_path_factory.mktemp("sign-in"))
    engine = await open_engine(store)
    try:
        flags = ("--sso-networks", LOOPBACK, "--imap", f"{LOOPBACK}:{imap_port}")
        async with serving(store, *flags, env={"MAILSTORE_ADMIN_TOKEN": TOKEN}) as server:
            named = replace(server, url=f"http://localhost:{server.port}")
            yield (host := AdminHost(browser, named, engine))
            for person in host.people:
                await person.http.aclose()
    finally:
        await engine.close()
