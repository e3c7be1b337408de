"""Letting a delegate in, and turning to a shared mailbox."""

from playwright.async_api import expect


async def share(owner, delegate, rights):
    path = f"/v1/shares/{delegate.account.address}"
    assert (await owner.http.put(path, json={"rights": rights})).is_success


def switcher(tab):
    return tab.page.get_by_role("button", name="Switch mailbox")


async def switch(tab, name):
    await switcher(tab).click()
    await tab.dialog.get_by_role("link", name=name).click()
    await expect(switcher(tab)).to_contain_text(name)
    await tab.settled()
