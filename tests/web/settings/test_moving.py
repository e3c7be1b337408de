"""Importing and exporting one's own mail in the settings."""

import zipfile

from playwright.async_api import expect

from mailstore.service.moving.uploaded import PART_BYTES
from tests.support.api import letter
from tests.web.axe import violations
from tests.web.tab import PHONE, deliver

PAGE = "Import and export"
FITS = "sheet => sheet.scrollWidth <= sheet.clientWidth"


def file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


async def test_mail_is_exported_and_imported_by_another_on_a_phone(host, tab):
    await deliver(tab.me, "Oslo", "Rome")
    await tab.settings(PAGE)
    async with tab.page.expect_download() as started:
        await tab.button("Export", tab.dialog).press("Enter")
    await expect(tab.dialog).to_contain_text("Your browser is downloading 2 messages.")
    download = await started.value
    assert download.suggested_filename == f"{tab.me.account.address}.zip"
    path = await download.path()
    assert zipfile.is_zipfile(path)

    narrow = PHONE | {"viewport": {"width": 320, "height": 640}}
    async with host.tab(await host.person(), color_scheme="dark", **narrow) as phone:
        await phone.settings(PAGE)
        phone.tolerate("ERR_FAILED")
        await phone.route("**/parts/0", lambda route: route.abort(), times=1)
        files = [file("mail.zip", path.read_bytes()), file("<b>photo.png", b"\x89PNG")]
        await phone.dialog.get_by_label("Files", exact=True).set_input_files(files)
        await phone.button("Import", phone.dialog).click()
        report = phone.dialog.locator(".import-report")
        await expect(report).to_contain_text("not everything could be read")
        await expect(report).to_contain_text("2 messages were added.")
        await expect(report.get_by_role("listitem")).to_have_text(["<b>photo.png is not mail."])
        for page in (PAGE, "Mail apps"):
            await phone.settings(page)
            assert await violations(phone.page) == []
            assert await phone.page.locator(".sheet:visible").evaluate(FITS)
        await phone.press("Escape")
        await phone.lists("Oslo", "Rome")


async def test_an_upload_outlasts_the_settings_and_can_be_cancelled(tab):
    waiting = []
    await tab.route("**/parts/*", lambda route: waiting.append(route))
    await tab.settings(PAGE)
    two_parts = file("a.eml", letter().ljust(PART_BYTES + 1))
    await tab.dialog.get_by_label("Files", exact=True).set_input_files(two_parts)
    await tab.button("Import", tab.dialog).press("Enter")
    status = tab.dialog.locator(".import-report").get_by_role("status")
    await expect(status).to_have_text("Uploading…")
    await tab.press("Escape")
    await expect(tab.dialog).to_have_count(0)
    await tab.settings(PAGE)
    await tab.button("Cancel import").hover()
    await tab.page.mouse.down()
    await waiting[0].fulfill(status=204)
    await expect(tab.dialog.get_by_role("progressbar")).to_have_js_property("value", 0.5)
    await tab.page.mouse.up()
    await expect(status).to_have_text("The import was cancelled.")
    await expect(status).to_be_focused()
    await tab.on_server("/v1/imports", lambda answer: answer["latest"]["status"] == "cancelled")
