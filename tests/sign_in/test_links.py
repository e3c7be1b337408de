"""Invitation and reset links."""

import asyncio
import time
from datetime import datetime
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from mailstore.accounts import hosting, lifecycle, shares
from mailstore.accounts.model import DAY
from mailstore.accounts.sign_in import links
from mailstore.admin.recovery import Keep, recover
from mailstore.cli.commands.account import app
from mailstore.engines.connect import open_engine
from mailstore.errors import InvalidRequest, NotFound, Unauthorized
from tests.support.accounts import PASSWORD, cheapen_hashes, fresh_account, rows_in
from tests.support.api import problem_of, running_site
from tests.support.factors import enrol_totp, make_stale
from tests.support.later import after
from tests.support.stores import embedded_only

OPERATOR, CHOSEN = "the operator's", "one that I chose"
REFUSED = (401, "unauthorized")


@pytest.fixture
async def site(engine, monkeypatch):
    cheapen_hashes(monkeypatch)
    async with running_site(engine, admin_token=OPERATOR, public_host="mail.example.com") as site:
        yield site


def path_of(account):
    return f"/v1/admin/accounts/{account.address}/link"


async def made_for(site, account, token=OPERATOR):
    response = await site.client(token).post(path_of(account), json={})
    assert response.status_code == 201, response.text
    return response.json()


def days_left(link):
    return round((datetime.fromisoformat(link["expires_at"]).timestamp() - time.time()) / DAY)


async def check(site, link):
    return await site.client().post("/v1/links/check", json={"secret": link["secret"]})


async def use(site, link, password=CHOSEN):
    body = {"secret": link["secret"], "password": password}
    return await site.client().post("/v1/links/use", json=body)


async def sign_in(site, account, password=CHOSEN):
    body = {"address": account.address, "password": password}
    return await site.client().post("/v1/sessions", json=body)


async def test_an_invitation_lets_its_user_choose_a_password_once(site, engine):
    ada, operator = await fresh_account(engine, name="Ada"), site.client(OPERATOR)
    link = await made_for(site, ada)
    assert (link["kind"], days_left(link)) == ("invitation", 7)
    assert link["url"] == f"https://mail.example.com/#link={link['secret']}"
    shown = {field: link[field] for field in ("kind", "address", "name", "expires_at")}
    assert (await check(site, link)).json() == (await operator.get(path_of(ada))).json() == shown
    assert problem_of(await use(site, link, "short")) == (422, "invalid_request")

    passwords = [f"{CHOSEN} {number}" for number in range(3)]
    uses = await asyncio.gather(*(use(site, link, each) for each in passwords))
    assert sorted(each.status_code for each in uses) == [204, 401, 401]
    for password, used in zip(passwords, uses, strict=True):
        assert not used.cookies
        assert (await sign_in(site, ada, password)).is_success == used.is_success

    await lifecycle.update(engine, ada.id, password=None)
    assert problem_of(await use(site, link)) == REFUSED
    assert problem_of(await operator.get(path_of(ada))) == (404, "not_found")
    record = (await operator.get("/v1/admin/audit", params={"domain": ada.domain})).json()["items"]
    assert [(each["actor"], each["action"]) for each in record] == [
        (ada.address, "link.use"),
        ("operator", "link.add"),
    ]


@embedded_only
async def test_a_reset_ends_the_sessions_and_leaves_the_second_factor(site, engine):
    ada = await fresh_account(engine, password=PASSWORD)
    link = await made_for(site, ada)
    assert (link["kind"], days_left(link)) == ("reset", 1)
    assert link["secret"][32:] not in repr(await rows_in(engine))
    session = site.client((await sign_in(site, ada, PASSWORD)).json()["token"])
    assert (await session.get("/v1/account")).is_success
    assert (await use(site, link)).status_code == 204
    assert problem_of(await session.get("/v1/account")) == REFUSED
    assert problem_of(await sign_in(site, ada, PASSWORD)) == REFUSED

    await enrol_totp(engine, ada)
    assert (await use(site, await made_for(site, ada))).status_code == 204
    assert problem_of(await sign_in(site, ada)) == (401, "second_factor_required")


@embedded_only
async def test_the_ways_in_which_a_link_ends(site, engine, monkeypatch):
    ada, operator = await fresh_account(engine), site.client(OPERATOR)
    for end in (
        lambda: made_for(site, ada),
        lambda: operator.delete(path_of(ada)),
        lambda: lifecycle.update(engine, ada.id, password=PASSWORD),
        lambda: recover(site.worker, ada, Keep()),
    ):
        link = await made_for(site, ada)
        await end()
        assert problem_of(await use(site, link)) == REFUSED

    link, later = await made_for(site, ada), time.time() + DAY
    with monkeypatch.context() as patch:
        patch.setattr(links, "time", SimpleNamespace(time=lambda: later))
        assert problem_of(await use(site, link)) == REFUSED
    for wrong in ("", "é", ada.id, ada.id + "0" * 48, "0" * 32 + link["secret"][32:]):
        assert problem_of(await use(site, {"secret": wrong})) == REFUSED
    for seconds in (-1, 31 * DAY):
        response = await operator.post(path_of(ada), json={"expires_at": after(seconds)})
        assert problem_of(response) == (422, "invalid_request")
    await lifecycle.update(engine, ada.id, suspended=True)
    assert problem_of(await use(site, link)) == (403, "forbidden")
    await lifecycle.update(engine, ada.id, suspended=False)
    assert (await check(site, {"secret": f" {link['secret'].upper()}\n"})).is_success


@embedded_only
async def test_an_admins_link_needs_a_fresh_session_and_ends_with_the_right(site, engine):
    ada, admin = await fresh_account(engine), await fresh_account(engine, password=PASSWORD)
    await hosting.add_admin(engine, ada.domain, admin.id)
    session = (await sign_in(site, admin, PASSWORD)).json()["token"]
    link = await made_for(site, ada, session)
    await make_stale(engine, admin)
    response = await site.client(session).post(path_of(ada), json={})
    assert problem_of(response) == (403, "confirmation_required")

    assert (await check(site, link)).is_success
    await hosting.add_admin(engine, admin.domain, ada.id)  # now only the operator may manage her
    assert problem_of(await use(site, link)) == REFUSED
    await hosting.remove_admin(engine, admin.domain, ada.id)
    await shares.grant(engine, admin, ada, shares.Rights.READ)  # a mailbox of another domain
    assert problem_of(await use(site, link)) == REFUSED
    await shares.revoke(engine, admin.id, ada.id)
    assert (await check(site, link)).is_success
    await hosting.remove_admin(engine, ada.domain, admin.id)
    assert problem_of(await use(site, link)) == REFUSED


async def test_the_command_prints_only_the_link_and_can_cancel_it(tmp_path):
    store = str(tmp_path / "store")

    async def run(command, *args):
        args = [command, "ada@example.com", *args, "--store", store]
        result = await asyncio.to_thread(CliRunner().invoke, app, args, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    await run("add", "--no-password")
    assert (await run("link")).startswith("http://localhost:8080/#link=")
    for host in ("mail.example.com", "https://mail.example.com/"):
        page, secret = (await run("link", "--expires", "2h", "--public-host", host)).split("#link=")
        assert page == "https://mail.example.com/"
    with pytest.raises(InvalidRequest, match="within 30 days"):
        await run("link", "--expires", "1y")
    engine = await open_engine(store)
    link = await links.verify(engine, secret)
    assert link.expires_at == pytest.approx(time.time() + 7200, abs=60)
    await run("link", "--cancel")
    with pytest.raises(Unauthorized):
        await links.verify(engine, secret)
    await engine.close()
    with pytest.raises(NotFound):
        await run("link", "--cancel")
