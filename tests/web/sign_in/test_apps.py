import asyncio
import imaplib

from playwright.async_api import expect

from tests.support.servers import PATIENCE
from tests.web.sign_in.steps import audit
from tests.web.tab import PASSWORD


def imap_takes(port, address, password):
    with imaplib.IMAP4("127.0.0.1", port, timeout=PATIENCE) as app:
        try:
            return app.login(address, password)[0] == "OK"
        except imaplib.IMAP4.error:
            return False


async def test_an_app_password_is_made_seen_in_use_and_revoked(tab, imap_port):
    def opens(password):
        return asyncio.to_thread(imap_takes, imap_port, tab.me.account.address, password)

    entries = tab.page.locator(".sheet:visible li")
    phone = entries.filter(has_text="My phone")
    await tab.settings("Mail apps")
    await tab.button("New app password").click()
    await tab.page.keyboard.type("My phone\n")
    await audit(tab, shown := tab.page.get_by_label("App password", exact=True))
    password = await shown.input_value()
    await tab.button("Done").click()
    await expect(phone).to_contain_text("never used")
    assert await opens(password)
    assert await opens(PASSWORD)

    await tab.settings("Sign-ins")
    await expect(phone).to_contain_text("IMAP with an app password · 127.0.0.1")
    await audit(tab, entries.filter(has_text="This browser"))
    other = entries.filter(has_text="IMAP with your password")
    await tab.button("End", other).click()
    await expect(tab.dialog).to_contain_text("change your password")
    await tab.button("End", tab.dialog).click()
    await expect(other).to_contain_text("Ended")

    await tab.settings("Mail apps")
    await audit(tab, phone.filter(has_text="last used"))
    await tab.button("Revoke", phone).click()
    await tab.button("Revoke", tab.dialog).click()
    await expect(phone).to_have_count(0)
    assert not await opens(password)
