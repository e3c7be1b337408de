from playwright.async_api import expect

from tests.web.sign_in.steps import audit
from tests.web.tab import PHONE, deliver, subjects_in


async def test_deleted_mail_and_folders_are_brought_back_or_erased_on_a_phone(host, me):
    folder = await me.make("folder", "Taxes")
    await deliver(me, "Return", folder=folder)
    await me.delete(f"/v1/collections/{folder}")
    lost = await deliver(me, "<b>Keep</b>", "Secret")
    await me.post("/v1/batch", {"ids": [message["id"] for message in lost], "destroy": True})
    narrow = PHONE | {"viewport": {"width": 320, "height": 640}}
    async with host.tab(me, color_scheme="dark", **narrow) as tab:
        await tab.button("Folders").click()
        await tab.button("Recently deleted").click()
        await tab.dialog.get_by_label("<b>Keep</b>").check()
        await audit(tab, tab.dialog.get_by_text("for 14 days"))
        await expect(tab.button("Erase 1 message")).to_be_in_viewport(ratio=1)
        await tab.button("Bring back 1 message").click()
        await expect(tab.dialog.get_by_role("status")).to_contain_text("The mail is back")
        assert await subjects_in(me, "inbox") == ["<b>Keep</b>"]

        await tab.button("Bring back Taxes").click()
        await expect(tab.dialog.get_by_role("status")).to_have_text("“Taxes” is back")
        assert await subjects_in(me, folder) == ["Return"]

        await tab.button("Erase all").click()
        [late] = await deliver(me, "Late")
        await me.post("/v1/batch", {"ids": [late["id"]], "destroy": True})
        await tab.button("Erase").click()
        await expect(tab.dialog.get_by_role("alert")).to_contain_text("nothing was erased")
        await expect(tab.dialog.get_by_label("Late")).to_be_visible()

        await tab.button("Erase all").click()
        await tab.button("Erase").click()
        await expect(tab.dialog).to_contain_text("Nothing was deleted recently")
    assert (await me.get("/v1/destroyed"))["total"] == 0
