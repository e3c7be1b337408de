import re

from playwright.async_api import expect

from tests.support.accounts import fresh_domain
from tests.support.factors import make_stale
from tests.web.sign_in.steps import plug_in_authenticator, save_recovery_codes


async def test_an_admin_enrols_at_the_door_and_is_asked_for_the_passkey_from_then_on(host):
    await host.ask("POST", "/domains", {"name": (domain := fresh_domain())})
    admin = await host.person(address=f"boss@{domain}")
    await host.ask("PUT", f"/domains/{domain}/admins/{admin.account.id}")
    await host.ask("PATCH", f"/domains/{domain}", {"requires_second_factor": True})
    async with host.desk() as desk:
        desk.tolerate("401", "403", "404")
        await plug_in_authenticator(desk)
        await desk.sign_in(admin)
        await desk.button("Add a passkey").click()
        await save_recovery_codes(desk)
        await desk.shows("Accounts")

        await desk.button("Sign out").click()
        await desk.sign_in(admin)
        await desk.button("Use a passkey").click()
        await desk.shows("Accounts")

        await make_stale(host.engine, admin.account)
        await desk.button("Add account").click()
        await desk.submit({"Address": f"ada@{domain}", "Password": "a long one"})
        await desk.shows(f"ada@{domain}")
        await desk.button("Make a link").click()
        await desk.submit({})
        await desk.button("Use a passkey").click()
        await expect(desk.dialog.get_by_role("textbox")).to_have_value(re.compile("#link="))
        assert await desk.page.context.cookies() == []
