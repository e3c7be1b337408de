"""What a user does on the way in."""

import time

import pyotp
from playwright.async_api import expect

from mailstore.accounts.credentials import announce_revocation
from tests.support.factors import make_stale
from tests.support.servers import eventually
from tests.web.axe import violations
from tests.web.tab import PASSWORD

# Setting up an app changes nothing until a code is given.
_IS_STALE = "async () => (await fetch('/v1/factors/totp', {method: 'POST'})).status === 403"


async def audit(tab, sign):
    """Once `sign` shows, axe must find nothing on the page."""
    await expect(sign).to_be_visible()
    assert await violations(tab.page) == []


async def give_password(tab, address, password=PASSWORD):
    await tab.page.get_by_label("Address").fill(address)
    await tab.page.get_by_label("Password").fill(password)
    await tab.press("Enter")


async def type_into(tab, label, text):
    """The field must have the focus already."""
    await expect(tab.page.get_by_role("textbox", name=label, exact=True)).to_be_focused()
    await tab.page.keyboard.type(f"{text}\n")


async def sign_out(tab):
    await tab.button("Sign out").click()
    await expect(tab.button("Sign in")).to_be_visible()


async def plug_in_authenticator(tab):
    """Chromium's virtual one, which stores passkeys and says that it has verified its user."""
    session = await tab.page.context.new_cdp_session(tab.page)
    await session.send("WebAuthn.enable")
    options = {
        "protocol": "ctap2",
        "transport": "internal",
        "hasResidentKey": True,
        "hasUserVerification": True,
        "isUserVerified": True,
    }
    await session.send("WebAuthn.addVirtualAuthenticator", {"options": options})


async def scan(tab):
    """Gives an authenticator app with the key that is on screen."""
    return pyotp.TOTP((await tab.page.locator(".totp code").inner_text()).replace(" ", ""))


def next_code(app):
    """For when the present one is spent. The server allows for a clock that runs ahead."""
    return app.at(int(time.time()) + app.interval)


async def save_recovery_codes(tab):
    await expect(tab.button("I have saved them")).to_be_visible()
    codes = await tab.page.locator(".codes li").all_inner_texts()
    await tab.button("I have saved them").click()
    return codes


async def let_time_pass(host, tab):
    """Until the tab's session is no longer fresh."""
    tab.tolerate("403")
    await make_stale(host.engine, tab.me.account)
    await announce_revocation(host.engine, tab.me.account.id)  # so the server reads it anew
    await eventually(lambda: tab.page.evaluate(_IS_STALE))
