"""Domains over REST, for the operator and for a domain's admin."""

from types import SimpleNamespace

import pytest

from mailstore.accounts import audit, tokens
from mailstore.accounts.model import Scope
from mailstore.service.sign_in import mail_apps
from tests.support.accounts import PASSWORD, cheapen_hashes, fresh_client, fresh_domain
from tests.support.api import Person, letter, problem_of, running_site
from tests.support.stores import embedded_only

ACCOUNTS, DOMAINS = "/v1/admin/accounts", "/v1/admin/domains"
ADMIN_TOKEN = "the operator's"
FORBIDDEN, NOT_FOUND = (403, "forbidden"), (404, "not_found")


@pytest.fixture
async def site(engine, monkeypatch):
    cheapen_hashes(monkeypatch)
    async with running_site(engine, admin_token=ADMIN_TOKEN) as site:
        yield site


@pytest.fixture
def operator(site):
    return Person(None, ADMIN_TOKEN, site.client(ADMIN_TOKEN))


async def session_of(site, address):
    body = {"address": address, "password": PASSWORD}
    token = (await site.client().post("/v1/sessions", json=body)).json()["token"]
    return Person(None, token, site.client(token))


@pytest.fixture
async def shop(site, operator):
    """A domain with an admin, who has signed in, and another account."""
    name = fresh_domain()
    boss = await site.person(f"boss@{name}", password=PASSWORD)
    ann = await site.person(f"ann@{name}", password=PASSWORD, quota=1000)
    right = f"{DOMAINS}/{name}/admins/{boss.account.address}"
    assert (await operator.http.put(right)).status_code == 204
    admin = await session_of(site, boss.account.address)
    url = f"{DOMAINS}/{name}"
    return SimpleNamespace(name=name, url=url, boss=boss, ann=ann, admin=admin, right=right)


async def test_a_domain_shows_what_it_holds_and_uses(operator, shop):
    mirror, ann = fresh_domain(), shop.ann.account.address
    await operator.post(DOMAINS, {"name": mirror.upper(), "alias_of": shop.name})
    await shop.ann.add(raw := letter())
    await shop.admin.post(f"{ACCOUNTS}/{ann}/aliases", {"alias": f"info@{shop.name}"})
    shown = await shop.admin.patch(shop.url, {"catch_all": ann, "default_quota": 77})
    assert shown == await operator.get(shop.url)
    assert shown == shown | {
        "catch_all": ann,
        "alias_domains": [mirror],
        "admins": [shop.boss.account.address],
        "accounts": 2,
        "aliases": 2,
        "usage": len(raw),
        "allotted_quota": 1000,
    }
    assert (await shop.admin.get(f"{shop.url}/aliases"))["items"] == [
        {"alias": f"{local}@{shop.name}", "account": ann} for local in ("", "info")
    ]
    assert (await shop.admin.post(ACCOUNTS, {"address": f"new@{shop.name}"}))["quota"] == 77

    first = await shop.admin.get(DOMAINS, limit=1)
    last = await shop.admin.get(DOMAINS, after=first["next"])
    assert [each["name"] for each in first["items"] + last["items"]] == sorted([mirror, shop.name])
    assert (first["total"], last["next"]) == (2, None)


async def test_accounts_are_listed_by_domain_in_pages(site, operator, shop):
    await site.person()
    for lister, domain in ((operator, shop.name), (shop.admin, None)):
        first = await lister.get(ACCOUNTS, domain=domain, limit=1)
        last = await lister.get(ACCOUNTS, domain=domain, after=first["next"])
        assert [item["address"][:3] for item in first["items"] + last["items"]] == ["ann", "bos"]
        assert (first["total"], last["next"]) == (2, None)


@embedded_only
async def test_only_a_session_or_a_token_with_the_scope_administers(site, engine, shop):
    secret, _ = await tokens.issue(engine, shop.boss.account, scopes=[Scope.ADMIN])
    assert (await site.client(secret).get("/v1/admin/me")).json()["domains"] == [shop.name]
    assert problem_of(await site.client(secret).get("/v1/messages")) == FORBIDDEN
    made = await shop.admin.post("/v1/tokens", {})
    user = await session_of(site, shop.ann.account.address)
    for token in (shop.boss.token, made["token"], user.token):
        assert problem_of(await site.client(token).get(ACCOUNTS)) == FORBIDDEN
    app = await mail_apps.with_password(
        site.service, shop.boss.account.address, PASSWORD, protocol="imap", client=fresh_client()
    )
    assert not app.may(Scope.ADMIN)


@embedded_only
async def test_the_cookie_administers_only_from_this_site(site, shop):
    browser = site.client()
    browser.cookies.set("mailstore_session", shop.admin.token)
    assert (await browser.get(ACCOUNTS)).is_success
    foreign = await browser.get(ACCOUNTS, headers={"Sec-Fetch-Site": "cross-site"})
    assert problem_of(foreign) == FORBIDDEN


async def test_taking_the_right_holds_at_once_on_another_worker(engine, operator, shop):
    async with running_site(engine) as elsewhere:  # which has no admin token
        admin = elsewhere.client(shop.admin.token)
        assert (await admin.get(shop.url)).is_success
        await operator.delete(shop.right)
        assert problem_of(await admin.get(shop.url)) == FORBIDDEN


@embedded_only
async def test_an_admin_cannot_widen_its_own_bounds(operator, shop):
    await operator.patch(shop.url, {"max_accounts": 2})
    http, ann = shop.admin.http, shop.ann.account.address
    for limit in ("max_accounts", "max_aliases", "total_quota", "daily_recipients"):
        assert problem_of(await http.patch(shop.url, json={limit: None})) == FORBIDDEN
    for response in (
        await http.post(DOMAINS, json={"name": fresh_domain(), "alias_of": shop.name}),
        await http.put(f"{shop.url}/admins/{ann}"),
        await http.post(f"{ACCOUNTS}/{ann}/tokens", json={}),
        await http.delete(shop.url),
    ):
        assert problem_of(response) == FORBIDDEN
    for response in (
        await http.post(ACCOUNTS, json={"address": f"ann@{fresh_domain()}"}),
        await http.post(f"{ACCOUNTS}/{ann}/aliases", json={"alias": f"@{fresh_domain()}"}),
    ):
        assert problem_of(response) == NOT_FOUND
    third = await http.post(ACCOUNTS, json={"address": f"third@{shop.name}"})
    assert problem_of(third) == (413, "too_large")


@embedded_only
async def test_room_that_is_in_use_is_not_given_out_again(operator, shop):
    await operator.patch(f"{ACCOUNTS}/{shop.boss.account.id}", {"quota": 0})
    await operator.patch(shop.url, {"total_quota": 1000})
    await shop.ann.add(raw := letter())
    url = f"{ACCOUNTS}/{shop.ann.account.id}"
    refused = await shop.admin.http.patch(url, json={"quota": len(raw) - 1})
    assert problem_of(refused) == (422, "invalid_request")
    await shop.admin.patch(url, {"quota": len(raw)})


@embedded_only
@pytest.mark.parametrize("link", ["admin", "alias"])
async def test_an_account_that_reaches_further_is_not_taken_over(operator, shop, link):
    beyond, url = fresh_domain(), f"{ACCOUNTS}/{shop.ann.account.address}"
    await operator.post(DOMAINS, {"name": beyond})
    if link == "admin":
        await operator.http.put(f"{DOMAINS}/{beyond}/admins/{shop.ann.account.id}")
    else:
        await operator.post(f"{url}/aliases", {"alias": f"info@{beyond}"})
    http = shop.admin.http
    for response in (
        await http.patch(url, json={"password": "taken over"}),
        await http.post(f"{url}/rename", json={"address": f"x@{shop.name}"}),
        await http.delete(f"{url}/tokens"),
        await http.delete(url),
    ):
        assert problem_of(response) == FORBIDDEN
    assert beyond not in (await http.get(url)).text + (await http.get(ACCOUNTS)).text


@embedded_only
async def test_an_outsider_who_holds_an_address_is_not_named(site, engine, operator, shop):
    outsider = (await site.person(f"eve@{fresh_domain()}")).account
    info, http = f"info@{shop.name}", shop.admin.http
    await operator.post(f"{ACCOUNTS}/{outsider.id}/aliases", {"alias": info})
    await operator.patch(shop.url, {"catch_all": outsider.id})
    await operator.http.put(f"{shop.url}/admins/{outsider.id}")
    responses = [
        await http.get(shop.url),
        await http.get(f"{shop.url}/aliases"),
        await http.post(ACCOUNTS, json={"address": info}),
        await http.get(f"{ACCOUNTS}/{info}"),
        await http.delete(f"{ACCOUNTS}/{info}"),
        await http.patch(shop.url, json={"catch_all": None}),
    ]
    assert [each.status_code for each in responses] == [200, 200, 409, 404, 404, 403]
    record = await audit.page(engine, {shop.name: 0}, before=None, limit=50)
    assert record.items
    assert outsider.domain not in str([record, *(each.text for each in responses)])


async def test_an_alias_domain_signs_in_and_sends(site, operator, shop):
    mirror, ann = fresh_domain(), shop.ann
    await operator.post(DOMAINS, {"name": mirror, "alias_of": shop.name})
    twin = f"ann@{mirror}"
    session = await session_of(site, twin)
    assert (await session.get("/v1/account"))["mirrored"] == [twin]
    for secret in (PASSWORD, ann.token):
        app = await mail_apps.with_password(
            site.service, twin, secret, protocol="imap", client=fresh_client()
        )
        assert app.account.id == ann.account.id

    mail = {"from": {"email": f"boss@{mirror}"}, "to": [{"email": twin}]}
    assert problem_of(await ann.http.post("/v1/send", json=mail)) == FORBIDDEN
    sent = await shop.boss.post("/v1/send", mail)
    assert (await shop.boss.finished(sent["task"]))["status"] == "done"
    (message,) = await ann.walk(in_="inbox")
    assert (await ann.get(f"/v1/messages/{message['id']}/own-addresses"))["items"] == [twin]
    assert [each["id"] for each in await ann.walk(in_="inbox", q="to:me")] == [message["id"]]
    assert len(await shop.boss.walk(in_="sent", q="from:me")) == 1


async def test_a_domains_accounts_share_its_limit_on_sending(operator, shop):
    await operator.patch(shop.url, {"daily_recipients": 1})
    mail = {"to": [{"email": shop.boss.account.address}]}
    await shop.boss.finished((await shop.boss.post("/v1/send", mail))["task"])
    refused = await shop.ann.http.post("/v1/send", json=mail)
    assert (problem_of(refused), shop.name in refused.text) == ((429, "rate_limited"), True)


@embedded_only
async def test_a_renamed_account_keeps_its_mail_password_and_tokens(site, shop):
    old, new = shop.ann.account.address, f"anna@{shop.name}"
    await shop.ann.add(letter())
    renamed = await shop.admin.post(f"{ACCOUNTS}/{old}/rename", {"address": new})
    assert (renamed["id"], renamed["aliases"]) == (shop.ann.account.id, [old])
    assert (await shop.ann.get("/v1/account"))["address"] == new
    for address in (old, new):
        assert len(await (await session_of(site, address)).walk()) == 1


@embedded_only
async def test_a_repeat_with_its_key_gets_the_first_answer(operator):
    key, body = {"Idempotency-Key": "once"}, {"name": fresh_domain(), "max_accounts": 3}
    first, again = [await operator.http.post(DOMAINS, json=body, headers=key) for _ in range(2)]
    assert (first.status_code, first.json()) == (201, again.json())
    assert problem_of(await operator.http.post(DOMAINS, json=body)) == (409, "conflict")
