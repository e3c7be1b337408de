"""OAUTHBEARER and XOAUTH2."""

import asyncio
import hashlib
import imaplib
import json
import smtplib
import time
from base64 import b64decode, urlsafe_b64encode
from contextlib import asynccontextmanager

import httpx
import pytest
from joserfc.errors import SecurityWarning
from joserfc.jwk import OKPKey

from mailstore.accounts.oidc import choosing
from mailstore.accounts.sign_in import history, revocations
from mailstore.service.sign_in import single_sign_on
from tests.oidc.staged import new_key
from tests.support import imap
from tests.support.dialogues import b64, connected
from tests.support.oidc import LOOPBACK, real_provider
from tests.support.stores import embedded_only


def oauthbearer(address, token):
    return f"n,a={address},\x01host=localhost\x01port=143\x01auth=Bearer {token}\x01\x01"


def xoauth2(address, token):
    return f"user={address}\x01auth=Bearer {token}\x01\x01"


@asynccontextmanager
async def imap_client(ports):
    client = await imap.Client.connect(ports["imap"])
    try:
        yield client
    finally:
        await client.close()


async def authenticate(client, address, token):
    """The status, after the challenge that a refusal begins with."""
    client.write(f"a AUTHENTICATE OAUTHBEARER {b64(oauthbearer(address, token))}\r\n")
    if (line := await client.response()).startswith("+ "):
        assert json.loads(b64decode(line[2:]))["status"] == "invalid_token"
        client.write("AQ==\r\n")
        line = await client.response()
    return line.removeprefix("a ")


async def outcome(ports, address, token):
    async with imap_client(ports) as client:
        return await authenticate(client, address, token)


@pytest.mark.slow
@embedded_only
async def test_apps_sign_in_with_a_real_providers_token(engine, me, ports):
    address, returns_to, verifier = me.account.address, "http://localhost/app", "v" * 43
    challenge = urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")

    def with_pythons_clients(token):
        with imaplib.IMAP4(LOOPBACK, ports["imap"]) as reader:
            reader.authenticate("XOAUTH2", lambda _: xoauth2(address, token))
            assert reader.select() == ("OK", [b"0"])
        with smtplib.SMTP(LOOPBACK, ports["submission"], "localhost") as sender:
            sender.ehlo()
            assert sender.auth("OAUTHBEARER", lambda: oauthbearer(address, token))[0] == 235

    async with real_provider(returns_to) as provider, httpx.AsyncClient(trust_env=False) as app:
        await provider.serve_for(engine, me.account.domain)
        both = {"client_id": provider.client_id, "redirect_uri": returns_to}
        query = {"response_type": "code", "scope": "openid email", "code_challenge": challenge}
        url = httpx.URL("/auth", params=both | query | {"code_challenge_method": "S256"})
        code = httpx.URL(await provider.visit(str(url), address)).params["code"]
        form = {"grant_type": "authorization_code", "code": code, "code_verifier": verifier}
        form |= both | {"client_secret": provider.client_secret}
        tokens = (await app.post(f"{provider.issuer}/token", data=form)).json()

        await asyncio.to_thread(with_pythons_clients, tokens["access_token"])
        assert "not an access token" in await outcome(ports, address, tokens["id_token"])
        assert "is wrong" in await outcome(ports, address, "made-up")


@embedded_only
async def test_an_access_token_with_any_fault_is_refused(site, engine, me, provider, ports):
    address, domain = me.account.address, me.account.domain
    colleague = await site.person(f"colleague@{domain}")
    for fault, claims in [
        ("another issuer", {"iss": "https://other.example"}),
        ("another audience", {"aud": "calendar", "client_id": provider.client_id}),
        ("expired", {"exp": time.time() - 90}),
        ("one of its keys", {"key": new_key()}),
        ("not an access token", {"scope": None}),
        ("bound to a key", {"cnf": {"jkt": "x"}}),
        ("no verified address", {"email_verified": False}),
        ("another account's", {"email": colleague.account.address}),
    ]:
        status = await outcome(ports, address, provider.access_token(address, **claims))
        assert status.startswith("NO [AUTHENTICATIONFAILED]"), claims
        assert fault in status, claims

    told = {"active": True, "client_id": "app", "email": address, "email_verified": True}
    provider.answers["/introspection"] = told
    assert "another audience" in await outcome(ports, address, "opaque")
    await provider.serve_for(engine, domain, audiences=["app"])
    for fault, change in [
        ("is wrong", {"active": False}),
        ("another audience", {"aud": "calendar"}),
        ("not an access token", {"token_type": "refresh_token"}),
    ]:
        provider.answers["/introspection"] = told | change
        assert fault in await outcome(ports, address, "opaque")
    provider.answers["/introspection"] = 503
    assert (await outcome(ports, address, "opaque")).startswith("NO [UNAVAILABLE]")
    provider.answers["/introspection"] = told
    assert (await outcome(ports, address, "opaque")).startswith("OK")

    provider.asked.clear()
    assert (await outcome(ports, address, "opaque")).startswith("OK")
    assert (await outcome(ports, address, me.token)).startswith("OK")
    for name, token in [(address, colleague.token), (address, ""), ("", "x"), ("a@b.example", "x")]:
        assert (await outcome(ports, name, token)).startswith("NO")
    assert provider.asked == []
    assert (await site.client(provider.access_token(address)).get("/v1/account")).status_code == 401


@embedded_only
async def test_a_token_may_name_its_algorithm_eddsa(me, provider, ports):
    address, header = me.account.address, {"alg": "EdDSA"}
    provider.key, other = (OKPKey.generate_key("Ed25519", header | {"kid": "1"}) for _ in range(2))
    with pytest.warns(SecurityWarning):
        right, wrong = [
            provider.access_token(address, header=header, key=key) for key in (provider.key, other)
        ]
    assert (await outcome(ports, address, right)).startswith("OK")
    assert "one of its keys" in await outcome(ports, address, wrong)


@embedded_only
async def test_every_protocol_refuses_and_then_takes_a_token(me, provider, ports):
    address = me.account.address
    wrong, right = (b64(xoauth2(address, each)) for each in ("x", provider.access_token(address)))
    async with connected(ports["submission"]) as smtp:
        await smtp.says(f"""
            C: HELO localhost
            S: 250 …
            C: AUTH OAUTHBEARER {right}
            S: 501 5.5.2 That is not the form of OAUTHBEARER
            C: AUTH XOAUTH2 {wrong}
            S: 334 ey…
            C:
            S: 535 5.7.8 …
            C: AUTH XOAUTH2
            S: 334…
            C: {right}
            S: 235 …
            C: MAIL FROM:<{address}>
            S: 250 …
        """)
    async with connected(ports["pop3"]) as pop:
        await pop.says(f"""
            C: AUTH XOAUTH2 {wrong}
            S: + ey…
            C:
            S: -ERR [AUTH] …
            C: AUTH XOAUTH2 {right}
            S: +OK …
        """)
    async with imap_client(ports) as client:
        assert "AUTH=OAUTHBEARER AUTH=XOAUTH2" in client.greeting
        await client.says(f"""
            C: AUTHENTICATE OAUTHBEARER {right}
            S: BAD
            C: AUTHENTICATE XOAUTH2 {right}
        """)
    reader, writer = await asyncio.open_connection(LOOPBACK, ports["managesieve"])
    writer.write(f'AUTHENTICATE "XOAUTH2" "{wrong}"\r\n""\r\n'.encode())
    writer.write(f'AUTHENTICATE "XOAUTH2" {{{len(right)}+}}\r\n{right}\r\nLOGOUT\r\n'.encode())
    said = (await reader.read()).splitlines()
    writer.close()
    assert [line[:3] for line in said[-4:]] == [b'"ey', b"NO ", b"OK ", b"OK "]


@pytest.mark.parametrize("end", ["sign-in", "provider", "token"])
async def test_a_connection_ends_with_its(end, engine, me, provider, ports, monkeypatch):
    monkeypatch.setattr(revocations, "ROUND_SECONDS", 0.05)
    account, lasts = me.account, 300
    if end == "token":
        monkeypatch.setattr(single_sign_on, "SHORTEST_CONNECTION", lasts := 0)
    token = provider.access_token(account.address, exp=time.time() + lasts)
    async with imap_client(ports) as client:
        assert (await authenticate(client, account.address, token)).startswith("OK")
        (sign_in,) = await history.sign_ins_of(engine, account)
        assert (sign_in.method, sign_in.protocol, sign_in.active) == ("oauth", "imap", True)
        if end == "sign-in":
            await history.end(engine, account, sign_in.id)
        elif end == "provider":
            await choosing.remove(engine, account.domain)
        assert (await client.response()).startswith("* BYE")
