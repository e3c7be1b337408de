"""Changes that outlast a session ask again who is making them."""

from mailstore.accounts import hosting, tokens
from mailstore.accounts.sign_in import grants, guessing
from tests.factors.steps import confirm, session_of
from tests.support.accounts import PASSWORD
from tests.support.api import problem_of, running_site
from tests.support.factors import code_of, make_stale, turn_on_totp
from tests.support.stores import embedded_only

STALE = (403, "confirmation_required")
OUT = "out@example.org"
FORWARDING_RULE = {"q": "invoice", "actions": {"forward_to": [OUT]}}
WEBHOOK = {"url": "https://localhost/", "enabled": False}  # it never posts


@embedded_only
async def test_a_stale_session_must_confirm_before_each_lasting_change(site, me, engine):
    await hosting.add_admin(engine, me.account.domain, me.account.id)
    other = f"/v1/admin/accounts/{(await site.person(f'bob@{me.account.domain}')).account.id}"
    session = await session_of(site, me)
    rule = (await session.post("/v1/rules", json=FORWARDING_RULE)).json()["id"]
    hook = (await session.post("/v1/webhooks", json=WEBHOOK)).json()["id"]
    lasting = [
        ("POST", "/v1/tokens", {}),
        ("POST", "/v1/factors/totp", None),
        ("PUT", "/v1/forward", {"to": [OUT]}),
        ("POST", "/v1/rules", {"q": "word", "actions": {"forward_to": ["new@example.org"]}}),
        ("PATCH", f"/v1/rules/{rule}", {"q": "anything"}),
        ("PUT", "/v1/scripts/out", {"source": 'redirect "far@example.org";', "active": True}),
        ("POST", "/v1/webhooks", WEBHOOK),
        ("PATCH", f"/v1/webhooks/{hook}", {"url": "https://localhost/other"}),
        ("PATCH", other, {"password": "a new password"}),
        ("PUT", f"{other}/forward", {"to": [OUT]}),
        ("DELETE", f"{other}/factors", None),
        ("PATCH", f"/v1/admin/domains/{me.account.domain}", {"requires_second_factor": False}),
    ]
    await make_stale(engine, me.account)
    before = await me.get("/v1/account")
    for method, path, body in lasting:
        response = await session.request(method, path, json=body)
        assert problem_of(response) == STALE, path
        assert response.json()["methods"] == ["password"]
    assert await me.get("/v1/account") == before

    assert (await session.post("/v1/rules", json={"q": "a", "actions": {"seen": True}})).is_success
    assert (await session.patch(other, json={"name": "Bob"})).is_success
    assert (await session.delete("/v1/forward")).is_success

    assert (await confirm(session)).status_code == 422
    assert problem_of(await confirm(session, password="not the one")) == (403, "forbidden")
    assert problem_of(await session.post("/v1/tokens", json={})) == STALE
    assert (await confirm(session, password=PASSWORD)).status_code == 204
    for method, path, body in lasting:
        assert (await session.request(method, path, json=body)).is_success, path


async def test_with_a_factor_only_that_confirms_and_only_for_the_one_session(site, me, engine):
    session = await session_of(site, me)
    app, recovery = await turn_on_totp(session)
    other = await session_of(site, me, code=recovery[0])
    [factor] = (await session.get("/v1/factors")).json()["items"]
    await make_stale(engine, me.account)
    current = (await session.get("/v1/sessions/current")).json()
    assert (current["proof"], current["confirm_with"]) == ("totp", ["totp", "recovery_code"])
    for proof in ({"password": PASSWORD}, {"code": code_of(app)}, {"code": recovery[0]}):
        assert problem_of(await confirm(session, **proof)) == (403, "forbidden")
    assert problem_of(await session.delete(f"/v1/factors/{factor['id']}")) == STALE
    assert (await confirm(session, code=code_of(app, 1))).status_code == 204
    assert problem_of(await other.post("/v1/factors/recovery-codes")) == STALE
    assert (await session.post("/v1/factors/recovery-codes")).status_code == 201


@embedded_only
async def test_guessing_in_a_session_is_limited(site, me):
    session = await session_of(site, me)
    await turn_on_totp(session)
    for _ in range(guessing.BY_BOTH.limit):
        assert (await confirm(session, code="a guess")).status_code == 403
    assert problem_of(await confirm(session, code="a guess")) == (429, "rate_limited")


@embedded_only
async def test_a_confirmation_holds_at_once_on_another_worker(site, me, engine, monkeypatch):
    monkeypatch.setattr(grants, "TRUST_SECONDS", 60)
    session = await session_of(site, me)
    await make_stale(engine, me.account)
    async with running_site(engine) as other:
        there = other.client(session.headers["Authorization"].split()[1])
        assert problem_of(await there.post("/v1/rules", json=FORWARDING_RULE)) == STALE
        await confirm(session, password=PASSWORD)
        assert (await there.post("/v1/rules", json=FORWARDING_RULE)).is_success


async def test_a_late_confirmation_does_not_bring_an_ended_session_back(me, engine):
    secret, session = await tokens.open_session(engine, me.account, name="", client="::1")
    await tokens.revoke(engine, me.account, session.id)
    await tokens.note_confirmation(engine, me.account.id, session)
    assert await tokens.verify(engine, secret) is None
    assert not await tokens.end_session(engine, tokens.handle_of(secret))
    assert [token.kind for token in await tokens.tokens_of(engine, me.account)] == ["token"]
