from playwright.async_api import expect

from tests.support.accounts import fresh_domain
from tests.support.factors import enrol_totp
from tests.web.sign_in.steps import audit, save_recovery_codes, scan, type_into
from tests.web.tab import PASSWORD, PHONE


async def link_for(host, address):
    return (await host.ask("POST", f"/accounts/{address}/link", {})).json()["url"]


async def choose_password(tab, password, again):
    await tab.page.get_by_label("New password").fill(password)
    await tab.page.get_by_label("Once more").fill(again)
    await tab.press("Enter")


async def test_an_invited_user_chooses_a_password_and_the_factor_that_the_domain_requires(host):
    address = f"ada@{(domain := fresh_domain())}"
    await host.ask("POST", "/domains", {"name": domain})
    await host.ask("PATCH", f"/domains/{domain}", {"requires_second_factor": True})
    await host.ask("POST", "/accounts", {"address": address})
    link = await link_for(host, address)

    async with host.tab(None, signed_in=False, color_scheme="dark", **PHONE) as tab:
        tab.tolerate("401", "422")
        refusal = tab.page.locator(".refusal:visible")
        await tab.page.goto(link)
        await audit(tab, tab.page.get_by_role("heading", name="Welcome"))
        assert "link" not in tab.page.url
        await choose_password(tab, PASSWORD, "another one")
        await expect(refusal).to_contain_text("differ")
        await choose_password(tab, "short", "short")
        await expect(refusal).to_contain_text("8")
        await choose_password(tab, PASSWORD, PASSWORD)

        await audit(tab, tab.page.get_by_role("heading", name="Add a second factor"))
        await tab.button("Set up an authenticator app").click()
        app = await scan(tab)
        await audit(tab, tab.button("Turn on"))
        await type_into(tab, "Code that the app shows", app.now())
        await audit(tab, tab.button("I have saved them"))
        assert await save_recovery_codes(tab)
        await tab.settled()

        await tab.page.goto(link)
        await expect(tab.page.get_by_role("alert")).to_contain_text("used already")
        await tab.button("Go to sign-in").click()
        await tab.settled()


async def test_a_reset_does_not_skip_the_second_factor(host, me):
    app = await enrol_totp(host.engine, me.account)
    async with host.tab(me, signed_in=False) as tab:
        tab.tolerate("401")
        await tab.page.goto(await link_for(host, me.account.address))
        await choose_password(tab, PASSWORD[::-1], PASSWORD[::-1])
        await type_into(tab, "Code", app.now())
        await tab.settled()
