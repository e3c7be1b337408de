"""What becomes of shares, and of who sent what, when the mail goes to another place."""

import asyncio

import pytest

from mailstore.accounts import lifecycle, shares
from mailstore.accounts.shares import Rights
from mailstore.admin import copying
from mailstore.admin.backups import contents, taking, whole_store
from mailstore.admin.recovery import Keep
from mailstore.transfer.outbound.exporting import export_mail
from mailstore.transfer.outbound.writers import Format
from tests.admin.backups.conftest import signed_in, worker_on
from tests.sharing.test_delegates import let_in
from tests.support.rigs import quiet_site
from tests.support.servers import mailstore


@pytest.fixture
async def site(tmp_path):
    async with worker_on(tmp_path / "live") as worker, quiet_site(worker.engine) as site:
        yield site


@pytest.fixture
async def ann(site, me):
    """A delegate who has sent one message, after one of the owner's."""
    ann = await let_in(site, me, Rights.SEND)
    for person, subject in ((me, "Own"), (ann, "Ann's")):
        await person.post("/v1/send", {"to": [{"email": "grace@x.test"}], "subject": subject})
    return ann


async def senders(person, **params):
    return {m["subject"]: m.get("sent_by") for m in await person.walk(in_="sent", **params)}


@pytest.mark.parametrize(
    ("own_store_url", "way"),
    [
        ("sqlite", "restore"),
        pytest.param("cassandra", "restore", marks=pytest.mark.cassandra),
        pytest.param("cassandra", "copy", marks=pytest.mark.cassandra),
    ],
    indirect=["own_store_url"],
)
async def test_a_whole_store_keeps_its_shares(site, me, ann, own_store_url, tmp_path, way):
    former = await let_in(site, me, Rights.READ)
    await shares.revoke(site.worker.engine, me.account.id, former.account.id)
    async with worker_on(own_store_url) as worker:
        if way == "copy":
            await copying.copy(site.worker.engine, worker.engine, lambda table: None)
        else:
            await taking.take(site.worker, top := tmp_path / "backups")
            await whole_store.restore(worker, top, contents.read_manifest(top), Keep(shares=True))
        async with quiet_site(worker.engine) as there:
            delegate = await signed_in(there, ann.account)
            _, shared = (await delegate.get("/v1/mailboxes"))["mailboxes"]
            assert (shared["id"], shared["rights"]) == (me.account.id, "send")
            sent = await senders(delegate, mailbox=me.account.id)
            assert sent == {"Own": None, "Ann's": ann.account.address}
            assert await shares.mailboxes_of(worker.engine, former.account.id) == []

            # The rows were written plainly, and must still yield to a compare-and-set.
            await shares.grant(worker.engine, me.account, ann.account, Rights.READ)
            assert await shares.revoke(worker.engine, me.account.id, ann.account.id)
            assert await shares.given_by(worker.engine, me.account.id) == []


@pytest.mark.slow
@pytest.mark.parametrize("format", Format)
async def test_an_export_keeps_who_sent_each_message(site, me, ann, tmp_path, format):
    await export_mail(site.store_of(me), tmp_path / "out", format)
    heir, store = await site.person(), ("--store", tmp_path / "live")
    await asyncio.to_thread(mailstore, "import", heir.account.address, tmp_path / "out", *store)
    assert await senders(heir) == {"Own": None, "Ann's": ann.account.address}


@pytest.mark.slow
async def test_no_ended_share_comes_back_with_a_restore_or_a_recovery(site, me, tmp_path):
    ann = await let_in(site, me, Rights.READ)
    await lifecycle.update(site.worker.engine, me.account.id, suspended=True)
    await taking.take(site.worker, top := tmp_path / "backups")

    async def names_it(store, *command):
        done = await asyncio.to_thread(mailstore, *command, "--store", tmp_path / store)
        rows = [line.split() for line in done.stdout.splitlines()]
        return [me.account.address, ann.account.address, "read"] in rows

    listing = ("account", "shares", ann.account.address)
    assert await names_it("restored", "restore", top)
    assert not await names_it("restored", *listing)

    await names_it("kept", "restore", top, "--keep-shares")
    assert await names_it("kept", *listing)
    assert await names_it("kept", "recover")
    assert not await names_it("kept", *listing)
