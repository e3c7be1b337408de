from playwright.async_api import expect

from tests.support.accounts import fresh_domain
from tests.support.factors import enrol_totp
from tests.support.servers import eventually
from tests.web.sign_in.steps import (
    audit,
    give_password,
    let_time_pass,
    next_code,
    plug_in_authenticator,
    save_recovery_codes,
    scan,
    sign_out,
    type_into,
)
from tests.web.tab import PASSWORD, subjects_in


async def test_a_user_enrols_an_app_and_a_passkey_and_signs_in_with_each_and_a_recovery_code(tab):
    tab.tolerate("401", "422")
    address, refusal = tab.me.account.address, tab.page.locator(".refusal:visible")
    factors = tab.page.get_by_role("region", name="Second factor")
    await plug_in_authenticator(tab)

    await tab.settings("Security")
    await tab.button("Set up an authenticator app").click()
    app = await scan(tab)
    await type_into(tab, "Code that the app shows", "12345")
    await audit(tab, refusal)
    await tab.page.get_by_label("Code that the app shows").fill(spent := app.now())
    await tab.press("Enter")
    await audit(tab, tab.button("I have saved them"))
    async with tab.page.expect_download() as download:
        await tab.page.get_by_role("link", name="Download").click()
    codes = await save_recovery_codes(tab)
    assert (await (await download.value).path()).read_text().split()[-len(codes) :] == codes

    await tab.button("Add a passkey").click()
    await tab.dialog.get_by_label("Name").fill("<b>Laptop</b>")
    await tab.press("Enter")
    await expect(factors.locator("bdi")).to_have_text(
        ["Authenticator app", "<b>Laptop</b>", "Recovery codes"]
    )
    await audit(tab, factors)
    await tab.press("Escape")

    await sign_out(tab)
    await give_password(tab, address)
    await type_into(tab, "Code", spent)
    await audit(tab, refusal)
    assert await tab.page.context.cookies() == []
    await type_into(tab, "Code", next_code(app))
    await tab.settled()

    await sign_out(tab)
    await tab.button("Sign in with a passkey").click()
    await tab.settled()

    await sign_out(tab)
    await give_password(tab, address)
    await tab.button("Use a passkey").click()
    await tab.settled()

    await sign_out(tab)
    await give_password(tab, address)
    await tab.button("Use a recovery code").click()
    await type_into(tab, "Recovery code", codes[0].upper())
    await tab.settings("Security")
    await expect(factors).to_contain_text(f"{len(codes) - 1} codes left")
    await expect(factors).not_to_contain_text("never used")


async def test_a_stale_session_is_asked_who_it_is_and_the_change_then_goes_through(host, tab):
    question = tab.page.get_by_role("dialog", name="Confirm who you are")
    factors = tab.page.get_by_role("region", name="Second factor")
    await plug_in_authenticator(tab)
    await tab.settings("Security")
    await let_time_pass(host, tab)

    await tab.button("Add a passkey").click()
    await tab.button("Continue").click()
    await audit(tab, question)
    await tab.press("Escape")
    await expect(tab.dialog.get_by_role("alert")).to_contain_text("Nothing was changed")
    await tab.button("Continue").click()
    await type_into(tab, "Password", "not this one")
    await expect(question.get_by_role("alert")).to_contain_text("wrong")
    await type_into(tab, "Password", PASSWORD)
    first_codes = await save_recovery_codes(tab)

    await let_time_pass(host, tab)
    await tab.button("Renew").click()
    await tab.button("Make new codes").click()
    await expect(question).to_be_visible()
    await expect(question.locator("input")).to_have_count(0)
    await tab.button("Use a passkey").click()
    assert not set(first_codes) & set(await save_recovery_codes(tab))

    await tab.button("Remove").click()
    await tab.button("Remove", tab.dialog).click()
    await expect(factors).to_contain_text("You have none")


async def test_a_domain_that_begins_to_require_a_factor_costs_no_typed_text(host):
    await host.ask("POST", "/domains", {"name": (domain := fresh_domain())})
    async with host.tab(me := await host.person(address=f"ada@{domain}")) as tab:
        tab.tolerate("401", "403")
        await plug_in_authenticator(tab)
        await tab.button("Compose").click()
        await tab.composer.get_by_label("Subject").fill("Half done")
        await host.ask("PATCH", f"/domains/{domain}", {"requires_second_factor": True})
        await type_into(tab, "Password", PASSWORD)
        await tab.button("Add a passkey").click()
        await save_recovery_codes(tab)
        await expect(tab.dialog).to_have_count(0)
        await eventually(lambda: subjects_in(me, "drafts"))
        await expect(tab.composer.get_by_label("Subject")).to_have_value("Half done")


async def test_a_new_password_is_followed_by_the_second_step_alone(host, me):
    app = await enrol_totp(host.engine, me.account)
    async with host.tab(me, signed_in=False) as tab:
        tab.tolerate("401")
        await give_password(tab, me.account.address)
        await type_into(tab, "Code", app.now())
        await tab.settings("Security")
        await tab.page.get_by_label("Current password").fill(PASSWORD)
        await tab.page.get_by_label("New password").fill(PASSWORD[::-1])
        await tab.page.get_by_label("Once more").fill(PASSWORD[::-1])
        await tab.press("Enter")
        await type_into(tab, "Code", next_code(app))
        await expect(tab.page.get_by_text("Every other session has ended")).to_be_visible()
