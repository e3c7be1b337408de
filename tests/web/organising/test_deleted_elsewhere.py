"""What another tab has deleted is spoken of by name, wherever this one meets it."""

from playwright.async_api import expect

from tests.support.accounts import fresh_domain
from tests.web.sharing import share
from tests.web.tab import PASSWORD, deliver, subjects_in


async def delete(tab, collection):
    await tab.me.delete(f"/v1/collections/{collection}")


async def test_a_folder_or_tag_that_is_shown_or_being_chosen(tab):
    tab.tolerate("404")
    work, bills, trips = [await tab.me.make("folder", name) for name in ("Work", "Bills", "Trips")]
    todo = await tab.me.make("tag", "Todo")
    await deliver(tab.me, "Plan", folder=work)
    await deliver(tab.me, "A")
    await tab.collection("Work").click()
    await tab.tick("Plan")
    await delete(tab, work)
    notice = tab.page.get_by_role("region", name="List").get_by_role("alert")
    await expect(notice).to_have_text("“Work” has been deleted.")
    await expect(tab.rows).to_have_count(0)
    await tab.page.reload()
    await expect(notice).to_have_text("This folder or tag no longer exists.")
    await tab.button("Go to the inbox").click()

    await tab.tick("A")
    for key, name, id in (("v", "Bills", bills), ("l", "Todo", todo)):
        await tab.press(key)
        await delete(tab, id)
        await tab.dialog.get_by_role("option", name=name).click()
        await expect(tab.toast).to_contain_text(f"“{name}” has been deleted.")
        await tab.lists("A")

    await tab.button("Edit Trips").click()
    await delete(tab, trips)
    await expect(tab.toast).to_have_text("“Trips” has been deleted.")
    await expect(tab.dialog).to_have_count(0)


async def test_a_tab_that_has_not_heard_yet(tab):
    tab.tolerate("404")
    work, bills = [await tab.me.make("folder", name) for name in ("Work", "Bills")]
    _, b = await deliver(tab.me, "A", "B")
    await tab.route("**/v1/events*", lambda route: None)
    await tab.page.reload()
    await tab.lists("A", "B")
    await tab.me.delete(f"/v1/messages/{b['id']}")
    await tab.row("B").drag_to(tab.collection("Work"))
    await expect(tab.toast).to_contain_text("1 conversation had been deleted elsewhere.")
    await tab.lists("A")

    await delete(tab, work)
    await tab.row("A").drag_to(tab.collection("Work"))
    await expect(tab.toast).to_contain_text("to Work. “Work” has been deleted.")
    await tab.button("Edit Bills").click()
    await delete(tab, bills)
    await tab.dialog.get_by_label("Name").fill("Invoices")
    await tab.press("Enter")
    await expect(tab.toast).to_have_text("“Bills” has been deleted.")


async def test_an_undo_into_a_deleted_folder_leaves_no_mail_in_the_trash(tab):
    tab.tolerate("404")
    work = await tab.me.make("folder", "Work")
    await deliver(tab.me, "Filed", "Binned", folder=work)
    await tab.collection("Work").click()
    await tab.lists("Filed", "Binned")
    await tab.press("j", "e", "#")
    await expect(tab.toast).to_contain_text("moved to Trash")
    await delete(tab, work)
    await tab.press("z")
    await expect(tab.toast).to_contain_text("“Work” has been deleted. Its mail went to the inbox")
    await tab.press("z")
    await expect(tab.toast).to_contain_text("Not undone: “Work” has been deleted.")
    assert await subjects_in(tab.me, "inbox") == ["Binned"]
    assert await subjects_in(tab.me, "archive") == ["Filed"]


async def test_a_change_after_a_share_has_ended_clears_the_screen(host):
    ann = await host.person(address=f"ann@{fresh_domain()}")
    desk = await host.person(address=f"desk@{ann.account.domain}")
    proof = {"address": desk.account.address, "password": PASSWORD}
    session = await desk.post("/v1/sessions", proof)
    desk.http.headers["Authorization"] = f"Bearer {session['token']}"
    await deliver(desk, "Kettle", "Parcel")
    await share(desk, ann, "organise")
    async with host.tab(ann) as tab:
        tab.tolerate("403")
        await tab.route("**/v1/events*", lambda route: None)
        await tab.page.goto(f"{host.server.url}/?mailbox={desk.account.id}")
        await tab.tick("Kettle")
        await tab.route("**/v1/mailboxes", lambda route: None)
        await desk.delete(f"/v1/shares/{ann.account.address}")
        await tab.press("e")
        await expect(tab.page.get_by_role("main")).to_contain_text("is not shared with you")
        assert "Parcel" not in await tab.page.content()
