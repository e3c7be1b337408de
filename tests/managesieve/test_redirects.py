"""A script that begins to redirect to a new address is a new forward."""

from mailstore.accounts import tokens
from mailstore.server.settings import MailSettings
from mailstore.service.filters import new_forwards
from tests.support.api import problem_of, running_site
from tests.support.stores import embedded_only

OUT = 'redirect "out@example.org";'
INCLUDING = 'require "include"; include :optional "part";'
BY_VARIABLE = 'require ["variables", "include"]; global "to"; include "part"; redirect "${to}";'


def setting(address):
    return f'require ["variables", "include"]; global "to"; set "to" "{address}";'


async def notices(me):
    return [
        (await me.get(f"/v1/messages/{item['id']}"))["text"] for item in await me.walk(in_="inbox")
    ]


def needs_a_session(answer):
    return answer.startswith("NO ") and "needs a session" in answer


async def test_a_password_adds_a_redirect_and_leaves_one_notice(by_password, by_token, me):
    await by_password.put("main", OUT)
    assert await notices(me) == []
    await by_password.ok('SETACTIVE "main"')
    [notice] = await notices(me)
    assert "out@example.org" in notice

    assert needs_a_session(await by_token.put("main", f"keep; {OUT}"))
    assert (await by_password.put("main", f"keep; {OUT}")).startswith("OK")
    await by_token.ok('RENAMESCRIPT "main" "other"')
    assert (await by_token.put("other", "keep;")).startswith("OK")
    assert needs_a_session(await by_token.put("other", OUT))
    assert await notices(me) == [notice]


@embedded_only
async def test_a_token_cannot_add_one_by_storing_activating_including_or_renaming(by_token, me):
    await by_token.put("main", INCLUDING)
    await by_token.ok('SETACTIVE "main"')
    assert (await by_token.put("spare", OUT)).startswith("OK")
    before = await me.get("/v1/scripts")
    for answer in (
        await by_token.put("main", OUT),
        await by_token.put("main", INCLUDING.replace("part", "spare")),
        await by_token.put("part", OUT),
        await by_token.ask('SETACTIVE "spare"'),
        await by_token.ask('RENAMESCRIPT "spare" "part"'),
    ):
        assert needs_a_session(answer), answer
    for response in (
        await me.http.put("/v1/scripts/new", json={"source": OUT, "active": True}),
        await me.http.patch("/v1/scripts/spare", json={"active": True}),
        await me.http.patch("/v1/scripts/spare", json={"name": "part"}),
    ):
        assert problem_of(response) == (403, "forbidden")
    assert (await me.get("/v1/scripts"), await notices(me)) == (before, [])


@embedded_only
async def test_a_token_cannot_steer_an_address_that_is_built_from_variables(site, by_token, me):
    secret, _ = await tokens.open_session(site.worker.engine, me.account, name="", client="::1")
    await by_token.put("part", setting("out@example.org"))
    wish = {"source": BY_VARIABLE, "active": True}
    assert problem_of(await me.http.put("/v1/scripts/main", json=wish)) == (403, "forbidden")
    assert (await site.client(secret).put("/v1/scripts/main", json=wish)).is_success
    [notice] = await notices(me)
    assert "builds from variables" in notice

    assert needs_a_session(await by_token.put("part", setting("other@example.org")))
    assert (await by_token.put("unrelated", "keep;")).startswith("OK")


@embedded_only
async def test_two_harmless_edits_at_once_do_not_add_up_to_a_forward(by_token, me, monkeypatch):
    own = f'redirect "{me.account.address}";'
    await by_token.put("main", own)
    permit = new_forwards.permit

    async def with_an_edit_meanwhile(*arguments, **options):
        monkeypatch.setattr(new_forwards, "permit", permit)
        await permit(*arguments, **options)
        assert (await me.http.put("/v1/scripts/main", json={"source": OUT})).is_success

    monkeypatch.setattr(new_forwards, "permit", with_an_edit_meanwhile)
    assert needs_a_session(await by_token.ask('SETACTIVE "main"'))
    assert await by_token.ok("LISTSCRIPTS") == ['"main"']


@embedded_only
async def test_a_token_cannot_add_one_by_way_of_the_operators_scripts(engine, tmp_path):
    (shared := tmp_path / "shared").mkdir()
    (shared / "house.sieve").write_text(INCLUDING)
    async with running_site(engine, mail=MailSettings(sieve_global=str(shared))) as site:
        me = await site.person()
        wish = {"source": 'require "include"; include :global "house";', "active": True}
        assert (await me.http.put("/v1/scripts/main", json=wish)).is_success
        refused = await me.http.put("/v1/scripts/part", json={"source": OUT})
        assert problem_of(refused) == (403, "forbidden")
