from mailstore.mail.storage.worker import AccountStore
from mailstore.service.moving import uploaded
from tests.admin.backups.conftest import worker_on
from tests.transfer.by_users.uploading import begun


async def test_an_unfinished_upload_is_restored_with_its_parts(me, backups, tmp_path):
    new = await begun(me, {"a.eml": b"12345"})
    await me.http.put(f"/v1/imports/{new['id']}/parts/0", content=b"12345")
    await backups.take()
    async with worker_on(tmp_path / "restored") as worker:
        await backups.restore(worker)
        store = AccountStore(worker, me.account.id)
        found = await uploaded.latest(store)
        assert await uploaded.has_every_part(store, found)
        assert await uploaded.load_part(store, found, 0) == b"12345"
