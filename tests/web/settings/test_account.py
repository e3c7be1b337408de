import plistlib

from playwright.async_api import expect

from loadtest.harness.chromium import sign_in
from tests.web.composing import expect_words
from tests.web.tab import PASSWORD, deliver


async def test_signing_in_and_out(host, me):
    async with host.tab(me, signed_in=False) as tab:
        tab.tolerate("401")
        await tab.page.get_by_label("Address").fill(me.account.address)
        await tab.page.get_by_label("Password").fill("not this one")
        await tab.button("Sign in").click()
        await expect(tab.page.get_by_role("alert")).to_contain_text("wrong")
        await sign_in(tab.page, me.account.address, PASSWORD)
        await tab.button("Sign out").click()
        await expect(tab.button("Sign in")).to_be_visible()
        assert await tab.page.context.cookies() == []


async def test_name_and_signature_are_saved_and_used(tab):
    await tab.button("Settings").click()
    await tab.dialog.get_by_label("Name").fill("Mél")
    await tab.button("Save profile").click()
    await expect(tab.dialog.get_by_text("Saved")).to_be_visible()
    assert (await tab.me.get("/v1/account"))["name"] == "Mél"
    await tab.settings("Writing")
    await tab.dialog.get_by_role("textbox", name="Signature").fill("Yours,\nM.")
    await tab.button("Save signature").click()
    await expect(tab.dialog.get_by_label("Signatures")).to_contain_text("Saved")
    await tab.press("Escape")
    await tab.button("Compose").click()
    await expect_words(tab, "-- Yours, M.")


async def test_space_used_is_shown_against_the_quota(host):
    me = await host.person(quota=2 << 20)
    await deliver(me, "Large", body="x" * 50 * 1024)
    async with host.tab(me) as tab:
        await tab.button("Settings").click()
        await expect(tab.dialog).to_contain_text("50 KB of 2 MB")


async def test_a_new_password_keeps_this_browser_signed_in(host, tab):
    tab.tolerate("403", "401")
    new = PASSWORD[::-1]
    await tab.settings("Security")
    await tab.dialog.get_by_label("Current password").fill("not this one")
    await tab.dialog.get_by_label("New password").fill(new)
    await tab.dialog.get_by_label("Once more").fill(new)
    await tab.press("Enter")
    await expect(tab.dialog.get_by_role("alert")).to_contain_text("password")
    await tab.dialog.get_by_label("Current password").fill(PASSWORD)
    await tab.press("Enter")
    await expect(tab.page.get_by_text("Every other session has ended")).to_be_visible()
    await tab.page.reload()
    await tab.settled()
    await tab.me.post("/v1/sessions", {"address": tab.me.account.address, "password": new})


async def test_tokens_are_made_and_revoked_and_other_sessions_ended(host, tab):
    login = {"address": tab.me.account.address, "password": PASSWORD}
    await tab.me.http.post("/v1/sessions", json=login, headers={"User-Agent": "Old laptop"})
    await tab.settings("API tokens")
    await tab.button("New token").click()
    await tab.page.keyboard.type("Backup\n")
    secret = await tab.page.get_by_label("Token", exact=True).input_value()
    await tab.press("Escape")
    async with host.server.client(secret) as program:
        assert (await program.get("/v1/collections")).status_code == 200
        assert (await program.post("/v1/send", json={})).status_code == 403
        for page, name, verb in [
            ("API tokens", "Backup", "Revoke"),
            ("Sign-ins", "Old laptop", "End"),
        ]:
            await tab.settings(page)
            entry = tab.page.get_by_role("listitem").filter(has_text=name)
            await tab.button(verb, entry).click()
            await tab.button(verb, tab.dialog).click()
            await expect(tab.button(verb, entry)).to_have_count(0)
        assert (await program.get("/v1/collections")).status_code == 401
    await expect(tab.dialog.get_by_role("region", name="Recent sign-ins")).to_contain_text(
        "This browser"
    )


async def test_the_theme_follows_the_system_until_one_is_chosen(host, me):
    async with host.tab(me, color_scheme="dark") as tab:
        paper = tab.page.get_by_role("main")
        await expect(paper).to_have_css("background-color", "rgb(25, 28, 35)")
        await tab.button("Settings").click()
        await tab.dialog.get_by_label("Theme").select_option("light")
        await tab.page.reload()
        await expect(paper).to_have_css("background-color", "rgb(255, 255, 255)")


async def test_settings_say_how_to_connect_a_mail_app(tab):
    await tab.settings("Mail apps")
    await tab.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    apps = tab.dialog.get_by_role("region", name="Set up a mail app")
    incoming = apps.get_by_role("group", name="Incoming mail (IMAP)").get_by_role("definition")
    await expect(incoming).to_contain_text(["mail.example.com", "993", "SSL/TLS"])
    await apps.get_by_title(f"Copy {tab.me.account.address}").click()
    await expect(tab.button("Copied", apps)).to_be_visible()
    assert await tab.page.evaluate("navigator.clipboard.readText()") == tab.me.account.address
    async with tab.page.expect_download() as download:
        await apps.get_by_role("link", name="Profile").click()
    profile = plistlib.loads((await (await download.value).path()).read_bytes())
    assert profile["PayloadContent"][0]["EmailAddress"] == tab.me.account.address
