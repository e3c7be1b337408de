import asyncio
import json

import pytest
from typer.testing import CliRunner

from mailstore.cli.main import app_for
from mailstore.engines.connect import open_engine
from mailstore.errors import InvalidRequest, NotFound
from tests.support.api import letter, problem_of, running_site
from tests.support.servers import eventually
from tests.support.stores import embedded_only
from tests.undelete.steps import destroy, kept, subjects


async def lose_mail(me):
    work = await me.make("folder", "Work")
    inner = await me.make("folder", "2024", work)
    await me.add(letter("classified"), folder=inner)
    await me.delete(f"/v1/collections/{work}?recursive=true")
    ids = [(await me.add(letter(name)))["id"] for name in ("classified a", "classified b")]
    await destroy(me, *ids)
    return work, inner, ids


@embedded_only
async def test_an_admin_sees_no_content_and_brings_a_folder_back(engine):
    async with running_site(engine, admin_token="secret") as site:
        me, admin = await site.person(), site.client("secret")
        work, inner, _ = await lose_mail(me)
        base = f"/v1/admin/accounts/{me.account.address}/destroyed"
        shown = await admin.get(base)
        assert "classified" not in shown.text
        assert [(g["folder"], g["total"]) for g in shown.json()["groups"]] == [("Inbox", 2)]
        assert [f["path"] for f in shown.json()["folders"]] == ["Work", "Work/2024"]

        for action, which in (("undelete", {"folder": work}), ("erase", {"all": True})):
            task = (await admin.post(f"{base}/{action}", json=which)).json()["task"]

            async def is_done(task=task):
                return (await admin.get(f"{base}/tasks/{task}")).json()["status"] == "done"

            await eventually(is_done)
        assert (await subjects(me, inner), await kept(me)) == (["classified"], [])

        own = (await me.post("/v1/batch", {"select": {"in": "spam"}, "destroy": True}))["task"]
        assert problem_of(await admin.get(f"{base}/tasks/{own}")) == (404, "not_found")


@pytest.mark.parametrize("own_store_url", ["sqlite"], indirect=True)
async def test_the_command_lists_brings_back_and_erases(own_store_url):
    engine = await open_engine(own_store_url)
    try:
        async with running_site(engine) as site:
            me = await site.person()
            _, inner, ids = await lose_mail(me)

            async def command(*options):
                arguments = ["undelete", me.account.address, "--store", own_store_url, *options]
                result = await asyncio.to_thread(
                    CliRunner().invoke, app_for(arguments), arguments, catch_exceptions=False
                )
                return result.stdout

            assert "Work/2024" in await command()
            assert json.loads(await command("--json"))["groups"][0]["total"] == 2
            for wrong in (["--erase"], ["--since", "soon"], ["--all", "--folder", "Work"]):
                with pytest.raises(InvalidRequest):
                    await command(*wrong)
            with pytest.raises(NotFound):
                await command("--folder", "Play")

            assert await command("--folder", "work") == "Messages brought back: 1\n"
            assert await command("--id", ids[0], "--erase") == "Messages erased: 1\n"
            assert await command("--since", "2h") == "Messages brought back: 1\n"
            assert await command() == "Nothing is kept.\n"
            assert await subjects(me, inner) == ["classified"]
            assert await subjects(me, "inbox") == ["classified b"]

            for name in "xy":
                trips = await me.make("folder", "Trips")
                lost = (await me.add(letter(name), folder=trips))["id"]
                await me.delete(f"/v1/messages/{lost}")
                if name == "x":
                    await me.delete(f"/v1/collections/{trips}")
            assert await command("--folder", "Trips") == "Messages brought back: 2\n"
            assert await subjects(me, trips) == ["x", "y"]
            with pytest.raises(NotFound, match=lost):
                await command("--id", lost, "--erase")
    finally:
        await engine.close()
