"""With a real OpenID Connect provider."""

import pytest
from playwright.async_api import expect

from tests.support.accounts import fresh_domain
from tests.support.oidc import real_provider
from tests.web.sign_in.steps import audit, let_time_pass
from tests.web.tab import deliver


@pytest.fixture(scope="module")
async def domain(host):
    await host.ask("POST", "/domains", {"name": (domain := fresh_domain())})
    async with real_provider(f"{host.server.url}/single-sign-on/{domain}") as provider:
        await provider.serve_for(host.engine, domain)
        yield domain


async def visit_provider(tab, button, address):
    await tab.page.context.clear_cookies(domain="127.0.0.1")  # the provider's, so that it asks
    async with tab.page.expect_popup() as opened:
        await tab.button(button).click()
    popup = await opened.value
    await popup.locator("[name=login]").fill(address)
    await popup.locator("[name=password]").fill("any")
    async with popup.expect_event("close"):
        await popup.evaluate("setTimeout(() => document.forms[0].requestSubmit())")


async def test_a_provider_signs_a_user_in_and_later_confirms_who_they_are(host, domain):
    me = await host.person(address=(address := f"ada@{domain}"), password=None)
    await deliver(me, "For Ada")
    async with host.tab(me, signed_in=False) as tab:
        tab.tolerate("401")
        await expect(tab.button("Sign in")).to_be_visible()
        await expect(tab.button("Sign in with single sign-on")).to_be_hidden()
        await tab.page.get_by_label("Address").fill(address)
        await visit_provider(tab, "Sign in with single sign-on", "ada@example.com")
        await audit(tab, tab.page.locator(".refusal:visible"))
        await visit_provider(tab, "Sign in with single sign-on", address)
        await tab.lists("For Ada")

        await let_time_pass(host, tab)
        await tab.settings("API tokens")
        await tab.button("New token").click()
        await tab.page.keyboard.type("Backup\n")
        await visit_provider(tab, "Use single sign-on", address)
        await expect(tab.page.get_by_role("dialog", name="Your new token")).to_be_visible()
        await tab.button("Done").click()
        await tab.settings("Security")
        await expect(tab.dialog).to_contain_text("This account has none")
        await tab.press("Escape")

        # Someone else who comes through the door of an ended session gets a page of their own.
        await deliver(other := await host.person(address=f"bob@{domain}"), "For Bob")
        await tab.page.context.clear_cookies()
        await tab.collection("Archive").click()
        await visit_provider(tab, "Sign in with single sign-on", other.account.address)
        await tab.lists("For Bob")


async def test_an_admin_signs_in_by_the_provider_and_gets_no_cookie(host, domain):
    admin = await host.person(address=f"boss@{domain}")
    await host.ask("PUT", f"/domains/{domain}/admins/{admin.account.id}")
    async with host.desk() as desk:
        await desk.page.get_by_label("Address").fill(admin.account.address)
        await visit_provider(desk, "Sign in with single sign-on", admin.account.address)
        await desk.shows("Accounts")
        assert await desk.page.context.cookies(host.server.url) == []
