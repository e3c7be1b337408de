import asyncio
from datetime import timedelta

from playwright.async_api import expect

from tests.web.tab import NOON, deliver, subjects_in


async def test_folders_are_created_nested_renamed_and_deleted(tab):
    await tab.button("New folder").click()
    await tab.page.keyboard.type("Work\n")
    await expect(tab.collection("Work")).to_be_visible()
    await tab.button("New folder").click()
    await tab.dialog.get_by_label("Name").fill("Bills")
    await tab.dialog.get_by_label("Inside").select_option(label="Work")
    await tab.button("Create").click()
    await expect(tab.collection("Bills")).to_be_visible()
    await tab.button("Inside Work").click()
    await expect(tab.collection("Bills")).to_be_hidden()
    await tab.button("Inside Work").click()

    await tab.button("Edit Bills").click()
    await tab.dialog.get_by_label("Name").fill("Счета")
    await tab.press("Enter")
    await tab.collection("Счета").click()
    [bills] = [c for c in (await tab.me.collections()).values() if c["name"] == "Счета"]
    assert bills["parent_id"]
    await deliver(tab.me, "Gas", "Water", folder=bills["id"])
    await expect(tab.collection("Счета").locator(".count")).to_have_text("2")

    await tab.button("Edit Счета").click()
    await tab.button("Delete this folder").click()
    await expect(tab.dialog).to_contain_text("2 messages will move to Trash.")
    await tab.button("Delete").click()
    await expect(tab.collection("Счета")).to_have_count(0)
    assert await subjects_in(tab.me, "trash") == ["Gas", "Water"]


async def test_a_folders_dialog_saves_only_the_fields_that_were_edited(tab):
    work, bills = await tab.me.make("folder", "Work"), await tab.me.make("folder", "Bills")
    await tab.button("Edit Bills").click()
    await tab.me.patch(f"/v1/collections/{bills}", {"parent_id": work})
    await tab.dialog.get_by_label("Name").fill("Invoices")
    await tab.press("Enter")
    await tab.button("Edit Invoices").click()
    assert (await tab.me.collections())[bills]["parent_id"] == work

    await tab.me.patch(f"/v1/collections/{bills}", {"name": "Paid"})
    await tab.dialog.get_by_label("Inside").select_option(label="Nothing")
    await tab.button("Save").click()
    await expect(tab.dialog).to_have_count(0)
    folder = (await tab.me.collections())[bills]
    assert (folder["name"], folder["parent_id"]) == ("Paid", None)


async def test_deleting_a_folder_asks_with_what_it_holds_now(tab):
    bills = await tab.me.make("folder", "Bills")
    await tab.button("Edit Bills").click()
    await deliver(tab.me, "Gas", folder=bills)
    await tab.button("Delete this folder").click()
    await expect(tab.dialog).to_contain_text("1 message will move to Trash.")
    await deliver(tab.me, "Water", folder=bills)
    await tab.button("Delete").click()
    await expect(tab.dialog).to_contain_text("2 messages will move to Trash.")
    await tab.button("Cancel").click()
    assert await subjects_in(tab.me, "trash") == []


async def test_a_folder_is_deleted_with_its_subfolders_and_a_stop_half_way_loses_nothing(tab):
    tab.tolerate("409")
    work = await tab.me.make("folder", "Work")
    bills = await tab.me.make("folder", "Bills", parent_id=work)
    old = await tab.me.make("folder", "Old", parent_id=bills)
    for name, folder in (("Plan", work), ("Gas", bills), ("Coal", old)):
        await deliver(tab.me, name, folder=folder)

    async def stop_half_way(route):
        await tab.me.delete(f"/v1/collections/{old}")
        await route.fulfill(status=409, json={"code": "conflict", "detail": "Not today."})

    await tab.route("**/v1/collections/*", stop_half_way, times=1)
    await tab.collection("Bills").click()
    await tab.button("Edit Work").click()
    await tab.button("Delete this folder").click()
    await expect(tab.dialog).to_contain_text("2 subfolders. In all, 3 messages will move to Trash.")
    await expect(tab.dialog.get_by_role("listitem").last).to_contain_text("Work / Bills / Old")
    await tab.button("Delete").click()
    await expect(tab.toast).to_contain_text("Deleted only 1 of 3 folders.")
    assert await subjects_in(tab.me, bills) == ["Gas"]

    await tab.button("Edit Work").click()
    await tab.button("Delete this folder").click()
    await tab.button("Delete").click()
    await expect(tab.toast).to_have_text("“Work” and 1 subfolder deleted")
    await expect(tab.collection("Bills")).to_have_count(0)
    assert sorted(await subjects_in(tab.me, "trash")) == ["Coal", "Gas", "Plan"]


async def test_empty_asks_with_the_number_and_spares_mail_that_came_since(tab):
    [late] = await deliver(tab.me, "Late")
    await deliver(tab.me, "A", "B", folder="trash")
    await deliver(tab.me, "Junk", folder="spam")
    await tab.collection("Trash").click()
    await tab.lists("A", "B")
    await tab.button("Empty Trash").click()
    await expect(tab.dialog).to_contain_text("This deletes all 2 conversations forever.")
    await tab.me.change(late["id"], folder="trash")
    await tab.button("Empty Trash", tab.dialog).click()
    await expect(tab.toast).to_have_text("2 messages deleted forever")
    await tab.lists("Late")
    await tab.press("z")
    await expect(tab.toast).to_have_text("Cannot be undone: 2 messages deleted forever")

    await tab.collection("Spam").click()
    await tab.lists("Junk")
    await tab.button("Empty Spam").click()
    await tab.button("Empty Spam", tab.dialog).click()
    await expect(tab.page.get_by_text("Nothing in Spam")).to_be_visible()
    await expect(tab.button("Empty Spam")).to_have_count(0)


async def test_trash_and_spam_say_when_they_empty_themselves(tab):
    advice = tab.page.locator(".advice")
    for name in ("Trash", "Spam"):
        await tab.collection(name).click()
        await expect(advice).to_contain_text(f"deleted forever after 30 days in {name}")
    await tab.collection("Inbox").click()
    await expect(advice).to_be_hidden()


async def test_a_name_that_is_taken_is_refused_in_the_dialog(tab):
    tab.tolerate("409")
    await tab.me.make("tag", "Todo")
    await tab.button("New tag").click()
    await tab.page.keyboard.type("todo\n")
    await expect(tab.dialog.get_by_role("alert")).not_to_be_empty()
    await expect(tab.dialog.get_by_label("Name")).to_have_value("todo")


async def test_mail_is_dragged_onto_a_tag_and_a_folder(tab):
    work, todo = await tab.me.make("folder", "Work"), await tab.me.make("tag", "Todo")
    await deliver(tab.me, "A", "B", "C")
    await tab.lists("A", "B", "C")
    await tab.row("B").drag_to(tab.collection("Todo"))
    await expect(tab.toast).to_contain_text("1 conversation tagged “Todo”")
    await expect(tab.row("B").locator(".chip")).to_have_text("Todo")
    assert await subjects_in(tab.me, todo) == ["B"]

    await tab.row("A").get_by_role("checkbox").click()
    await tab.row("C").click(modifiers=["Control"])
    await tab.row("C").drag_to(tab.collection("Work"))
    await expect(tab.toast).to_contain_text("2 conversations moved to Work")
    await tab.lists("B")
    assert await subjects_in(tab.me, work) == ["A", "C"]


async def test_undo_gives_each_message_its_own_state_back(tab):
    a, *_ = await deliver(tab.me, "A", "B", "C")
    await tab.me.change(a["id"], seen=True)
    await tab.lists("A", "B", "C")
    await tab.row("A").get_by_role("checkbox").click()
    await tab.row("C").click(modifiers=["Shift"])
    await tab.button("Mark as read").click()
    await expect(tab.page.locator(".row.unread")).to_have_count(0)
    await tab.button("Undo").click()
    await expect(tab.page.locator(".row.unread .subject")).to_have_text(["B", "C"])

    await tab.button("Archive").click()
    await expect(tab.toast).to_contain_text("3 conversations archived")
    await tab.button("Undo").click()
    await tab.lists("A", "B", "C")


async def test_a_range_reaches_past_the_rows_that_the_page_holds(tab):
    await deliver(tab.me, *(f"No. {n}" for n in range(260)))
    await expect(tab.whereabouts).to_contain_text("of 260")
    await tab.row("No. 2").get_by_role("checkbox").click()
    await tab.scroll_to(1)
    await tab.row("No. 257").click(modifiers=["Shift"])
    await expect(tab.page.get_by_role("heading", name="256 selected")).to_be_visible()
    await tab.button("Move to Trash").click()
    await expect(tab.toast).to_contain_text("256 conversations moved to Trash")
    await tab.lists("No. 0", "No. 1", "No. 258", "No. 259")


async def test_changing_everything_asks_with_the_number_and_spares_later_mail(tab):
    await deliver(tab.me, *(f"No. {n}" for n in range(120)))
    await expect(tab.whereabouts).to_contain_text("of 120")
    await tab.page.get_by_role("checkbox", name="Select all").click()
    await tab.button("Archive").click()
    await expect(tab.dialog).to_contain_text("Archive all 120 conversations?")
    await tab.button("Cancel").click()

    await tab.row("No. 1").get_by_role("checkbox").click()
    await deliver(tab.me, "Later", start=NOON + timedelta(days=1))
    release = asyncio.Event()

    async def hold(route):
        await release.wait()
        await route.continue_()

    await tab.route("**/v1/tasks/*", hold)
    await tab.button("Archive").click()
    await expect(tab.dialog).to_contain_text("Archive 119 conversations?")
    await tab.button("Archive", tab.dialog).click()
    await expect(tab.toast.get_by_role("progressbar")).to_be_visible()
    release.set()
    await expect(tab.toast).to_contain_text("119 messages archived")
    await tab.lists("Later", "No. 1")

    await tab.press("z")
    await expect(tab.toast).to_have_text("Undone: 119 messages archived")
    await expect(tab.whereabouts).to_contain_text("of 121")


async def test_trash_restores_and_destroys_only_after_asking(tab):
    a, b = await deliver(tab.me, "A", "B", folder="archive")
    await tab.me.post("/v1/batch", {"ids": [a["id"], b["id"]], "change": {"folder": "trash"}})
    await tab.collection("Trash").click()
    await tab.row("A").get_by_role("checkbox").click()
    await tab.button("Restore").click()
    await expect(tab.toast).to_contain_text("restored")
    assert await subjects_in(tab.me, "archive") == ["A"]

    await tab.row("B").get_by_role("checkbox").click()
    await tab.button("Delete forever").click()
    await expect(tab.dialog).to_contain_text("Delete 1 conversation forever?")
    await expect(tab.button("Cancel")).to_be_focused()
    await tab.button("Delete forever", tab.dialog).click()
    await expect(tab.toast).to_have_text("1 conversation deleted forever")
    assert await subjects_in(tab.me, "trash") == []


async def test_a_change_shows_at_once_and_is_rolled_back_with_the_reason(tab):
    tab.tolerate("409")
    await deliver(tab.me, "A", "B")
    await tab.lists("A", "B")
    release = asyncio.Event()

    async def refuse(route):
        await release.wait()
        await route.fulfill(status=409, json={"code": "conflict", "detail": "Not today."})

    await tab.route("**/v1/batch", refuse)
    await tab.press("j", "e")
    await tab.lists("B")
    release.set()
    await tab.lists("A", "B")
    await expect(tab.toast).to_have_text("Could not archive 1 conversation. Not today.")


async def test_going_offline_is_said_and_coming_back_catches_up(tab):
    tab.tolerate("ERR_INTERNET_DISCONNECTED", "ERR_NETWORK_CHANGED")
    await deliver(tab.me, "A")
    await tab.lists("A")
    await tab.page.context.set_offline(True)
    await tab.button("Star", tab.row("A")).click()
    await expect(tab.toast).to_contain_text("The server cannot be reached.")
    await expect(tab.button("Star", tab.row("A"))).to_have_attribute("aria-pressed", "false")
    await expect(tab.page.get_by_text("Offline. Reconnecting…")).to_be_visible()
    await tab.collection("Archive").click()
    await expect(tab.page.get_by_text("This list did not load")).to_be_visible()

    await deliver(tab.me, "Meanwhile", folder="archive")
    await tab.page.context.set_offline(False)
    await tab.lists("Meanwhile")
    await expect(tab.page.get_by_text("Offline. Reconnecting…")).to_be_hidden()
