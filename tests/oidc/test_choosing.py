"""Setting a domain's provider, by REST and by the command."""

import asyncio
import json

import pytest

from mailstore.accounts import directory, hosting, identity_providers, shares, tokens
from mailstore.accounts.oidc import client
from mailstore.connections.outbound import MAX_ANSWER
from mailstore.errors import InvalidRequest
from tests.api.calls import ADMIN_TOKEN
from tests.oidc.test_browser_flow import sign_in
from tests.support.accounts import fresh_account, fresh_domain
from tests.support.api import problem_of, running_site
from tests.support.factors import make_stale
from tests.support.oidc import LOOPBACK
from tests.support.servers import mailstore
from tests.support.stores import embedded_only


def route(domain):
    return f"/v1/admin/domains/{domain}/sso"


async def test_the_secret_and_the_sessions_stay_only_with_their_client(site, engine, me, provider):
    operator, domain = site.client(ADMIN_TOKEN), me.account.domain
    session = (await sign_in(site, provider, me.account.address)).json()["token"]
    same = {"issuer": f" {provider.issuer}{client.DISCOVERY}", "client_id": provider.client_id}
    assert (await operator.put(route(domain), json=same | {"audiences": ["app"]})).json() == {
        "redirect_uri": f"http://mail.test/single-sign-on/{domain}",
        "provider": {
            "issuer": provider.issuer,
            "client_id": provider.client_id,
            "has_secret": True,
            "audiences": ["app"],
            "problem": None,
        },
    }
    assert await tokens.verify(engine, session)

    changed = await operator.put(route(domain), json=same | {"client_id": "other"})
    assert not changed.json()["provider"]["has_secret"]
    assert not await tokens.verify(engine, session)
    assert await tokens.verify(engine, me.token)

    assert (await operator.delete(route(domain))).status_code == 204
    assert (await operator.get(route(domain))).json()["provider"] is None
    start = await site.client().post("/v1/sessions/sso/start", json={"address": f"a@{domain}"})
    assert problem_of(start) == (404, "not_found")

    vacant = await hosting.add(engine, fresh_domain())
    await provider.serve_for(engine, vacant.name)
    await hosting.remove(engine, vacant)
    assert await identity_providers.get(engine, vacant.name) is None


async def test_an_admins_provider_opens_no_mailbox_of_another_domain(site, engine, me, provider):
    address, domain, outsider = me.account.address, me.account.domain, await fresh_account(engine)
    await shares.grant(engine, outsider, me.account, shares.Rights.READ)
    assert (await sign_in(site, provider, address)).status_code == 201
    await provider.serve_for(engine, domain, by_operator=False)
    assert "no account" in (await sign_in(site, provider, address)).text

    await shares.revoke(engine, outsider.id, me.account.id)
    with pytest.raises(InvalidRequest, match="operator must set the provider"):
        await shares.grant(engine, outsider, me.account, shares.Rights.READ)
    colleague = await site.person(f"colleague@{domain}")
    await shares.grant(engine, colleague.account, me.account, shares.Rights.READ)
    assert (await sign_in(site, provider, address)).status_code == 201

    await provider.serve_for(engine, domain)  # that session may have left a passkey or a password
    with pytest.raises(InvalidRequest, match="a new password"):
        await shares.grant(
            engine, outsider, await directory.find(engine, address), shares.Rights.READ
        )


@embedded_only
async def test_a_domains_admin_chooses_from_a_fresh_session(site, engine, me, provider):
    domain, body = me.account.domain, {"issuer": provider.issuer, "client_id": provider.client_id}
    await hosting.add_admin(engine, domain, me.account.id)
    admin = site.client((await sign_in(site, provider, me.account.address)).json()["token"])
    assert (await admin.put(route(domain), json=body)).is_success
    assert not (await identity_providers.get(engine, domain)).by_operator
    record = await admin.get("/v1/admin/audit")
    assert record.json()["items"][0]["action"] == "sso.set"
    assert provider.client_secret not in record.text
    await make_stale(engine, me.account)
    assert problem_of(await admin.put(route(domain), json=body))[1] == "confirmation_required"


@embedded_only
async def test_what_is_wrong_with_a_provider_is_said(site, me, provider, monkeypatch):
    monkeypatch.setattr(client, "PAUSE_SECONDS", 0)
    operator, url, right = (
        site.client(ADMIN_TOKEN),
        route(me.account.domain),
        provider.configuration(),
    )
    for problem, answers in [
        ("no valid configuration", {client.DISCOVERY: 404}),
        (
            "no valid configuration",
            {client.DISCOVERY: right | {"authorization_endpoint": "javascript:0"}},
        ),
        ("another issuer", {client.DISCOVERY: right | {"issuer": "https://other.example"}}),
        ("no public key", {"/keys": {"keys": [{"kty": "oct", "k": "AAAA"}, 1, {"kty": "RSA"}]}}),
        ("more than 256 KiB", {"/keys": "x" * MAX_ANSWER}),
        ("status 502", {"/keys": 502}),
    ]:
        provider.answers = answers
        assert problem in (await operator.get(url)).json()["provider"]["problem"]
    good = {"issuer": provider.issuer, "client_id": "id"}
    for bad in (
        {"issuer": "login.example"},
        {"issuer": f"{provider.issuer}?realm=1"},
        {"client_id": " "},
        {"client_secret": "a\nb"},
        {"audiences": list(map(str, range(21)))},
    ):
        assert problem_of(await operator.put(url, json=good | bad)) == (422, "invalid_request")


@embedded_only
async def test_a_private_provider_is_reached_only_if_the_operator_allows_it(engine, me, provider):
    async with running_site(engine, admin_token=ADMIN_TOKEN) as strict:
        body = {"issuer": provider.issuer, "client_id": "id"}
        put = await strict.client(ADMIN_TOKEN).put(route(me.account.domain), json=body)
        assert problem_of(put) == (422, "invalid_request")
        body = {"address": me.account.address}
        start = await strict.client().post("/v1/sessions/sso/start", json=body)
        assert problem_of(start) == (503, "unavailable")
    assert provider.asked == []


@pytest.mark.slow
@embedded_only
async def test_the_command_sets_and_removes_a_provider(store_url, engine, me, provider):
    domain = me.account.domain

    async def sso(*arguments, **options):
        common = "domain", "sso", domain, "--store", store_url, "--sso-networks", LOOPBACK
        return (await asyncio.to_thread(mailstore, *common, *arguments, **options)).stdout

    shown = await sso(
        "--issuer", provider.issuer, "--client-id", "c", "--secret-stdin", input="s\n"
    )
    assert f"https://HOST/single-sign-on/{domain}\nProblem        none" in shown
    assert (await identity_providers.get(engine, domain)).client_secret == "s"
    assert json.loads(await sso("--remove", "--json"))["provider"] is None
