"""The admin's page, from signing in to the record of what was done."""

import pytest
from playwright.async_api import expect

from mailstore.accounts import lifecycle
from tests.support.accounts import fresh_domain
from tests.support.api import letter
from tests.support.servers import eventually
from tests.web.admin.desk import MARKUP, TOKEN
from tests.web.axe import violations
from tests.web.tab import DESKTOP, PHONE

KEPT = "() => JSON.stringify([{...localStorage}, {...sessionStorage}, location.href])"
OVERFLOWS = (
    "() => [...document.querySelectorAll('html, main')].some(e => e.scrollWidth > e.clientWidth)"
)


async def destroy(person, *subjects):
    for subject in subjects:
        await person.delete(f"/v1/messages/{(await person.add(letter(subject)))['id']}")


async def test_the_operator_sets_up_a_domain_and_runs_an_account(admin_host):
    domain = fresh_domain()
    async with admin_host.desk("domains") as desk:
        desk.tolerate("401", "404")
        await desk.sign_in(token="a guess")
        await expect(desk.page.get_by_role("alert")).to_have_text("That is not the admin token.")
        await desk.page.get_by_label("Admin token").fill(TOKEN)
        await desk.press("Enter")

        await desk.change("Add domain", {"Name": domain})
        await expect(desk.main.get_by_role("table")).to_contain_text("mail.example.com")
        await desk.change("Change the default quota", {"Default quota": "2 GB"})
        await desk.change("Change the limits", {"Accounts": "5"})
        await desk.change("Add an alias domain", {"Name": f"alias-{domain}"})
        await expect(desk.fact("Accounts")).to_have_text("0 of 5")
        await desk.link("0 accounts").click()
        await desk.change(
            "Add account", {"Address": "ada", "Name": MARKUP, "Password": "a long one"}
        )
        await expect(desk.fact("Name")).to_contain_text(MARKUP)
        await expect(desk.fact("Usage")).to_contain_text("0 B of 2 GB")

        await desk.button("Set quota of the account").click()
        await desk.submit({"Quota": "lots"})
        await expect(desk.dialog.get_by_role("alert")).to_contain_text("is not a size")
        await desk.press("Escape")
        await desk.change("Suspend the account")
        await desk.change("Add an alias", {"Alias": "countess"})
        await desk.change("Change forwarding", {"Forward to": "ada@elsewhere.test"})
        await desk.change("Rename the account", {"New address": f"lovelace@{domain}"})
        await expect(desk.button("Rename the account")).to_be_focused()
        await expect(desk.fact("Forwarding")).to_contain_text("ada@elsewhere.test")
        account = (await admin_host.ask("GET", f"/accounts/lovelace@{domain}")).json()
        assert (account["suspended"], account["quota"]) == (True, 2 * 10**9)
        assert set(account["aliases"]) == {f"ada@{domain}", f"countess@{domain}"}

        await desk.visit("Groups")
        await desk.change("Add group", {"Address": "info", "Members": f"ada@{domain}\nb@x.test"})
        await expect(desk.rows).to_contain_text(["b@x.test"])
        await desk.visit("Aliases")
        await desk.change(f"Remove countess@{domain}")
        await expect(desk.rows).to_have_count(1)

        await desk.visit("Accounts")
        await desk.link(f"lovelace@{domain}").click()
        await desk.button("Remove account").click()
        confirmation = f"Type lovelace@{domain} to confirm"
        await desk.submit({confirmation: f"ada@{domain}"})
        await expect(desk.dialog.get_by_role("alert")).to_contain_text("Nothing was removed")
        await desk.submit({confirmation: f"lovelace@{domain}"})
        await expect(desk.main).to_contain_text("There are no accounts yet")

        await desk.visit("Record")
        await expect(desk.rows.first).to_contain_text(f"Removed an accountlovelace@{domain}")
        await expect(desk.main).to_contain_text(MARKUP)
        assert "tests alone" not in await desk.page.evaluate(KEPT)
        assert await desk.page.context.cookies() == []


async def test_a_domains_admin_works_in_that_domain_alone(admin_host):
    domain, other = fresh_domain(), fresh_domain()
    admin = await admin_host.person(address=f"admin@{domain}")
    user = await admin_host.person(address=f"zoe@{domain}", name="Zoë Quist")
    stranger = await admin_host.person(address=f"ada@{other}")
    for n in range(55):
        await lifecycle.create(admin_host.engine, f"user{n:02}@{domain}")
    retried = await admin_host.queue(user, "wanted@x.test")
    await admin_host.queue(user, "unwanted@x.test")
    await admin_host.queue(stranger, "theirs@x.test")
    await destroy(user, "Tickets", "Receipts")

    async with admin_host.desk() as desk:
        desk.tolerate("403", "404")
        await desk.sign_in(admin)
        await expect(desk.page.get_by_role("alert")).to_contain_text("not the admin of any domain")
        await admin_host.ask("PUT", f"/domains/{domain}/admins/{admin.account.id}")
        await desk.sign_in(admin)
        await expect(desk.rows).to_have_count(50)
        await desk.button("Show more").press("Enter")
        await expect(desk.rows).to_have_count(57)
        await expect(desk.page.get_by_role("option")).to_have_text(["All domains", domain])

        await desk.visit("Queue", "Outgoing queue")
        await expect(desk.rows).to_have_count(2)
        await desk.change("Cancel the message to unwanted@x.test")
        await desk.button("Retry the message to wanted@x.test").click()
        await user.finished(retried)
        assert admin_host.relay.recipients == ["wanted@x.test"]

        await desk.visit("Undelete")
        await desk.page.get_by_label("Find accounts").fill("quist zoe")
        await expect(desk.rows).to_have_count(1)
        await desk.press("Tab", "Enter")
        await desk.change("Bring back all")
        await expect(desk.toast).to_contain_text("Brought back 2 messages")
        assert {"Tickets", "Receipts"} <= {one["subject"] for one in await user.walk(in_="inbox")}

        await desk.page.evaluate(f"location.hash = 'accounts/{stranger.account.id}'")
        await expect(desk.main.get_by_role("alert")).to_have_text("There is no such account.")
        assert await desk.page.context.cookies() == []
        await desk.button("Sign out").click()
        await expect(desk.button("Sign in")).to_be_visible()

    async def has_no_session():
        held = (await admin_host.ask("GET", f"/accounts/{admin.account.id}/tokens")).json()["items"]
        return all(one["kind"] != "session" for one in held)

    await eventually(has_no_session)


@pytest.mark.parametrize(
    ("screen", "scheme"), [(DESKTOP, "light"), (PHONE, "dark")], ids=["light", "dark phone"]
)
async def test_every_screen_passes_axe_and_fits(admin_host, screen, scheme):
    domain = fresh_domain()
    user = await admin_host.person(address=f"{'long' * 15}@{domain}", name=MARKUP, quota=100)
    address = user.account.address
    await destroy(user, "Gone")
    await user.add(letter(body="x" * 22))
    await admin_host.queue(user, "grace@x.test", held=True)
    await admin_host.ask("POST", f"/accounts/{address}/aliases", {"alias": f"ada@{domain}"})
    await admin_host.ask("PUT", f"/groups/info@{domain}", {"members": [address]})

    async with admin_host.desk(f"accounts?domain={domain}", color_scheme=scheme, **screen) as desk:

        async def audit():
            assert await violations(desk.page) == []
            assert not await desk.page.evaluate(OVERFLOWS)

        await expect(desk.button("Sign in")).to_be_visible()
        await audit()
        await desk.sign_in()
        await desk.visit("Queue", "Outgoing queue")
        await audit()
        for name in ("Aliases", "Groups", "Usage", "Record"):
            await desk.visit(name)
            await audit()
        for name, link, title in (
            ("Domains", domain, domain),
            ("Undelete", address, "Destroyed mail"),
            ("Accounts", address, address),
        ):
            await desk.visit(name)
            await audit()
            await desk.link(link).click()
            await desk.shows(title)
            await audit()
        await desk.button("Change the password").click()
        await expect(desk.dialog).to_be_visible()
        await audit()
