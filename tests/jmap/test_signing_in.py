import httpx
import pytest

from mailstore.accounts import lifecycle, tokens
from mailstore.accounts.model import Scope
from mailstore.accounts.sign_in import app_passwords
from tests.support.accounts import PASSWORD, cheapen_hashes, fresh_address, fresh_client
from tests.support.api import Person, letter
from tests.support.factors import enrol_totp
from tests.support.jmap import DRAFT, Jmap
from tests.support.servers import eventually

SESSION = "/.well-known/jmap"


@pytest.fixture
async def me(site, monkeypatch):
    cheapen_hashes(monkeypatch)
    return await site.person(fresh_address(), password=PASSWORD)


@pytest.fixture
def client(site):
    """It has limits on failed sign-ins of its own."""
    transport = httpx.ASGITransport(site.app, client=(fresh_client(), 1))
    return httpx.AsyncClient(transport=transport, base_url="http://mail.test")


async def status_with(client, me, secret):
    return (await client.get(SESSION, auth=(me.account.address, secret))).status_code


async def until_refused(client, me, secret):
    async def is_refused():
        return await status_with(client, me, secret) == 401

    await eventually(is_refused)


async def test_session_names_the_account_and_absolute_urls(me):
    session = await me.get(SESSION)
    assert session["username"] == me.account.address
    assert set(session["primaryAccounts"].values()) == set(session["accounts"]) == {me.account.id}
    for name in ("apiUrl", "downloadUrl", "uploadUrl", "eventSourceUrl"):
        assert session[name].startswith("http://mail.test/jmap/")
    answer = await me.post("/jmap/api", {"using": [], "methodCalls": []})
    assert answer["sessionState"] == session["state"]


async def test_basic_takes_what_imap_takes(site, client, me, engine):
    for_app, _ = await app_passwords.make(engine, me.account, name="Phone", by_operator=True)
    for secret in (PASSWORD, for_app, me.token):
        assert await status_with(client, me, secret) == 200
    assert await status_with(client, me, (await site.person()).token) == 401
    assert await status_with(client, me, "not the password") == 401


async def test_stranger_is_challenged_and_a_cookie_does_not_count(client, me):
    given = {"address": me.account.address, "password": PASSWORD}
    assert (await client.post("/v1/sessions", json=given)).is_success
    assert (await client.get("/v1/account")).is_success
    for header in ("", "Basic !!!", "Basic /w==", "Bearer nonsense", "Digest x"):
        answer = await client.get(SESSION, headers={"Authorization": header})
        assert answer.status_code == 401
        assert answer.headers["www-authenticate"].startswith("Basic ")


async def test_remembered_sign_in_ends_with_its_credential(client, me, engine):
    for_app, made = await app_passwords.make(engine, me.account, name="Phone", by_operator=True)
    for secret in (PASSWORD, for_app, me.token):
        assert await status_with(client, me, secret) == 200
    await app_passwords.revoke(engine, me.account, made.id)
    await until_refused(client, me, for_app)
    await enrol_totp(engine, me.account)
    await until_refused(client, me, PASSWORD)
    await lifecycle.update(engine, me.account.id, suspended=True)

    async def is_shut_out():
        return await status_with(client, me, me.token) in (401, 403)

    await eventually(is_shut_out)


async def test_token_gives_only_its_scopes(site, me, jmap, engine):
    async def holder_of(*scopes):
        secret, _ = await tokens.issue(engine, me.account, scopes=scopes)
        return Jmap(Person(me.account, secret, site.client(secret)))

    id = await jmap.add(letter())
    reader = await holder_of(Scope.READ)
    assert (await reader.http.get(SESSION)).json()["accounts"][me.account.id]["isReadOnly"]
    assert await reader.error("Email/set", destroy=[id]) == "accountReadOnly"

    filer = await holder_of(Scope.READ, Scope.MODIFY)
    await filer.update("Email", id, {"keywords/$seen": True})
    assert await filer.refusal("Email", DRAFT) == "forbidden"
    refused = (await filer.call("Email/set", destroy=[id]))["notDestroyed"]
    assert refused[id]["type"] == "forbidden"

    scanner = await holder_of(Scope.SEND)
    assert await scanner.error("Email/get", ids=[id]) == "forbidden"
    path = f"/jmap/download/{me.account.id}/{id.partition('-')[0]}/mail.eml"
    assert (await scanner.http.get(path)).status_code == 403
