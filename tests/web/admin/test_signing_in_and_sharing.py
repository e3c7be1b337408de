"""What an admin does about who gets into an account."""

from playwright.async_api import expect

from tests.support.accounts import fresh_domain
from tests.support.factors import enrol_totp
from tests.support.oidc import real_provider
from tests.web.admin.desk import MARKUP
from tests.web.admin.test_page import OVERFLOWS
from tests.web.axe import violations


async def audit(desk):
    assert await violations(desk.page) == []
    assert not await desk.page.evaluate(OVERFLOWS)


async def test_a_domains_admin_shares_invites_resets_and_sets_how_to_sign_in(admin_host):
    domain = fresh_domain()
    admin = await admin_host.person(address=f"admin@{domain}")
    ann = await admin_host.person(address=f"ann@{domain}", name=MARKUP)
    await enrol_totp(admin_host.engine, ann.account)
    await admin_host.ask("PUT", f"/domains/{domain}/admins/{admin.account.id}")

    async def read(path):
        return (await admin_host.ask("GET", path)).json()

    async def rights_given():
        shares = (await read(f"/accounts/support@{domain}/shares"))["shares"]
        return {one["address"]: one["rights"] for one in shares}

    async def check(secret):
        return await ann.http.post("/v1/links/check", json={"secret": secret})

    async with admin_host.desk(f"accounts?domain={domain}") as desk:
        await desk.sign_in(admin)
        await desk.change("Add account", {"Address": "support"})
        await expect(desk.fact("Password")).to_contain_text("None")
        await desk.change("Add a delegate", {"Account": "ann"})
        await expect(desk.rows).to_contain_text([MARKUP])
        assert await rights_given() == {f"ann@{domain}": "read"}
        await desk.button(f"Change the rights of ann@{domain}").click()
        await desk.dialog.get_by_label("Read, organise and send").check()
        await desk.submit({})
        await expect(desk.rows).to_contain_text(["and send"])
        assert await rights_given() == {f"ann@{domain}": "send"}

        await desk.change("Make a link")
        secret = (await desk.dialog.get_by_role("textbox").input_value()).partition("#link=")[2]
        assert (await check(secret)).json()["address"] == f"support@{domain}"
        await desk.press("Escape")
        await expect(desk.fact("Invitation link")).to_contain_text("Not used yet")
        await audit(desk)
        await desk.change("Cancel the link")
        assert (await check(secret)).status_code == 401
        await desk.change(f"Remove the delegate ann@{domain}")
        assert await rights_given() == {}

        await desk.visit("Accounts")
        await desk.link(f"ann@{domain}").click()
        await expect(desk.fact("Second factor")).to_contain_text("Authenticator app")
        await desk.change("Reset the second factor")
        assert (await read(f"/accounts/ann@{domain}"))["second_factors"] == []

        await desk.visit("Domains")
        await desk.link(domain).click()
        async with real_provider(f"{admin_host.server.url}/single-sign-on/{domain}") as provider:
            fields = {"Issuer": provider.issuer, "Client ID": provider.client_id}
            await desk.change("Set up single sign-on", fields | {"Client secret": "a secret"})
            await desk.button("Change single sign-on").click()
            await desk.press("Escape")
            await desk.change("Change single sign-on", {"Audiences": "mail-apps"})
            stored = (await read(f"/domains/{domain}/sso"))["provider"]
            assert (stored["has_secret"], stored["audiences"]) == (True, ["mail-apps"])
            await expect(desk.fact("Single sign-on")).to_contain_text(provider.issuer)
            await audit(desk)
            await desk.change("Turn off single sign-on")
        assert (await read(f"/domains/{domain}/sso"))["provider"] is None

    async with admin_host.desk(f"domains/{domain}") as desk:
        await desk.sign_in()
        await desk.change("Require a second factor")
        assert (await read(f"/domains/{domain}"))["requires_second_factor"]
        await desk.change("Stop requiring a second factor")
        assert not (await read(f"/domains/{domain}"))["requires_second_factor"]
        await desk.visit("Record")
        await expect(desk.main).to_contain_text("Reset a second factor")
