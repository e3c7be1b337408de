import asyncio
import json

import pytest

from mailstore.transfer.inbound.importing import import_mail
from mailstore.transfer.inbound.processes import process_pool
from tests.support.servers import mailstore
from tests.transfer.accounts import import_paths
from tests.transfer.servers import Server


@pytest.fixture(scope="module")
async def reader():
    """Spares each import the start of a process."""
    async with process_pool(1, interrupt=True) as pool:
        yield pool


@pytest.fixture
def server(tmp_path):
    return Server(tmp_path / "fetched")


@pytest.fixture
def notices():
    return []


@pytest.fixture
def bring(site, me, reader, notices):
    """Imports a `Server` or a path."""

    async def run(source, **options):
        options |= {"reader": reader, "on_notice": lambda notice: notices.append(notice.text)}
        if isinstance(source, Server):
            return await import_mail(site.store_of(me), source, name=str(source.log), **options)
        return await import_paths(site, me, source, **options)

    return run


@pytest.fixture
def command(store_url):
    """Runs `mailstore NAME ADDRESS …` for a person."""

    async def run(name, person, *args, check=True):
        args = (name, person.account.address, *args, "--store", store_url)
        return await asyncio.to_thread(mailstore, *args, check=check)

    return run


@pytest.fixture
def run_import(command):
    """Gives (added, already there, skipped)."""

    async def run(person, *args):
        counts = json.loads((await command("import", person, *args, "--json")).stdout)
        return counts["added"], counts["already_there"], counts["skipped"]

    return run
