"""What release 0.1.0 derived still matches, before and after it is derived again."""

from mailstore.accounts import directory
from mailstore.admin.checking.checker import check
from mailstore.admin.upgrading import format_1
from mailstore.engines.connect import open_engine
from mailstore.mail.model.derived import is_outdated
from mailstore.mail.reads.reading import read
from mailstore.service.bulk import rederiving
from tests.formats import frozen
from tests.support.api import Person, letter
from tests.support.rigs import quiet_site


async def every_record(snapshot):
    return await snapshot.records(range(1, snapshot.head.next_message))


async def test_a_frozen_store_is_derived_again_and_its_links_hold(tmp_path):
    engine = await open_engine(frozen.embedded(tmp_path / "store"), create=False)
    token = frozen.answers("sqlite")["ada"]["token"]
    async with quiet_site(engine, trash_days=0) as site:
        account = await directory.resolve(engine, "ada@example.com")
        await format_1.upgrade(site.worker, account.id, lambda _: None)
        ada = Person(account, token, site.client(token))
        store = site.store_of(ada)
        old = await ada.get(f"/v1/messages/{(await ada.walk(q='soup15'))[0]['id']}")
        reply = letter(f"Case 7: {old['subject']}", In_Reply_To=f"<{old['message_id']}>")
        assert (await ada.add(reply))["thread_id"] == old["thread_id"]
        before, _ = await read(store, every_record)
        threads = await ada.walk("/v1/threads")

        await rederiving.rederive(site.worker, account.id)

        after, _ = await read(store, every_record)
        assert sum(is_outdated(record.fixed) for record in before.values()) == len(before) - 1
        assert not any(is_outdated(record.fixed) for record in after.values())
        assert [r.state for r in after.values()] == [r.state for r in before.values()]
        assert await ada.walk("/v1/threads") == threads
        assert (await check(store)).differences == []
    await engine.close()
