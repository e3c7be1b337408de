import asyncio
import time

import pytest

from mailstore.accounts import lifecycle, tokens
from mailstore.accounts.model import Scope
from mailstore.accounts.sign_in import grants
from mailstore.accounts.sign_in.grants import Grants
from mailstore.accounts.tokens import Grant
from mailstore.errors import InvalidRequest, NotFound, TooLarge
from mailstore.schema.tables.accounts import TOKENS
from tests.support.accounts import PASSWORD, fresh_account
from tests.support.faults import FaultyEngine


async def test_a_secret_proves_its_account_and_is_not_stored(engine):
    account = await fresh_account(engine)
    secret, token = await tokens.issue(engine, account, name="backup", scopes=[Scope.READ])
    assert await tokens.verify(engine, secret) == Grant(account, token)
    assert (token.name, token.scopes, token.is_session) == ("backup", {Scope.READ}, False)
    assert secret[-20:] not in repr(await engine.slice(TOKENS, account.id, level="quorum"))


async def test_a_changed_secret_proves_nothing(engine):
    secret, _ = await tokens.issue(engine, await fresh_account(engine))
    other, _ = await tokens.issue(engine, await fresh_account(engine))
    for wrong in ("", secret[:-1], secret + "\n", secret.swapcase(), other[:26] + secret[26:]):
        assert await tokens.verify(engine, wrong) is None


async def test_a_token_ends_when_it_expires_even_in_memory(engine, pass_time):
    account, known = await fresh_account(engine), Grants(engine)
    secret, _ = await tokens.issue(engine, account, expires_at=int(time.time()) + 60)
    assert await known.verify(secret)
    pass_time(60)
    assert await known.verify(secret) is None
    assert await tokens.tokens_of(engine, account) == []


async def test_a_token_is_revoked_by_its_own_account_only(engine):
    account, other = await fresh_account(engine), await fresh_account(engine)
    secret, token = await tokens.issue(engine, account)
    _, kept = await tokens.issue(engine, account)
    with pytest.raises(NotFound):
        await tokens.revoke(engine, other, token.id)
    await tokens.revoke(engine, account, token.id)
    assert await tokens.verify(engine, secret) is None
    assert await tokens.tokens_of(engine, account) == [kept]


async def test_a_new_password_ends_sessions_and_their_tokens_and_keeps_the_operators(engine):
    before = await fresh_account(engine, password=PASSWORD)
    session, opened = await tokens.open_session(engine, before, name="", client="127.0.0.1")
    secret, token = await tokens.issue(engine, before)
    after = await lifecycle.update(engine, before.id, password=PASSWORD)
    overtaken, _ = await tokens.open_session(engine, before, name="", client="127.0.0.1")
    made_late, _ = await tokens.issue(engine, before, session=opened)

    assert await tokens.verify(engine, made_late) is None
    assert await tokens.verify(engine, session) is None
    assert await tokens.verify(engine, overtaken) is None
    assert await tokens.verify(engine, secret)
    assert await tokens.tokens_of(engine, after) == [token]


async def test_tokens_are_limited_and_old_sessions_make_way(engine, monkeypatch, pass_time):
    monkeypatch.setattr(tokens, "MAX_TOKENS", 2)
    account = await fresh_account(engine)
    await tokens.issue(engine, account, expires_at=int(time.time()) + 60)
    await tokens.issue(engine, account)
    with pytest.raises(TooLarge):
        await tokens.issue(engine, account)
    for name in "abc":
        pass_time(30)
        await tokens.open_session(engine, account, name=name, client="127.0.0.1")
    await tokens.issue(engine, account)
    held = await tokens.tokens_of(engine, account)
    assert sorted(token.name for token in held) == ["", "", "b", "c"]


@pytest.mark.parametrize(
    "wish", [{"scopes": []}, {"expires_at": 0}, {"expires_at": 10**12}, {"name": "a\nb"}]
)
async def test_a_useless_token_is_refused(engine, wish):
    with pytest.raises(InvalidRequest):
        await tokens.issue(engine, await fresh_account(engine), **wish)


async def test_a_known_token_costs_no_store_call(engine):
    secret, _ = await tokens.issue(engine, await fresh_account(engine))
    counted = FaultyEngine(engine)
    known = Grants(counted)
    await known.verify(secret)
    counted.reset()
    assert await known.verify(secret)
    assert await known.verify("not a token") is None
    assert counted.calls == []


async def test_a_revocation_holds_at_once_here_and_soon_elsewhere(engine, monkeypatch):
    monkeypatch.setattr(grants, "TRUST_SECONDS", 0.2)
    account = await fresh_account(engine)
    secret, token = await tokens.issue(engine, account)
    here, elsewhere = Grants(engine), Grants(engine)
    assert await elsewhere.verify(secret)
    assert await here.verify(secret)

    with here.changing(account.id):
        await tokens.revoke(engine, account, token.id)
    assert await here.verify(secret) is None
    await asyncio.sleep(0.2)
    assert await elsewhere.verify(secret) is None


async def test_a_read_that_a_revocation_overtook_is_not_remembered(engine):
    account = await fresh_account(engine)
    secret, token = await tokens.issue(engine, account)

    class Overtaken(FaultyEngine):
        async def get(self, table, *args, **kwargs):
            row = await engine.get(table, *args, **kwargs)
            if table is TOKENS and row:
                with known.changing(account.id):
                    await tokens.revoke(engine, account, token.id)
            return row

    known = Grants(Overtaken(engine))
    assert await known.verify(secret)
    assert await known.verify(secret) is None
