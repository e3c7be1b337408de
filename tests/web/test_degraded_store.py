"""The server's answers while its store has no quorum, brought about on their way to the page."""

import re

from playwright.async_api import expect

from tests.web.tab import deliver


async def test_mail_is_read_from_one_replica_and_marked_as_such(tab):
    tab.tolerate("503")
    await deliver(tab.me, "Filed", folder="archive")

    async def without_quorum(route):
        if route.request.headers.get("mailstore-consistency") == "one":
            response = await route.fetch()
            headers = response.headers | {"mailstore-stale": "true"}
            await route.fulfill(response=response, headers=headers)
        else:
            await route.fulfill(status=503, json={"code": "unavailable", "detail": "No quorum."})

    await tab.route(re.compile("/v1/(?!events)"), without_quorum)
    await tab.collection("Archive").click()
    await tab.lists("Filed")
    await expect(tab.page.get_by_text("This mail may be out of date")).to_be_visible()
    await tab.page.unroute_all(behavior="ignoreErrors")
    await tab.collection("Inbox").click()
    await expect(tab.page.get_by_text("This mail may be out of date")).to_be_hidden()


async def test_a_change_that_is_only_accepted_offers_no_undo(tab):
    await deliver(tab.me, "A")
    await tab.lists("A")
    await tab.route("**/v1/batch", lambda route: route.fulfill(status=202, json={"task": "t"}))
    await tab.press("j", "e")
    await expect(tab.toast).to_have_text("Accepted. The change will show when the store is back.")
