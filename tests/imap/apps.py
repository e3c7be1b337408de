"""A site that real mail apps reach over TLS, and a way to run them beside it."""

import asyncio
import os
import signal
import subprocess
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from mailstore.server.settings import MailSettings
from tests.support.api import Site, running_site
from tests.support.certificates import Pair
from tests.support.post import Relay
from tests.support.programs import need_all
from tests.support.servers import PATIENCE, eventually, free_port


@dataclass
class Provider:
    site: Site
    ports: dict[str, int]  # by option, at `localhost`
    authority: Path  # the certificate that an app must trust
    relay: Relay


@asynccontextmanager
async def providing(engine, directory, *options):
    """Listens for those options of `serve`, such as "imaps"."""
    pair, relay, ports = Pair(directory), Relay(), {option: free_port() for option in options}
    pair.authority.cert_pem.write_to_path(authority := directory / "authority.pem")
    listening = {option: f"127.0.0.1:{port}" for option, port in ports.items()}
    mail = MailSettings(relay=relay.url, lmtp=listening.pop("lmtp", None))
    async with (
        relay.running(),
        running_site(engine, mail=mail, **listening, **pair.settings) as site,
    ):
        yield Provider(site, ports, authority, relay)


def provider_fixtures(*options, needs=None):
    """A module's `provider`, and its `site`. `needs` has programs with their Debian packages."""

    @pytest.fixture
    async def provider(engine, tmp_path):
        need_all(needs or {})
        async with providing(engine, tmp_path, *options) as provider:
            yield provider

    @pytest.fixture
    def site(provider):
        return provider.site

    return provider, site


@asynccontextmanager
async def started(home, *command, output=subprocess.PIPE):
    """The app sees none of the developer's own settings, and all its processes end with this."""
    process = await asyncio.create_subprocess_exec(
        *map(str, command),
        cwd=home,
        env={"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", "TERM": "xterm"},
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.communicate()


async def run(home, *command, status=0):
    """Gives all that it printed."""
    async with started(home, *command) as process, asyncio.timeout(PATIENCE):
        printed = (await process.stdout.read()).decode(errors="replace")
        assert await process.wait() == status, printed[-5000:]
    return printed


async def by_subject(person, collection="all"):
    """What the browser client lists there, in which no subject may come twice."""
    items = await person.walk(in_=collection)
    found = {item["subject"]: item for item in items}
    assert len(found) == len(items), items
    return found


async def shows(person, collection, condition):
    """Waits until that holds of `by_subject`, since an app tells the server in its own time."""

    async def holds():
        return condition(await by_subject(person, collection))

    await eventually(holds)
    return await by_subject(person, collection)


async def raw_of(person, item):
    return (await person.http.get(f"/v1/messages/{item['id']}/raw")).content
