from datetime import timedelta
from pathlib import Path

from playwright.async_api import expect

from tests.support.api import letter
from tests.web.letters import rich_letter
from tests.web.tab import NOON, PHONE, deliver


async def conversation(me, *bodies, seen=0):
    for n, body in enumerate(bodies):
        ids = {"Message_ID": f"<{n}@example.org>", "References": "<0@example.org>"}
        raw = letter("Re: Plan" if n else "Plan", sender=f"p{n}@example.org", body=body, **ids)
        await me.add(raw, seen=n < seen, received_at=(NOON + timedelta(hours=n)).isoformat())


async def test_a_conversation_folds_what_was_read_and_what_is_quoted(tab):
    quoting = "Agreed.\r\n\r\nOn Monday, Ann wrote:\r\n> Shall we\r\n> meet?"
    await conversation(tab.me, "Shall we meet?", "Where?", "Here.", quoting, seen=2)
    await expect(tab.rows.locator(".count")).to_have_text("4")
    await tab.open("Plan")
    await expect(tab.reader.locator(".card.folded")).to_have_count(2)
    await expect(tab.reader.locator(".text")).to_have_count(2)
    await expect(tab.reader.locator("blockquote")).to_be_hidden()
    await tab.button("Quoted text").click()
    await expect(tab.reader.locator("blockquote")).to_contain_text("Shall we meet?")
    await tab.reader.locator(".card.folded").first.click()
    await expect(tab.reader.locator(".text").first).to_have_text("Shall we meet?")
    await expect(tab.collection("Inbox").locator(".count")).to_have_count(0)


async def test_an_open_conversation_takes_in_a_new_reply(tab):
    await conversation(tab.me, "One")
    await tab.open("Plan")
    await tab.me.add(letter("Re: Plan", body="Two", In_Reply_To="<0@example.org>"))
    await expect(tab.reader.locator(".text")).to_have_text(["One", "Two"])


async def test_single_messages_are_a_choice_that_is_remembered(tab):
    await conversation(tab.me, "One", "Two")
    await tab.lists("Plan")
    await tab.button("Group conversations").click()
    await tab.lists("Re: Plan", "Plan")
    await tab.page.reload()
    await tab.lists("Re: Plan", "Plan")
    await tab.open("Plan")
    await expect(tab.reader.get_by_role("article")).to_have_count(1)
    await tab.button("Show the conversation (2 messages)").click()
    await expect(tab.reader.get_by_role("article")).to_have_count(2)


async def test_html_shows_whole_with_its_inline_image_and_folds_its_quotation(tab):
    lines = "".join(f"<p>Line {n}</p>" for n in range(60))
    html = f'<img src="cid:picture">{lines}Ann wrote:<blockquote>Earlier</blockquote>'
    await tab.me.add(rich_letter("Re: Rich", html))
    await tab.open("Re: Rich")
    frame = tab.frame()
    await expect(frame.locator("img")).to_have_js_property("naturalWidth", 3)
    await expect(tab.button("Quoted text")).to_be_visible()
    await expect(frame.get_by_text("Earlier")).to_be_hidden()
    await tab.button("Quoted text").click()
    await expect(frame.get_by_text("Earlier")).to_be_in_viewport()
    assert (await tab.reader.locator("iframe").bounding_box())["height"] > 60 * 20

    await frame.get_by_text("Earlier").click()
    await tab.press("u")
    await expect(tab.reader).to_be_hidden()


async def test_a_wide_layout_is_shrunk_to_fit_and_keeps_its_last_line(tab):
    html = '<table width="900"><tr><td height="600">Top</td></tr></table><div>Last</div>'
    await tab.me.add(rich_letter("Wide", html))
    await tab.open("Wide")
    await expect(tab.frame().get_by_text("Last")).to_be_in_viewport(ratio=0.9)
    assert 350 < (await tab.reader.locator("iframe").bounding_box())["height"] < 480


async def test_attachments_download_and_the_source_shows(tab):
    await tab.me.add(rich_letter("Files", "<p>See</p>", files=[("Übersicht.html", b"<p>1</p>")]))
    await tab.open("Files")
    async with tab.page.expect_download() as started:
        await tab.reader.get_by_role("link", name="Übersicht.html").click()
    download = await started.value
    assert Path(await download.path()).read_bytes() == b"<p>1</p>"  # noqa: ASYNC240
    await tab.button("More for this message").click()
    await tab.page.get_by_role("menuitem", name="Show original").click()
    await expect(tab.dialog).to_contain_text("Content-Type: multipart/mixed")


async def test_links_in_text_end_before_their_punctuation(tab):
    await deliver(tab.me, "Links", body="See (http://127.0.0.1/a_b), or javascript:alert(1).")
    await tab.open("Links")
    await expect(tab.reader.get_by_role("link")).to_have_attribute("href", "http://127.0.0.1/a_b")


async def test_dates_are_local_and_right_to_left_text_runs_that_way(host, me):
    await deliver(me, "שלום עולם!", body="مرحبا بالعالم")
    async with host.tab(me, locale="de-DE", timezone_id="Asia/Tokyo") as tab:
        await expect(tab.rows.locator("time")).to_have_text("12.03.2024")
        await expect(tab.rows.locator(".subject")).to_have_css("direction", "rtl")
        await tab.open("שלום עולם!")
        await expect(tab.reader.locator("time")).to_have_text("12.03.2024, 21:00")
        await expect(tab.reader.locator(".text > div")).to_have_css("unicode-bidi", "plaintext")


async def test_a_phone_shows_one_thing_at_a_time(host, me):
    await deliver(me, "A", "B")
    await deliver(me, "Filed", folder="archive")
    async with host.tab(me, **PHONE) as tab:
        await expect(tab.collection("Archive")).to_be_hidden()
        await tab.row("B").locator(".subject").tap()
        await expect(tab.reader.locator(".text")).to_be_visible()
        await expect(tab.row("A")).to_be_hidden()
        await tab.button("Archive", tab.reader).tap()
        await expect(tab.row("A")).to_be_visible()
        await expect(tab.toast).to_contain_text("archived")
        await tab.button("Folders").tap()
        await tab.collection("Archive").tap()
        await tab.lists("Filed", "B")
        assert await tab.page.evaluate("document.documentElement.scrollWidth") == 390
