"""Domains, their limits, and what becomes of mail for an address that has changed."""

import asyncio
from contextlib import suppress
from itertools import count

import pytest

from mailstore.accounts import (
    directory,
    domain_index,
    domains,
    forwards,
    hosting,
    index,
    lifecycle,
    renaming,
)
from mailstore.errors import Conflict, InvalidRequest, StoreError, TooLarge
from mailstore.mail.storage.worker import Worker
from mailstore.schema.tables.accounts import ACCOUNTS
from mailstore.service import removal
from tests.support.accounts import fresh_account, fresh_domain
from tests.support.faults import FaultyEngine
from tests.support.stores import embedded_only


@pytest.fixture
def name():
    return fresh_domain()


async def taker(engine, recipient):
    account = await directory.resolve(engine, recipient)
    return account and account.address


async def with_catch_all(engine, name):
    rest = await lifecycle.create(engine, f"rest@{name}")
    await hosting.set_catch_all(engine, name, rest)
    return rest.address


async def remove(engine, account):
    await lifecycle.end(engine, account.id)
    await lifecycle.erase(engine, account.id)


async def test_an_account_or_a_catch_all_hosts_its_domain_and_a_mere_alias_does_not(engine, name):
    account = await fresh_account(engine)
    assert await domains.is_hosted(engine, account.domain)
    with pytest.raises(InvalidRequest, match=f"mailstore domain add {name}"):
        await lifecycle.add_alias(engine, account.id, f"ann@{name}")
    assert not await domains.is_hosted(engine, name)
    await lifecycle.add_alias(engine, account.id, f"@{name}")
    assert await domains.is_hosted(engine, name)


async def test_an_alias_domain_mirrors_addresses_suffixes_and_the_catch_all(engine, name):
    ann, mirror = await lifecycle.create(engine, f"ann@{name}"), fresh_domain()
    domain = await hosting.add(engine, mirror, alias_of=name)
    assert await taker(engine, f"Ann+shop@{mirror}") == ann.address
    assert await taker(engine, f"nobody@{mirror}") is None
    rest = await with_catch_all(engine, name)
    assert await taker(engine, f"nobody@{mirror}") == rest
    with pytest.raises(InvalidRequest, match="no addresses of its own"):
        await lifecycle.create(engine, f"bob@{mirror}")
    with pytest.raises(InvalidRequest, match="no addresses of its own"):
        await hosting.add(engine, fresh_domain(), alias_of=mirror)
    await hosting.remove(engine, domain)
    assert await taker(engine, f"ann@{mirror}") is None


async def test_a_removed_accounts_mail_is_refused_until_its_address_is_given_again(engine, name):
    rest, mirror = await with_catch_all(engine, name), fresh_domain()
    await hosting.add(engine, mirror, alias_of=name)
    ann = await lifecycle.create(engine, f"ann@{name}")
    await lifecycle.add_alias(engine, ann.id, f"a@{name}")
    for step in (lifecycle.end, lifecycle.erase):
        await step(engine, ann.id)
        for recipient in (ann.address, f"ann+shop@{name}", f"a@{name}", f"ann@{mirror}"):
            assert await taker(engine, recipient) is None

    heir = await lifecycle.create(engine, f"heir@{name}")
    await lifecycle.add_alias(engine, heir.id, ann.address)
    assert await taker(engine, ann.address) == heir.address
    await lifecycle.remove_alias(engine, heir.id, ann.address)
    assert await taker(engine, ann.address) == rest


async def test_a_domain_goes_only_when_empty_and_takes_its_catch_all_and_admins(engine, name):
    ann, outsider = await lifecycle.create(engine, f"ann@{name}"), await fresh_account(engine)
    await hosting.set_catch_all(engine, name, ann)
    await hosting.set_catch_all(engine, name, outsider)
    await hosting.add_admin(engine, name, outsider.id)
    assert await taker(engine, f"anyone@{name}") == outsider.address
    domain = await domains.find(engine, name)
    with pytest.raises(Conflict, match=ann.address):
        await hosting.remove(engine, domain)
    await remove(engine, ann)
    await hosting.remove(engine, domain)
    assert await domains.get(engine, name) is None
    assert await directory.get(engine, outsider.id) == outsider


@embedded_only
async def test_no_mail_is_refused_wherever_the_move_of_a_catch_all_stops(engine, name):
    old, new = [await lifecycle.create(engine, f"{local}@{name}") for local in ("old", "new")]
    faulty = FaultyEngine(engine)
    for step in count():
        await hosting.set_catch_all(engine, name, old)
        faulty.reset()
        faulty.fail(step)
        with suppress(StoreError):
            await hosting.set_catch_all(faulty, name, new)
        assert await taker(engine, f"anyone@{name}") in (old.address, new.address)
        await hosting.set_catch_all(engine, name, new)
        assert await taker(engine, f"anyone@{name}") == new.address
        await hosting.set_catch_all(engine, name, None)
        assert await taker(engine, f"anyone@{name}") is None
        if not faulty.failed:
            break


async def test_groups_and_forwards_follow_a_rename_that_keeps_no_alias(engine, name):
    ann, bob = [await lifecycle.create(engine, f"{local}@{name}") for local in ("ann", "bob")]
    other = (await hosting.add(engine, fresh_domain())).name
    group = await forwards.set_group(engine, f"all@{other}", [ann.address, bob.address])
    await forwards.set_forward(engine, bob.id, [ann.address, f"x@{(outside := fresh_domain())}"])
    ann = await renaming.rename(engine, ann.id, f"anne@{name}", keep_alias=False)
    assert (await directory.get(engine, group.id)).forward_to == (ann.address, bob.address)
    assert (await directory.get(engine, bob.id)).forward_to == (ann.address, f"x@{outside}")
    assert (ann.aliases, await domains.get(engine, outside)) == ((), None)


@embedded_only
async def test_a_group_reaches_its_member_wherever_a_rename_is_killed(engine):
    for step in count():
        name = fresh_domain()
        ann = await lifecycle.create(engine, f"old@{name}")
        group = await forwards.set_group(engine, f"all@{name}", [ann.address])
        faulty = FaultyEngine(engine)
        faulty.fail(step, after=False, times=100)
        with suppress(StoreError):
            await renaming.rename(faulty, ann.id, f"new@{name}", keep_alias=False)
        [member] = (await directory.get(engine, group.id)).forward_to
        assert (await directory.resolve(engine, member)).id == ann.id
        if not faulty.failed:
            break
    assert step > 10


async def test_the_next_holder_of_an_address_gets_no_mail_of_the_last_ones_groups(engine, name):
    ann, bob = [await lifecycle.create(engine, f"{local}@{name}") for local in ("ann", "bob")]
    both = await forwards.set_group(engine, f"all@{name}", [ann.address, bob.address])
    alone = await forwards.set_group(engine, f"board@{name}", [ann.address])
    await forwards.set_forward(engine, bob.id, [ann.address], keeps_copy=False)
    await lifecycle.end(engine, ann.id)  # as the command and the route do first
    await removal.remove(Worker(engine), ann.id, grace=0)
    await lifecycle.create(engine, ann.address)
    assert (await directory.resolve(engine, both.address)).forward_to == (bob.address,)
    assert await directory.resolve(engine, alone.address) is None
    bob = await directory.get(engine, bob.id)
    assert (bob.forward_to, bob.keeps_copy) == ((), True)


async def test_of_many_rivals_only_as_many_as_the_limit_get_an_account(engine, name):
    await hosting.add(engine, name, max_accounts=2)
    outcomes = await asyncio.gather(
        *(lifecycle.create(engine, f"u{n}@{name}") for n in range(4)), return_exceptions=True
    )
    made = [outcome for outcome in outcomes if not isinstance(outcome, TooLarge)]
    assert (len(made), await domain_index.accounts(engine, name)) == (2, made)
    await remove(engine, made[0])
    await lifecycle.create(engine, f"late@{name}")


async def test_a_change_that_stalls_after_counting_does_not_break_the_limit(
    engine, name, monkeypatch
):
    await hosting.add(engine, name, max_accounts=1)
    monkeypatch.setattr(asyncio, "Lock", lambda: asyncio.Semaphore(2))  # as two processes
    rivals = []

    class Stalling(FaultyEngine):
        async def compare_and_set(self, table, *args, **options):
            if table is ACCOUNTS and "address" in (options["values"] or {}) and not rivals:
                rivals.append(await lifecycle.create(engine, f"quick@{name}"))
            return await engine.compare_and_set(table, *args, **options)

    with pytest.raises(TooLarge):
        await lifecycle.create(Stalling(engine), f"slow@{name}")
    assert await domain_index.accounts(engine, name) == rivals


@embedded_only
async def test_aliases_groups_and_kept_addresses_share_one_limit(engine, name):
    await hosting.add(engine, name, max_aliases=2, max_accounts=1)
    ann = await lifecycle.create(engine, f"ann@{name}")
    await lifecycle.add_alias(engine, ann.id, f"a@{name}")
    await lifecycle.create(engine, f"team@{name}", group_of=(ann.address,))
    with pytest.raises(TooLarge):
        await lifecycle.add_alias(engine, ann.id, f"b@{name}")
    with pytest.raises(TooLarge):
        await lifecycle.create(engine, f"b@{name}", group_of=(ann.address,))
    with pytest.raises(TooLarge):
        await lifecycle.rename(engine, ann.id, f"b@{name}")
    await lifecycle.rename(engine, ann.id, f"b@{name}", keep_alias=False)


@embedded_only
async def test_quotas_add_up_to_no_more_than_the_total(engine, name):
    await hosting.add(engine, name, total_quota=100, default_quota=60)
    ann, outsider = await lifecycle.create(engine, f"ann@{name}"), await fresh_account(engine)
    with pytest.raises(TooLarge, match="40 bytes"):
        await lifecycle.create(engine, f"bob@{name}")
    await lifecycle.create(engine, f"bob@{name}", quota=40)
    with pytest.raises(TooLarge):
        await lifecycle.update(engine, ann.id, quota=61)
    with pytest.raises(InvalidRequest, match="needs a quota"):
        await lifecycle.update(engine, ann.id, quota=None)
    with pytest.raises(InvalidRequest, match="needs a quota"):
        await lifecycle.rename(engine, outsider.id, f"eve@{name}")
    with pytest.raises(Conflict, match=outsider.address):
        await hosting.update(engine, outsider.domain, total_quota=100)

    await hosting.update(engine, name, total_quota=10)
    assert (await lifecycle.update(engine, ann.id, quota=50, name="Ann")).quota == 50


async def test_renaming_to_an_own_alias_swaps_the_two_and_anothers_is_refused(engine, name):
    ann, rest = await lifecycle.create(engine, f"ann@{name}"), await with_catch_all(engine, name)
    with pytest.raises(Conflict):
        await lifecycle.rename(engine, ann.id, rest)
    await lifecycle.rename(engine, ann.id, f"anna@{name}")
    back = await lifecycle.rename(engine, ann.id, ann.address)
    assert back.addresses == (ann.address, f"anna@{name}")
    assert back in await domain_index.accounts(engine, name)


@embedded_only
@pytest.mark.parametrize("keep_alias", [True, False])
@pytest.mark.parametrize("after", [False, True])
async def test_a_rename_that_is_killed_leaves_one_whole_account(engine, name, after, keep_alias):
    await with_catch_all(engine, name)
    other = (await hosting.add(engine, fresh_domain(), max_accounts=1000)).name
    for step in count():
        ann, new = await lifecycle.create(engine, f"u{step}@{name}"), f"u{step}@{other}"
        faulty = FaultyEngine(engine)
        faulty.fail(step, after=after, times=100)
        with suppress(StoreError):
            await lifecycle.rename(faulty, ann.id, new, keep_alias=keep_alias)
        now = await directory.get(engine, ann.id)
        assert await taker(engine, new) == (new if now.address == new else None)
        is_kept = keep_alias or now == ann
        assert await taker(engine, ann.address) == (now.address if is_kept else None)
        by_domain = [a for d in (name, other) for a in await domain_index.accounts(engine, d)]
        for listed in (by_domain, await index.accounts_after(engine, "", 1000)):
            assert [each for each in listed if each.id == ann.id] == [now]
        await lifecycle.rename(engine, ann.id, new, keep_alias=keep_alias)
        assert await taker(engine, new) == new
        await remove(engine, ann)
        if not faulty.failed:
            break
    assert step > 10
