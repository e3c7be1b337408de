from playwright.async_api import expect

from mailstore.engines.connect import open_engine
from tests.support.post import Relay
from tests.support.servers import serving
from tests.web.tab import Host


async def test_open_message_shows_who_has_not_got_it_as_that_changes(browser, tmp_path):
    refusals = {"late@x.test": "451 <b>Later</b>"}
    engine = await open_engine(store := str(tmp_path / "store"))
    async with (
        Relay(refusals=refusals).running() as relay,
        serving(store, "--relay", relay.url) as server,
    ):
        host = Host(browser, server, engine)
        me = await host.person()
        async with me.http, host.tab(me) as tab:
            await tab.collection("Sent").click()
            await tab.button("Compose").click()
            await tab.composer.get_by_label("To", exact=True).fill("fine@x.test, late@x.test")
            await tab.composer.get_by_label("Subject").fill("Plans")
            await tab.button("Send").click()
            await expect(tab.toast).to_contain_text("to late@x.test is delayed")
            await expect(tab.row("Plans")).to_contain_text("Delayed")
            await tab.open("Plans")
            report = tab.reader.get_by_role("note")
            await expect(report).to_contain_text("It has gone out to 1 of 2 recipients")
            await expect(report.get_by_role("listitem")).to_have_text(
                ["late@x.test: Delayed. The relay answered: 451 <b>Later</b>"]
            )
            refusals.clear()
            await expect(report).to_have_text("Sent")
            await expect(tab.row("Plans")).not_to_contain_text("Delayed")
    await engine.close()
