"""Signing in from a mail app, and what ends it."""

import asyncio
import time
from contextlib import aclosing
from dataclasses import replace
from itertools import compress

import pytest

from mailstore.accounts import credentials, lifecycle, tokens
from mailstore.accounts.hashes import passwords
from mailstore.accounts.model import ALL_SCOPES, Scope, Token
from mailstore.accounts.sign_in import grants, guessing, revocations
from mailstore.errors import Forbidden, RateLimited, Unauthorized
from mailstore.mail.reads import watching
from mailstore.service import sessions, sync
from mailstore.service.sign_in import mail_apps
from tests.support.accounts import (
    PASSWORD,
    cheapen_hashes,
    fresh_address,
    fresh_client,
    hosted_address,
)
from tests.support.api import letter, running_site
from tests.support.faults import FaultyEngine
from tests.support.servers import PATIENCE, eventually


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    cheapen_hashes(monkeypatch)
    monkeypatch.setattr(revocations, "ROUND_SECONDS", 0.02)


@pytest.fixture
async def site(engine, quick):
    async with running_site(FaultyEngine(engine)) as site:
        yield site


@pytest.fixture
async def me(site):
    return await site.person(password=PASSWORD)


@pytest.fixture
def sign_in(site, me):
    home = fresh_client()

    def sign_in(secret=PASSWORD, address=me.account.address, client=home, at=site):
        return mail_apps.with_password(at.service, address, secret, protocol="imap", client=client)

    return sign_in


def calls_on(site, *tables):
    return [call for call in site.worker.engine.calls if call.table in tables]


async def test_the_password_has_every_right_but_a_sessions_and_leaves_no_token(engine, me, sign_in):
    before = await tokens.tokens_of(engine, me.account)
    await lifecycle.add_alias(engine, me.account.id, alias := await hosted_address(engine))
    access = await sign_in(address=alias.upper())
    assert (access.account.id, access.rights) == (me.account.id, ALL_SCOPES)
    with pytest.raises(Forbidden):
        access.require_session()
    assert await tokens.tokens_of(engine, me.account) == before


async def test_a_token_has_its_scopes_and_only_for_its_own_address(site, engine, me, sign_in):
    secret, _ = await tokens.issue(engine, me.account, scopes=[Scope.READ])
    assert (await sign_in(secret)).rights == {Scope.READ}
    for address in ((await site.person()).account.address, fresh_address(), "no address"):
        with pytest.raises(Unauthorized):
            await sign_in(secret, address)


async def test_a_suspended_account_is_told_so_only_for_the_right_secret(engine, me, sign_in):
    await lifecycle.update(engine, me.account.id, suspended=True)
    for secret, error in ((PASSWORD, Forbidden), (me.token, Forbidden), ("guess", Unauthorized)):
        with pytest.raises(error):
            await sign_in(secret)


async def test_many_sign_ins_cost_one_hash_and_then_no_limits(site, sign_in, monkeypatch):
    hashed = []

    def verify(*arguments):
        hashed.append(arguments)
        return passwords.verify_password(*arguments)

    monkeypatch.setattr(guessing, "verify_password", verify)
    await asyncio.gather(*(sign_in() for _ in range(5)))
    site.worker.engine.reset()
    await sign_in()
    assert (len(hashed), calls_on(site, "allowances", "tokens")) == (1, [])


async def test_a_remembered_password_is_no_way_around_the_limits(site, me, sign_in):
    home = fresh_client()
    await sign_in(client=home)
    for n in range(guessing.BY_BOTH.limit):
        with pytest.raises(Unauthorized):
            await sign_in(f"guess {n}" if n % 2 else f"{me.token[:-4]}AAA{n}", client=home)
    with pytest.raises(RateLimited):
        await sign_in(client=home)
    with pytest.raises(RateLimited):
        await sessions.open_session(
            site.service, me.account.address, PASSWORD, name="", client=home
        )


async def test_a_phone_with_an_old_password_does_not_lock_its_owner_out(site, me, sign_in):
    home = fresh_client()
    for _ in range(guessing.BY_BOTH.limit + 1):
        with pytest.raises(Unauthorized):
            await sign_in("the old password", client=home)
    assert await sign_in(client=home)
    await sessions.open_session(site.service, me.account.address, PASSWORD, name="", client=home)


async def test_repeating_a_wrong_password_still_has_a_limit(sign_in, monkeypatch):
    monkeypatch.setattr(guessing, "BY_CLIENT", replace(guessing.BY_CLIENT, limit=3))
    home = fresh_client()
    for refusal in [Unauthorized] * 3 + [RateLimited]:
        with pytest.raises(refusal):
            await sign_in("the old password", client=home)


async def test_strangers_cannot_lock_an_app_out_even_of_a_new_worker(engine, sign_in, monkeypatch):
    monkeypatch.setattr(guessing, "BY_ADDRESS", replace(guessing.BY_ADDRESS, limit=1))
    await sign_in()
    with pytest.raises(Unauthorized):
        await sign_in("guess", client=fresh_client())
    with pytest.raises(RateLimited):
        await sign_in(client=fresh_client())
    async with running_site(engine) as other:
        assert await sign_in(at=other)


async def test_after_a_change_elsewhere_only_the_new_password_signs_in(
    engine, me, sign_in, monkeypatch
):
    monkeypatch.setattr(grants, "TRUST_SECONDS", 0)
    old = await sign_in()
    await lifecycle.update(engine, me.account.id, password="a new password")
    with pytest.raises(Unauthorized):
        await sign_in()
    assert await sessions.still_holds(await sign_in("a new password"))
    assert not await sessions.still_holds(old)


async def test_a_long_connection_learns_of_a_new_quota(engine, me, sign_in, monkeypatch):
    monkeypatch.setattr(grants, "TRUST_SECONDS", 0)
    access = await sign_in()
    await lifecycle.update(engine, me.account.id, quota=5)
    assert (await sessions.renewed(access)).account.quota == 5


@pytest.mark.parametrize("ending", ["password", "suspension", "removal", "token", "all tokens"])
async def test_whatever_ends_a_credential_elsewhere_is_noticed(engine, me, sign_in, ending):
    with_password, with_token = await sign_in(), await sign_in(me.token)
    waits = [asyncio.create_task(sessions.until_revoked(a)) for a in (with_password, with_token)]
    match ending:
        case "password":
            await lifecycle.update(engine, me.account.id, password=PASSWORD)
        case "suspension":
            await lifecycle.update(engine, me.account.id, suspended=True)
        case "removal":
            await lifecycle.end(engine, me.account.id)
        case "token":
            await tokens.revoke(engine, me.account, tokens.id_of(me.token))
        case "all tokens":
            await tokens.revoke_all(engine, me.account)
    ends = [ending in ("password", "suspension", "removal"), ending != "password"]
    async with asyncio.timeout(revocations.RECHECK_SECONDS / 2):
        await asyncio.gather(*compress(waits, ends))
    assert [wait.done() for wait in waits] == ends
    for wait in waits:
        wait.cancel()


async def test_a_lost_announcement_is_made_up_for(engine, me, sign_in, monkeypatch):
    monkeypatch.setattr(credentials, "announce", lambda *_: asyncio.sleep(0))
    monkeypatch.setattr(revocations, "RECHECK_SECONDS", 0.1)
    access = await sign_in()
    await lifecycle.update(engine, me.account.id, suspended=True)
    await asyncio.wait_for(sessions.until_revoked(access), PATIENCE)


async def test_a_token_that_expires_ends_its_connections(engine, me, sign_in, monkeypatch):
    secret, _ = await tokens.issue(engine, me.account, expires_at=int(time.time()) + 600)
    access = await sign_in(secret)
    monkeypatch.setattr(Token, "expired", True)
    await asyncio.wait_for(sessions.until_revoked(access), revocations.RECHECK_SECONDS / 2)


async def test_waiting_connections_do_not_look_up_their_credentials(site, sign_in):
    access = await sign_in()
    waits = [asyncio.create_task(sessions.until_revoked(access)) for _ in range(100)]
    site.worker.engine.reset()

    async def has_listened():
        return len(calls_on(site, "announcements")) > 5

    await eventually(has_listened)
    assert calls_on(site, "accounts", "tokens") == []
    for wait in waits:
        wait.cancel()


async def test_another_workers_commit_is_heard_without_a_cache_or_a_poll(
    engine, me, sign_in, monkeypatch
):
    monkeypatch.setattr(watching, "SHORTEST_ROUND", 3600)
    async with running_site(engine) as other:
        states = sync.watch(await sign_in(at=other), at_least_every=3600)
        async with aclosing(states):
            await anext(states)
            await me.add(letter())
            state = await asyncio.wait_for(anext(states), PATIENCE)
    assert str(state) == (await me.get("/v1/account"))["state"]
