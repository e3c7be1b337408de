from contextlib import suppress
from itertools import count

import pytest

from mailstore.accounts import directory, lifecycle, limits, tokens
from mailstore.accounts.limits import Allowance
from mailstore.engines.connect import open_engine
from mailstore.errors import Conflict, InvalidRequest, NotFound, StoreError
from mailstore.mail.model.preparing import prepare
from mailstore.mail.model.values import MessageState
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mime.parse import parse
from mailstore.service.deferred import accepting
from mailstore.service.removal import remove
from tests.support.accounts import fresh_account, hosted_address, rows_in
from tests.support.faults import FaultyEngine

RAW = b"From: bob@example.com\r\nSubject: Hello\r\nMessage-ID: <1@example.com>\r\n\r\nHello.\r\n"
ALLOWANCE = Allowance(name="anything", limit=9, window=600, refusal="At most nine.")


@pytest.fixture
async def worker(own_store_url):
    worker = Worker(await open_engine(own_store_url))
    yield worker
    await worker.close()


async def deliver(worker, account):
    prepared = prepare(RAW, parse(RAW), received_at=0)
    await accepting.add(AccountStore(worker, account.id), prepared, MessageState(), None)


async def used_account(worker):
    engine = worker.engine
    account = await lifecycle.add_alias(
        engine, (await fresh_account(engine)).id, await hosted_address(engine)
    )
    await tokens.issue(engine, account)
    await limits.take(engine, ALLOWANCE, account.id)
    await deliver(worker, account)
    await deliver(worker, account)
    await worker.settle()
    return account


async def accounts_rows(engine):
    """The tallies hold only numbers and ids, and a domain keeps only hashes of old addresses."""
    rows = {row for row in await rows_in(engine) if row[0] not in ("account_tallies", "domains")}
    return {row for row in rows if (row[0], row[2][0]) != ("domain_index", "retired")}


async def test_only_the_head_is_left_and_others_lose_nothing(worker):
    await used_account(worker)
    before = await accounts_rows(worker.engine)
    account = await used_account(worker)
    await remove(worker, account.id, grace=0)

    after = await accounts_rows(worker.engine)
    assert before <= after
    assert [(table, partition) for table, partition, _ in after - before] == [("heads", account.id)]


async def test_a_late_delivery_is_refused_and_leaves_nothing(worker):
    account = await used_account(worker)
    await remove(worker, account.id, grace=0)
    with pytest.raises(NotFound):
        await deliver(worker, account)
    await worker.settle()
    assert {table for table, _, _ in await accounts_rows(worker.engine)} == {"heads"}


async def test_its_addresses_are_free_for_a_new_and_empty_account(worker):
    account = await used_account(worker)
    await remove(worker, account.id, grace=0)
    for address in account.addresses:
        assert (await lifecycle.create(worker.engine, address)).id != account.id


async def test_an_ended_account_takes_no_mail_and_keeps_its_address_until_it_is_gone(worker):
    engine, account = worker.engine, await used_account(worker)
    secret, _ = await tokens.issue(engine, account)
    await lifecycle.end(engine, account.id)
    assert await tokens.verify(engine, secret) is None
    assert await directory.resolve(engine, account.address) is None
    assert await directory.all_accounts(engine) == []
    with pytest.raises(Conflict, match=f"mailstore account remove {account.address}"):
        await lifecycle.create(engine, account.address)


async def test_an_alias_does_not_name_an_account_to_remove(worker):
    account = await used_account(worker)
    with pytest.raises(InvalidRequest, match="only an alias"):
        await lifecycle.id_to_remove(worker.engine, account.aliases[0])


@pytest.mark.slow
@pytest.mark.parametrize("own_store_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize("after", [False, True])
async def test_a_removal_killed_at_any_step_is_finished_by_running_it_again(worker, after):
    for step in count():
        account, faulty = await used_account(worker), FaultyEngine(worker.engine)
        faulty.fail(step, after=after, times=1000)
        dying = Worker(faulty)
        with suppress(StoreError):
            await remove(dying, account.id, grace=0)
        await dying.settle()
        if not faulty.failed:
            break
        with suppress(NotFound):  # only the answer to its last step was lost
            account_id = await lifecycle.id_to_remove(worker.engine, account.address)
            await remove(worker, account_id, grace=0)
        assert {table for table, _, _ in await accounts_rows(worker.engine)} == {"heads"}
    assert step > 10
