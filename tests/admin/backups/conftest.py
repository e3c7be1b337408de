import asyncio
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from mailstore.accounts import tokens
from mailstore.admin.backups import contents, one_account, taking, whole_store
from mailstore.admin.recovery import Keep
from mailstore.cli.main import app_for
from mailstore.engines.connect import open_engine
from mailstore.mail.storage.worker import Worker
from tests.support.api import Person
from tests.support.rigs import quiet_site


@asynccontextmanager
async def worker_on(url):
    worker = Worker(await open_engine(str(url)))
    try:
        yield worker
    finally:
        await worker.close()


@pytest.fixture
async def site(tmp_path):
    """On an embedded store of its own, since a backup takes all that a store holds."""
    async with worker_on(tmp_path / "live") as worker, quiet_site(worker.engine) as site:
        yield site


@dataclass
class Backups:
    worker: Worker
    top: Path

    async def take(self):
        return await taking.take(self.worker, self.top)

    async def give_back(self, person, name=None, **options):
        manifest = contents.read_manifest(self.top, name)
        address = person.account.address
        return await one_account.restore(self.worker, self.top, manifest, address, **options)

    async def restore(self, worker, **keep):
        manifest = contents.read_manifest(self.top)
        return await whole_store.restore(worker, self.top, manifest, Keep(**keep))

    def files(self, pattern="**/*"):
        return {path: path.stat().st_ino for path in self.top.glob(pattern) if path.is_file()}


@pytest.fixture
def backups(site, tmp_path):
    return Backups(site.worker, tmp_path / "backups")


@pytest.fixture
def command(tmp_path, capsys):
    """Runs the command in this process, and gives its exit status and what it printed."""

    async def run(*arguments, store=tmp_path / "live"):
        arguments = [*map(str, arguments), "--store", str(store)]
        status = await asyncio.to_thread(app_for(arguments), arguments, standalone_mode=False)
        return status or 0, "".join(capsys.readouterr())

    return run


async def signed_in(site, account):
    token, _ = await tokens.issue(site.worker.engine, account)
    site.people.append(person := Person(account, token, site.client(token)))
    return person


async def mail_of(person):
    """All that a restore must keep, even if ids change, by subject."""
    every = await person.collections()

    def path(id):
        parent = every[id]["parent_id"]
        return f"{path(parent)}/{every[id]['name']}" if parent else every[id]["name"]

    return sorted([
        (
            message["subject"],
            [path(id) for id in (message["folder"], *message["tags"])],
            [message[field] for field in ("seen", "starred", "received_at")],
            (await person.http.get(f"/v1/messages/{message['id']}/raw")).content,
        )
        for message in await person.walk(q="in:anywhere")
    ])  # fmt: skip


async def destroyed_subjects(person):
    return [message["subject"] for message in await person.walk("/v1/destroyed")]


def damage(path):
    stored = path.read_bytes()
    path.write_bytes(stored[:-1] + bytes([stored[-1] ^ 1]))
