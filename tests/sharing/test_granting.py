"""Making and ending shares, as an owner, an admin and an operator."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import pytest

from mailstore.accounts import custody, forwards, hosting, lifecycle, saving, shares, tokens
from mailstore.accounts.model import Scope
from mailstore.accounts.shares import Rights
from mailstore.cli.main import app_for
from mailstore.errors import InvalidRequest, NotFound, TooLarge
from mailstore.service import removal
from tests.support.accounts import PASSWORD, cheapen_hashes, fresh_address, rows_in
from tests.support.api import problem_of, running_site
from tests.support.factors import make_stale
from tests.support.stores import embedded_only

ADMIN_TOKEN = "the operator's"
READ, SEND = {"rights": "read"}, {"rights": "send"}


@pytest.fixture
async def site(engine, monkeypatch):
    cheapen_hashes(monkeypatch)
    async with running_site(engine, admin_token=ADMIN_TOKEN) as site:
        yield site


async def firm(site, *names):
    """People of one new domain."""
    domain = fresh_address().partition("@")[2]
    return [await site.person(f"{name}@{domain}", password=PASSWORD) for name in names]


async def session_of(site, person):
    engine, account = site.worker.engine, person.account
    return site.client((await tokens.open_session(engine, account, name="", client="::1"))[0])


async def may_open(person, owner):
    answer = await person.http.get("/v1/account", params={"mailbox": owner.account.id})
    return answer.is_success


async def test_a_grant_that_passes_a_change_of_custody_opens_nothing(site, engine):
    [boss], [ann] = await firm(site, "boss"), await firm(site, "ann")
    await saving.change(engine, ann.account.id, partial(custody.opened_to, (ann.account.domain,)))
    await shares.grant(engine, boss.account, ann.account, Rights.READ)  # as she was before
    assert not await may_open(ann, boss)
    await saving.change(engine, ann.account.id, partial(replace, trusted_in=None))
    assert await may_open(ann, boss)


async def test_an_owner_shares_within_the_domain_and_only_from_a_fresh_session(site):
    (boss, ann), [outsider] = await firm(site, "boss", "ann"), await firm(site, "out")
    engine, session, domain = site.worker.engine, await session_of(site, boss), boss.account.domain
    await forwards.set_group(engine, f"all@{domain}", [ann.account.address])
    url, key = f"/v1/shares/Ann@{domain}", {"Idempotency-Key": "once"}
    made = (await session.put(url, json=READ, headers=key)).json()
    assert (made["id"], made["address"]) == (ann.account.id, ann.account.address)
    changed = await session.put(f"/v1/shares/{ann.account.id}", json=SEND)
    assert (await session.get("/v1/shares")).json() == {"shares": [changed.json()]}
    assert changed.json() == made | SEND
    assert await may_open(ann, boss)
    assert not await may_open(boss, ann)

    unknown = (outsider.account.address, outsider.account.id, f"nobody@{domain}")
    answers = [await session.put(f"/v1/shares/{name}", json=READ) for name in unknown]
    assert {(each.status_code, each.json()["detail"]) for each in answers} == {
        (404, f"There is no such account in {domain}.")
    }
    for name in (f"boss@{domain}", f"all@{domain}", "ann"):
        assert (await session.put(f"/v1/shares/{name}", json=READ)).status_code == 422, name
    assert (await session.put(url, json={"rights": "owner"})).status_code == 422

    await make_stale(engine, boss.account)
    assert problem_of(await session.put(url, json=READ)) == (403, "confirmation_required")
    assert (await session.delete(url)).status_code == 204
    assert (await session.delete(url)).status_code == 404
    session = await session_of(site, boss)
    assert (await session.put(url, json=READ, headers=key)).json() == made  # a late repeat
    assert not await may_open(ann, boss)


@embedded_only
async def test_only_the_operator_shares_across_domains_and_then_manages_the_delegate(site):
    (boss, ann, chief), [outsider] = await firm(site, "boss", "ann", "it"), await firm(site, "out")
    engine, operator = site.worker.engine, site.client(ADMIN_TOKEN)
    await hosting.add_admin(engine, boss.account.domain, chief.account.id)
    admin = site.client((await tokens.issue(engine, chief.account, scopes=[Scope.ADMIN]))[0])

    def url(owner, delegate):
        return f"/v1/admin/accounts/{owner.account.address}/shares/{delegate.account.address}"

    assert (await admin.put(url(boss, ann), json=SEND)).json()["rights"] == "send"
    assert (await admin.put(url(boss, outsider), json=READ)).status_code == 404
    assert (await admin.put(url(outsider, ann), json=READ)).status_code == 404
    [entry] = (await admin.get("/v1/admin/audit")).json()["items"]
    assert (entry["action"], entry["detail"]) == ("share.set", f"{ann.account.address}, to send")

    assert (await operator.put(url(boss, outsider), json=READ)).is_success
    assert await may_open(outsider, boss)
    assert (await admin.delete(url(boss, outsider))).status_code == 204
    assert not await may_open(outsider, boss)

    # With Ann's password, the admin would be in another domain's mailbox.
    account, change = f"/v1/admin/accounts/{ann.account.id}", {"password": "the admin knows it"}
    assert (await operator.put(url(outsider, ann), json=READ)).is_success
    assert problem_of(await admin.patch(account, json=change)) == (403, "forbidden")
    assert problem_of(await admin.post(f"{account}/link", json={})) == (403, "forbidden")
    assert problem_of(await admin.delete(account)) == (403, "forbidden")
    assert (await operator.delete(url(outsider, ann))).status_code == 204
    assert (await admin.patch(account, json=change)).is_success


async def test_a_way_in_that_an_admin_made_earlier_opens_no_other_domains_mailbox(site):
    (boss, chief), [outsider] = await firm(site, "boss", "it"), await firm(site, "out")
    engine, operator, domain = site.worker.engine, site.client(ADMIN_TOKEN), boss.account.domain
    await hosting.add_admin(engine, domain, chief.account.id)
    admin = site.client((await tokens.issue(engine, chief.account, scopes=[Scope.ADMIN]))[0])
    known = {"password": "the admin knows it"}
    made = await admin.post("/v1/admin/accounts", json={"address": f"ann@{domain}"} | known)
    ann = made.json()["id"]
    account = f"/v1/admin/accounts/{ann}"

    async def is_let_into(owner):
        url = f"/v1/admin/accounts/{owner.account.id}/shares/{ann}"
        answer = await operator.put(url, json=READ)
        assert answer.is_success or "the operator must" in answer.json()["detail"]
        await operator.delete(url)
        return answer.is_success

    async def reset_by_link(maker):
        secret = (await maker.post(f"{account}/link", json={})).json()["url"].partition("=")[2]
        chosen = {"secret": secret, "password": PASSWORD}
        assert (await site.client().post("/v1/links/use", json=chosen)).is_success

    assert await is_let_into(boss)
    assert not await is_let_into(outsider)
    await lifecycle.update(engine, ann, password="changed from a session")
    assert not await is_let_into(outsider)
    await reset_by_link(operator)
    assert await is_let_into(outsider)
    await reset_by_link(admin)
    assert not await is_let_into(outsider)

    for factors in (("passkey:1",), ()):
        assert (await admin.patch(account, json=known)).is_success
        await saving.change(engine, ann, partial(replace, factors=factors))
        assert (await operator.patch(account, json={"password": PASSWORD})).is_success
        assert await is_let_into(outsider) == (not factors)


async def test_a_shared_mailbox_gains_no_domain_that_its_delegate_may_not_reach(site):
    (boss, ann), [outsider] = await firm(site, "boss", "ann"), await firm(site, "out")
    engine, owner, far = site.worker.engine, boss.account, outsider.account.domain
    known = {"password": "the admin knows it"}
    delegate = await lifecycle.update(engine, ann.account.id, by=(owner.domain,), **known)
    await shares.grant(engine, owner, delegate, Rights.READ)
    await lifecycle.add_alias(engine, owner.id, f"chief@{owner.domain}")
    changes = (
        partial(lifecycle.add_alias, engine, owner.id, f"chief@{far}"),
        partial(lifecycle.rename, engine, owner.id, f"head@{far}"),
        partial(hosting.add_admin, engine, far, owner.id),
    )
    for change in changes:
        with pytest.raises(InvalidRequest, match="is shared with"):
            await change()
    await lifecycle.update(engine, delegate.id, by="operator", password=PASSWORD)
    for change in changes:
        assert far in (await change()).domains


async def test_rival_changes_leave_a_share_listed_exactly_while_it_holds(site):
    boss, ann = await firm(site, "boss", "ann")
    engine = site.worker.engine
    for rights in Rights:
        await asyncio.gather(
            shares.revoke(engine, boss.account.id, ann.account.id),
            shares.grant(engine, boss.account, ann.account, rights),
        )
        listed = await shares.mailboxes_of(engine, ann.account.id)
        assert bool(listed) == await may_open(ann, boss)


@embedded_only
async def test_shares_are_limited_and_go_with_either_account(site, monkeypatch):
    boss, ann, bob = await firm(site, "boss", "ann", "bob")
    engine = site.worker.engine
    await shares.grant(engine, boss.account, ann.account, Rights.READ)
    await shares.grant(engine, ann.account, bob.account, Rights.READ)
    for limit in ("MAX_DELEGATES", "MAX_MAILBOXES"):
        with monkeypatch.context() as patch:
            patch.setattr(shares, limit, 1)
            await shares.grant(engine, boss.account, ann.account, Rights.SEND)
            with pytest.raises(TooLarge):
                await shares.grant(engine, boss.account, bob.account, Rights.READ)

    await removal.remove(site.worker, ann.account.id, grace=0)
    assert [row for row in await rows_in(engine) if row[0] in ("shares", "share_index")] == []
    assert not await may_open(await site.person(ann.account.address), boss)


def test_the_commands_share_a_mailbox_that_has_no_password(tmp_path, capsys):
    def command(line):
        arguments = [*line.split(), "--store", str(tmp_path / "store")]
        with ThreadPoolExecutor(1) as thread:  # a command has an event loop of its own
            thread.submit(app_for(arguments), arguments, standalone_mode=False).result()
        return capsys.readouterr().out

    assert "without a password" in command("account add help@example.com --no-password")
    command("account add ann@example.com")
    said = command("account share help@example.com Ann@example.com --rights Organize")
    assert said == "ann@example.com may now read and organise help@example.com\n"
    share = {"owner": "help@example.com", "delegate": "ann@example.com", "rights": "organise"}
    assert json.loads(command("account shares ann@example.com --json")) == {"shares": [share]}
    assert command("account shares help@example.com").split()[3:] == list(share.values())
    with pytest.raises(InvalidRequest, match="read, organise, send"):
        command("account share help@example.com ann@example.com --rights all")
    command("account unshare help@example.com ann@example.com")
    with pytest.raises(NotFound, match="not shared"):
        command("account unshare help@example.com ann@example.com")
    assert "no shares" in command("account shares help@example.com")
    assert "share.remove" in command("audit")
