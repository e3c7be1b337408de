"""The code flow through REST, with the test in the browser's place."""

import time
from base64 import urlsafe_b64encode
from dataclasses import replace

import httpx
import pytest
from joserfc.jwk import OctKey

from mailstore.accounts import forwards, hosting, lifecycle
from mailstore.accounts.oidc import client, refusals
from tests.oidc.staged import new_key
from tests.support.accounts import fresh_address, fresh_domain
from tests.support.api import problem_of
from tests.support.factors import make_stale
from tests.support.oidc import real_provider
from tests.support.stores import embedded_only

SSO, CONFIRMING = "/v1/sessions/sso", "/v1/sessions/current/sso"


async def staged_proof(http, provider, address, *, route=SSO, forge=None, **claims):
    """What a browser brings back, once the provider is ready to give an ID token for it."""
    body = {"address": address} if route == SSO else None
    start = (await http.post(f"{route}/start", json=body)).json()
    asked = httpx.URL(start["url"]).params
    token = provider.token(address, **{"nonce": asked["nonce"]} | claims)
    provider.answers["/token"] = {"id_token": (forge or str)(token), "access_token": "opaque"}
    answer = f"{asked['redirect_uri']}?code=c&state={asked['state']}"
    return {"flow": start["flow"], "answer": answer}


async def sign_in(site, provider, address, **claims):
    proof = await staged_proof(site.client(), provider, address, **claims)
    return await site.client().post(SSO, json=proof)


def unsigned(token):
    header = urlsafe_b64encode(b'{"alg":"none"}').decode().rstrip("=")
    return f"{header}.{token.split('.')[1]}."


@pytest.mark.slow
async def test_a_user_signs_in_and_confirms_at_a_real_provider(site, engine, me):
    address, domain, browser = me.account.address, me.account.domain, site.client()
    colleague = await site.person(f"colleague@{domain}")

    async def visit(route, who, **body):
        start = (await browser.post(f"{route}/start", **body)).json()
        return {"flow": start["flow"], "answer": await provider.visit(start["url"], who)}

    async with real_provider(f"http://mail.test/single-sign-on/{domain}") as provider:
        assert (await browser.get(SSO, params={"address": address})).json() == {"available": False}
        await provider.serve_for(engine, domain)
        assert (await browser.get(SSO, params={"address": f"x@{domain}"})).json()["available"]

        proof = await visit(SSO, address, json={"address": f" {address.upper()}"})
        assert (await browser.get(proof["answer"])).headers["content-type"].startswith("text/html")
        other = (await browser.post(f"{SSO}/start", json={"address": address})).json()
        elsewhere = await browser.post(SSO, json=proof | {"flow": other["flow"]})
        assert problem_of(elsewhere) == (401, "unauthorized")
        assert (await browser.post(SSO, json=proof)).status_code == 201
        assert (await browser.get("/v1/account")).json()["address"] == address
        assert problem_of(await site.client().post(SSO, json=proof)) == (401, "unauthorized")

        await make_stale(engine, me.account)
        as_another = await visit(CONFIRMING, colleague.account.address)
        assert problem_of(await browser.post(CONFIRMING, json=as_another)) == (403, "forbidden")
        assert problem_of(await browser.post("/v1/tokens", json={}))[1] == "confirmation_required"
        proof = await visit(CONFIRMING, address)
        assert (await browser.post(CONFIRMING, json=proof)).status_code == 204
        assert (await browser.post("/v1/tokens", json={})).status_code == 201


@embedded_only
async def test_an_id_token_with_any_fault_is_refused(site, me, provider):
    address, ours = me.account.address, provider.client_id
    public_key_as_secret = OctKey.import_key(provider.key["x"])
    for fault, claims in [
        ("another issuer", {"iss": f"{provider.issuer}/other"}),
        ("another issuer", {"iss": None}),
        ("another audience", {"aud": "another"}),
        ("another audience", {"aud": None}),
        ("another audience", {"aud": [ours, "another"]}),
        ("another audience", {"azp": "another"}),
        ("nonce", {"nonce": "another"}),
        ("nonce", {"nonce": None}),
        ("expired", {"exp": time.time() - 90}),
        ("expired", {"exp": None}),
        ("not yet valid", {"nbf": time.time() + 900}),
        ("wrong type", {"exp": "never"}),
        ("algorithm", {"forge": unsigned}),
        ("algorithm", {"header": {"alg": "HS256"}, "key": public_key_as_secret}),
        ("algorithm", {"forge": lambda token: "no token"}),
        ("one of its keys", {"key": new_key()}),
        ("no verified address", {"email_verified": False}),
        ("no verified address", {"email_verified": "false"}),
        ("no verified address", {"email_verified": None}),
        ("no verified address", {"email_verified": None, "xms_edov": False}),
        ("no verified address", {"email_verified": False, "xms_edov": True}),
        ("no verified address", {"email": None}),
    ]:
        response = await sign_in(site, provider, address, **claims)
        assert problem_of(response) == (401, "unauthorized"), claims
        assert fault in response.json()["detail"], claims
        assert not response.cookies
    provider.answers["/userinfo"] = {"sub": "2", "email": address, "email_verified": True}
    assert "another user" in (await sign_in(site, provider, address, email=None)).text
    assert (await sign_in(site, provider, address, email=None, sub="2")).status_code == 201
    assert (await sign_in(site, provider, address, aud=[ours, "x"], azp=ours)).status_code == 201
    as_entra = {"email_verified": None, "xms_edov": True}
    assert (await sign_in(site, provider, address, **as_entra)).status_code == 201


@embedded_only
async def test_an_answer_of_another_flow_never_reaches_the_provider(site, me, provider):
    proof = await staged_proof(http := site.client(), provider, me.account.address)
    for answer in (
        proof["answer"].replace(me.account.domain, "other.example"),
        proof["answer"] + "x",
        proof["answer"] + "&iss=https://other.example",
        proof["answer"].replace("code=c", "error=access_denied"),
        "",
    ):
        assert problem_of(await http.post(SSO, json=proof | {"answer": answer}))[0] == 401
    assert problem_of(await http.post(SSO, json=proof | {"flow": "made up"}))[0] == 422
    foreign = await http.post(SSO, json=proof, headers={"sec-fetch-site": "cross-site"})
    assert problem_of(foreign) == (403, "forbidden")
    assert "/token" not in dict(provider.asked)


async def test_a_provider_vouches_only_for_its_own_domains_accounts(site, engine, me, provider):
    address, domain = me.account.address, me.account.domain
    stranger = (await site.person(fresh_address())).account
    await lifecycle.add_alias(engine, stranger.id, f"stranger@{domain}")
    await lifecycle.add_alias(engine, me.account.id, f"@{domain}")
    await lifecycle.add_alias(engine, me.account.id, f"alias@{domain}")
    await forwards.set_group(engine, f"all@{domain}", [address])
    mirror = (await hosting.add(engine, fresh_domain(), alias_of=domain)).name
    for email in (stranger.address, *(f"{each}@{domain}" for each in ("stranger", "all", "x", ""))):
        assert "no account" in (await sign_in(site, provider, address, email=email)).text, email
    assert (await sign_in(site, provider, f"Alias@{mirror}")).status_code == 201

    await hosting.add_admin(engine, stranger.domain, me.account.id)
    assert (await sign_in(site, provider, address)).status_code == 201
    await provider.serve_for(engine, domain, by_operator=False)
    assert "no account" in (await sign_in(site, provider, address)).text

    await hosting.remove_admin(engine, stranger.domain, me.account.id)
    await lifecycle.update(engine, me.account.id, suspended=True)
    assert problem_of(await sign_in(site, provider, address)) == (403, "forbidden")


@embedded_only
async def test_an_old_session_at_the_provider_confirms_nothing(site, me, provider):
    http = site.client((await sign_in(site, provider, me.account.address)).json()["token"])
    for at, status in ((None, 403), (time.time() - 600, 403), (time.time(), 204)):
        proof = await staged_proof(
            http, provider, me.account.address, route=CONFIRMING, auth_time=at
        )
        assert (await http.post(CONFIRMING, json=proof)).status_code == status


@embedded_only
async def test_a_new_key_is_fetched_but_not_for_every_token(site, me, provider, monkeypatch):
    address, old = me.account.address, provider.key
    monkeypatch.setattr(client, "PAUSE_SECONDS", 3600)
    assert (await sign_in(site, provider, address)).status_code == 201
    provider.key = new_key()
    assert (await sign_in(site, provider, address)).status_code == 401
    assert [path for path, _ in provider.asked].count("/keys") == 1
    monkeypatch.setattr(client, "PAUSE_SECONDS", 0)
    assert (await sign_in(site, provider, address)).status_code == 201
    withdrawn = await sign_in(site, provider, address, key=old, header={"kid": old.kid})
    assert withdrawn.status_code == 401


@embedded_only
async def test_refusals_are_limited_and_an_outage_is_none(site, me, provider, monkeypatch):
    monkeypatch.setattr(refusals, "REFUSALS", replace(refusals.REFUSALS, limit=2))
    proof = await staged_proof(http := site.client(), provider, me.account.address)
    for said, status in ((500, 503), (401, 503), (500, 503), (400, 401), (400, 401), (400, 429)):
        provider.answers["/token"] = said
        assert problem_of(await http.post(SSO, json=proof))[0] == status
