"""A day's work in Firefox. The other tests of the client use Chromium."""

import asyncio
from datetime import UTC, datetime, timedelta

from marionette_driver.keys import Keys

from tests.support.programs import need
from tests.web.composing import received
from tests.web.firefox.window import firefox
from tests.web.letters import rich_letter
from tests.web.tab import PASSWORD, deliver

HTML = """<h1>Quokka news</h1><img src="cid:picture"><p style="height: 900px">Tall</p>
<script>document.body.textContent = "ran"</script>"""


async def test_the_main_paths(host, tmp_path):
    program = need("firefox-esr", "apt-get install firefox-esr")
    me, friend = await host.person(generated_mail=600), await host.person()
    soon = datetime.now(UTC) + timedelta(hours=2)
    await deliver(me, "Quokka sighting", body="Seen one at the pier.", start=soon)
    await me.add(rich_letter("Quokka weekly", HTML), received_at=soon.isoformat())
    (file := tmp_path / "plan.txt").write_text("plan")
    middle = (await me.get("/v1/threads", position=150))["items"][0]

    def work():
        with firefox(program, tmp_path / "profile") as window:
            window.visit(host.server.url)
            sign_in(window, me.account.address)
            scroll_sort_and_jump(window, datetime.fromisoformat(middle["received_at"]))
            search_and_read(window)
            archive_and_undo(window)
            write(window, friend.account.address, file)
            open_settings(window)
            assert window.errors() == []

    await asyncio.to_thread(work)

    message = await received(friend)
    assert "<b>bold</b>" in message["html"]
    assert message["text"].splitlines() == ["Plain and bold", "> So she said", "Mine"]
    assert [file["name"] for file in message["attachments"]] == ["plan.txt"]


def sign_in(window, address):
    window.click("input[autocomplete~=username]")
    window.type(address)
    window.click("input[type=password]")
    window.type(PASSWORD + Keys.ENTER)
    window.settled()


def scroll_sort_and_jump(window, date):
    def row_number():
        return int(window.find(".whereabouts button").text.split()[1])

    def initial(number):
        name = f".row[aria-rowindex='{number}'] .who bdi"
        return window.find(name).get_property("textContent")[0].upper()

    window.click("nav a", "All")
    window.find(".list h1", "All")
    window.settled()
    window.wheel("#rows", 600)
    window.until(lambda: row_number() > 5)
    window.drag(".thumb", 400)
    window.until(lambda: row_number() > 100)
    window.settled()

    window.type("gj")
    window.type(f"{date:%b %Y}{Keys.ENTER}")
    window.find(f".row.current time[datetime^='{date:%Y-%m}']")

    window.click(".columns button", "From")
    window.find(".list[data-sort=sender] .row.current")
    window.find(".landmarks bdi:first-child", "A")
    label = window.find(".landmarks bdi:nth-child(4)")
    label.click()
    window.until(lambda: initial(row_number()) == label.text != initial(row_number() - 1))


def search_and_read(window):
    window.type(f"/quokka{Keys.ENTER}")
    window.find(".whereabouts", "of 2")
    window.click(".row .subject", "sighting")
    window.find(".reader", "Seen one at the pier.")
    window.click(".row .subject", "weekly")
    frame = window.find(".reader iframe")
    window.until(lambda: frame.rect["height"] > 900, "The frame does not fit its mail")
    shown = """const mail = arguments[0].contentDocument;
        return [mail.querySelector("h1").textContent, mail.images[0].naturalWidth]"""
    window.until(lambda: window.run(shown, frame) == ["Quokka news", 3], "The mail is not whole")


def archive_and_undo(window):
    window.click("nav a", "Inbox")
    window.find(".list h1", "Inbox")
    window.settled()
    window.click(".row .subject", "Quokka sighting")
    window.find(".reader", "Seen one at the pier.")
    window.type("e")
    window.gone(".row", "Quokka sighting")
    window.click(".toasts button", "Undo")
    window.find(".row", "Quokka sighting")


def write(window, to, file):
    window.click("nav button", "Compose")
    window.find(".composer input:focus")
    window.type(to + Keys.ENTER)
    window.click(".composer label", "Subject")
    window.type("From Firefox")
    window.click(".composer iframe")
    window.type("Plain and ")
    window.type("b", holding=Keys.CONTROL)
    window.type("bold")
    window.type("b", holding=Keys.CONTROL)
    window.type(Keys.ENTER)
    window.click(".composer button[aria-label=Quote]")
    window.type(f"So she said{Keys.ENTER * 2}Mine")
    window.choose_file(".composer input[type=file]:not([accept])", file)
    window.find(".composer", file.name)
    window.click(".composer button.primary", "Send")
    window.find(".toast", "Sent")


def open_settings(window):
    window.click("button[aria-label=Settings]")
    window.find("dialog .sheet[aria-busy=false]", "This browser")
    pages = window.run("return [...document.querySelectorAll('dialog nav button')]")
    for page in pages:
        page.click()
        window.find("dialog .sheet[aria-busy=false] section")
    window.type(Keys.ESCAPE)
    window.gone("dialog")
