"""Scheduled mail, and sent mail that has not gone out."""

from datetime import UTC, datetime

from playwright.async_api import expect

from mailstore.engines.connect import open_engine
from tests.support.later import scheduled
from tests.support.post import Relay
from tests.support.servers import serving
from tests.web.later.test_snoozing import type_time
from tests.web.sign_in.steps import audit
from tests.web.tab import Host, subjects_in


async def test_waiting_mail_is_rescheduled_sent_now_tried_again_and_taken_back(browser, tmp_path):
    refusals = {"grace@x.test": "451 <b>Later</b>", "nobody@x.test": "550 No such user"}
    engine = await open_engine(store := str(tmp_path / "store"))
    async with (
        Relay(refusals=refusals).running() as relay,
        serving(store, "--relay", relay.url) as server,
    ):
        host = Host(browser, server, engine)
        me = await host.person()
        async with me.http, host.tab(me, color_scheme="dark") as tab:
            tab.tolerate("/v1/threads/")  # the reader may ask for the message just as it is sent
            await scheduled(me, subject="Plans")
            outbox = tab.page.get_by_role("button", name="Outbox")
            await tab.collection("Scheduled").click()
            await expect(outbox).to_have_count(0)
            await tab.open("Plans")
            await tab.button("Change time").click()
            await type_time(tab, f"{datetime.now(UTC).year + 3}-05-04", "09:30")
            await expect(tab.reader.get_by_role("note")).to_contain_text("May 4")
            await tab.button("Send now").click()
            await expect(outbox).to_have_text("Outbox1")

            for subject, to in (("Regret", "grace@x.test"), ("Typo", "nobody@x.test")):
                await me.post("/v1/send", {"to": [{"email": to}], "subject": subject})
            await outbox.click()
            plans, regret, typo = (
                tab.dialog.locator(".outgoing", has_text=text)
                for text in ("Plans", "Regret", "Typo")
            )
            await expect(typo).to_contain_text("550 No such user")
            await expect(regret).to_contain_text("451 <b>Later</b>")
            await audit(tab, plans)
            await tab.button("Cancel sending", regret).click()
            await expect(regret).to_have_count(0)
            assert await subjects_in(me, "drafts") == ["Regret"]
            await tab.button("Dismiss", typo).click()
            refusals.clear()
            await tab.button("Try now", plans).click()
            await expect(tab.dialog).to_contain_text("Nothing is waiting to go out")
            await expect(outbox).to_have_count(0)
    await engine.close()
