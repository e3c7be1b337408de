"""An account's view of its sent mail that has not gone out."""

from mailstore.server.settings import MailSettings
from tests.support.api import problem_of, running_site
from tests.support.post import Relay
from tests.support.servers import eventually


async def test_delayed_and_refused_mail_is_listed_until_it_has_gone_out_or_left_sent(engine):
    refusals = {"late@x.test": "451 Later", "nobody@x.test": "550 No such user"}
    async with (
        Relay(refusals=refusals).running() as relay,
        running_site(engine, mail=MailSettings(relay=relay.url)) as site,
    ):
        me, other = await site.person(), await site.person()
        fine, late, refused = [
            await me.post("/v1/send", {"to": [{"email": to}]}) for to in ("fine@x.test", *refusals)
        ]

        async def lists(*wanted):
            async def holds():
                items = (await me.get("/v1/outbox"))["items"]
                found = [(one["task"], one["message"]["delivery"]["status"]) for one in items]
                return found == list(wanted)

            await eventually(holds)

        await lists((refused["task"], "failed"), (late["task"], "delayed"))
        assert (await other.get("/v1/outbox"))["items"] == []
        assert (await other.http.post(f"/v1/tasks/{late['task']}/retry")).status_code == 404
        await me.finished(fine["task"])
        assert problem_of(await me.http.post(f"/v1/tasks/{fine['task']}/retry")) == (
            409,
            "conflict",
        )

        refusals.clear()
        assert (await me.http.post(f"/v1/tasks/{late['task']}/retry")).is_success
        await me.post("/v1/batch", {"ids": [refused["id"]], "change": {"folder": "trash"}})
        await lists()
