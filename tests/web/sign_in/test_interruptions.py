"""A session or a right that ends while a message is being written."""

from playwright.async_api import expect

from tests.support.accounts import fresh_domain
from tests.support.servers import eventually
from tests.web.composing import body, expect_words
from tests.web.sharing import share, switch
from tests.web.sign_in.steps import type_into
from tests.web.tab import PASSWORD, subjects_in


async def test_signing_in_again_in_one_tab_lets_the_others_go_on(tab):
    tab.tolerate("401")
    writer = await tab.another()
    await writer.button("Compose").click()
    await writer.composer.get_by_label("Subject").fill("Half done")
    await tab.page.context.clear_cookies()
    for one in (writer, tab):
        await one.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        await expect(one.button("Sign in")).to_be_visible()
    await tab.page.bring_to_front()
    await type_into(tab, "Password", PASSWORD)
    await expect(writer.dialog).to_have_count(0)
    await eventually(lambda: subjects_in(tab.me, "drafts"))


async def test_a_delegate_who_may_no_longer_send_can_give_up_the_message(host):
    ann = await host.person(address=f"ann@{fresh_domain()}")
    desk = await host.person(address=f"support@{ann.account.domain}", name="Support")
    login = {"address": desk.account.address, "password": PASSWORD}
    session = await desk.post("/v1/sessions", login)
    desk.http.headers["Authorization"] = f"Bearer {session['token']}"
    await share(desk, ann, "send")
    async with host.tab(ann) as tab:
        tab.tolerate("403")
        await switch(tab, "Support")
        await tab.button("Compose").click()
        await tab.composer.get_by_label("Subject").fill("Half done")
        await expect(tab.composer).to_contain_text("Draft saved")
        await share(desk, ann, "read")
        await body(tab).fill("More")
        await expect(tab.button("Compose")).to_have_count(0)
        assert f"{desk.account.address} is shared" in await tab.composer.inner_text()
        await desk.delete(f"/v1/shares/{ann.account.address}")
        await expect(tab.page.get_by_role("main")).to_contain_text("is not shared with you")
        await expect_words(tab, "More")
        await tab.composer.get_by_role("button", name="Discard").click()
        await tab.button("Discard", tab.dialog).click()
        await expect(tab.toast).to_contain_text("stays in the mailbox")
        await expect(tab.composer).to_have_count(0)
    assert await subjects_in(desk, "drafts") == ["Half done"]
