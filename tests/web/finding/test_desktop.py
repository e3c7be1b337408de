"""Notifications of new mail, and the client as an installed app."""

from playwright.async_api import expect

from loadtest.harness.chromium import chromium_with_profile
from tests.support.api import letter
from tests.support.servers import eventually

# A headless browser has no desktop, and takes every tab to be in front.
DESKTOP = """
window.inFront = false;
document.hasFocus = () => (window.wasSeenInFront = window.inFront);
window.shown = [];
window.Notification = class extends EventTarget {
    static permission = "granted";
    static requestPermission = async () => Notification.permission;
    constructor(title, { body }) {
        super();
        this.title = title;
        this.body = body;
        shown.push(this);
    }
    close() { this.isClosed = true; }
};
"""


async def arrive(me, subject, folder="inbox", **fields):
    return await me.add(letter(subject, **fields), folder=folder, delivered=True)


async def first_lines(tab):
    return await tab.page.evaluate("shown.map(({ body }) => body.split('\\n')[0])")


async def announced(tab, *subjects):
    async def is_complete():
        return len(await first_lines(tab)) >= len(subjects)

    await eventually(is_complete)
    assert await first_lines(tab) == list(subjects)


async def test_new_inbox_mail_is_announced_once_and_only_in_the_background(tab):
    me = tab.me
    tab.tolerate("ERR_")
    await tab.page.context.add_init_script(DESKTOP)
    await arrive(me, "Before asking")
    await tab.go("#/archive")
    other = await tab.another()

    await other.settings("General")
    box = other.page.get_by_label("Notify me of new mail")
    await other.page.evaluate("Notification.permission = 'denied'")
    await box.click()
    await expect(other.dialog).to_contain_text("does not allow notifications")
    await expect(box).not_to_be_checked()
    await other.page.evaluate("Notification.permission = 'granted'")
    async with tab.page.expect_response("**/v1/collections"):
        await box.check()
    await other.press("Escape")

    await me.add(letter("Imported"), delivered=False)
    await arrive(me, "Spam", folder="spam")
    filed = await me.add(letter("Moved"), folder="archive", delivered=False)
    await me.change(filed["id"], folder="inbox")
    await arrive(me, "Mine", sender=me.account.address)
    await arrive(me, "Lunch")
    await announced(tab, "Lunch")

    await other.page.evaluate("inFront = true")
    await arrive(me, "Seen at once")
    await eventually(lambda: other.page.evaluate("window.wasSeenInFront"))
    await other.page.evaluate("inFront = false")
    await arrive(me, "Dinner")
    await announced(tab, "Lunch", "Dinner")
    assert len(await first_lines(other)) == 1  # that they are on

    await tab.page.evaluate("shown[0].dispatchEvent(new Event('click'))")
    await expect(tab.reader.get_by_role("heading")).to_have_text("Lunch")

    # With the server away, signing out does not load the page again.
    await tab.route("**/*", lambda route: route.abort(), in_every_tab=True)
    await other.button("Sign out").click()
    await expect(tab.button("Sign in")).to_be_visible()
    assert await tab.page.evaluate("shown.every(({ isClosed }) => isClosed)")


async def test_the_client_can_be_installed(host, tmp_path):
    async with chromium_with_profile(tmp_path) as context:
        page = await context.new_page()
        await page.goto(host.server.url)
        devtools = await context.new_cdp_session(page)
        assert (await devtools.send("Page.getInstallabilityErrors"))["installabilityErrors"] == []
        answer = await devtools.send("Page.getAppManifest")
        assert answer["errors"] == []
        handler = {"protocol": "mailto", "url": f"{host.server.url}/#mailto=%s"}
        assert answer["manifest"]["protocolHandlers"] == [handler]
