"""What is pasted, quoted, or in another app's draft."""

import re

from playwright.async_api import expect

from tests.web.composing import body, expect_words, saved, send, write
from tests.web.editor.steps import as_sent, transfer
from tests.web.letters import rich_letter

WORD = """<style>p.MsoListParagraph {font-family: Calibri; margin-left: 36pt}</style>
<p class=MsoListParagraph style='mso-list:l0 level1 lfo1'><![if !supportLists]><span
style='mso-list:Ignore'>1.<span>&nbsp;</span></span><![endif]>One<o:p></o:p></p>
<p class=MsoListParagraph style='mso-list:l0 level1 lfo1'><span
style='mso-list:Ignore'>2.</span>Two</p>"""
DOCS = """<b style="font-weight:normal" id="docs-internal-guid-1"><p><span
style="font-family:Arial;color:#000000;font-weight:400">Thin </span><span
style="font-weight:700">thick</span></p></b>"""


def hostile(url):
    return f"""<img name=body><img name=querySelectorAll src="/healthz?bait">
    <style>@import "{url}"; * {{position: fixed; inset: 0}} p {{cursor: url({url}), auto}}</style>
    <script>top.document.title = "owned"</script><link rel=stylesheet href="{url}">
    <meta http-equiv=refresh content="0;{url}"><base href="{url}"><iframe src="{url}"></iframe>
    <form action="{url}"><input name=childNodes><input id=localName>
    <p onclick="x()">Words</p></form>
    <svg onload="x()"><image href="{url}"/></svg><video poster="{url}"></video>
    <a href=" javascript:x()" style="margin-top:-99px;background:image-set('{url}' 1x)">link</a>
    <img src="{url}" srcset="{url} 2x" onerror="x()">"""


def watch_for_bait(host, tab):
    """The URL of a remote image, and the list of the requests for it."""
    tab.tolerate("base-uri")  # the policy refuses a <base> even where it is only parsed
    requests = []
    tab.page.on("request", lambda request: "bait" in request.url and requests.append(request.url))
    return f"{host.server.url}/healthz?bait", requests


async def assert_inert(tab):
    await expect(body(tab)).to_contain_text("Words")
    markup = await body(tab).inner_html()
    assert set(re.findall(r"<(\w+)", markup)) <= {"div", "p", "a", "img", "br", "span"}
    assert not re.search(r" (on\w+|src|srcset|href|name)=|position|url\(|-99|image-set", markup)


async def test_pasted_markup_keeps_its_meaning_and_nothing_else(host, tab):
    url, requests = watch_for_bait(host, tab)
    await write(tab, "ann@example.org", text="")
    await transfer(tab, "paste", html=WORD, text="1. One", image_width=9)
    await expect(body(tab).locator("ol > li")).to_have_text(["One", "Two"])
    await tab.press("Control+z")
    await transfer(tab, "paste", html=DOCS)
    await expect(body(tab).get_by_text("thick")).to_have_css("font-weight", "700")
    assert not re.search("<b[ >]|<img|Arial|color", await body(tab).inner_html())
    for how in ("paste", "drop"):
        await body(tab).clear()
        await transfer(tab, how, html=hostile(url))
        await assert_inert(tab)
    await body(tab).clear()
    await transfer(tab, "paste", text="<b>1</b>\n2")
    await expect_words(tab, "<b>1</b> 2")
    assert requests == []


async def test_another_apps_draft_is_inert_and_stays_as_it_is_until_its_text_is_edited(host, tab):
    url, requests = watch_for_bait(host, tab)
    fields = {"subject": "Theirs", "text": "Their own text", "html": hostile(url)}
    draft = await tab.me.post("/v1/drafts", fields)
    await tab.go("#/drafts")
    await tab.row("Theirs").click()
    await assert_inert(tab)
    await tab.composer.get_by_label("Subject").fill("Mine")
    await saved(tab)
    stored = await tab.me.get(f"/v1/drafts/{draft['id']}")
    assert {name: stored[name] for name in fields} == fields | {"subject": "Mine"}
    assert requests == []


async def test_a_quote_keeps_its_look_and_can_be_answered_within_or_cut(host, tab):
    url, requests = watch_for_bait(host, tab)
    friend = await host.person()
    html = f"""<style>div {{color: red}} td.sum {{font-weight: bold}}
    td {{font-weight: 300}}</style>
    <div>Tea?</div><div>Jam?</div><img src="{url}" width=9><img src="cid:picture">
    <table style="background:#eef url({url}2)"><tr><td class=sum>12</td></tr></table>"""
    await tab.me.add(rich_letter("Order", html, sender=friend.account.address))
    await tab.open("Order")
    await tab.button("Reply").click()
    await tab.page.keyboard.type("Hello")
    await expect(body(tab).get_by_text("12", exact=True)).to_have_css("font-weight", "700")
    await expect(body(tab).get_by_text("Hello")).to_have_css("color", "rgb(0, 0, 0)")
    await expect(body(tab).locator("img[src]")).to_have_count(1)

    await tab.button("Remove quoted text").click()
    await expect_words(tab, "Hello")
    await saved(tab)
    await tab.press("Control+z")
    await body(tab).get_by_text("Tea?").click()
    await tab.press("End", "Enter")
    await tab.page.keyboard.type("Yes")
    await send(tab)
    message = await as_sent(friend)
    assert re.match(r"Hello\n\nOn .* wrote:\n> Tea\?\nYes\n> Jam\?", message["text"])
    assert re.search('<blockquote(?=[^>]*"gmail_quote")[^>]*type="cite"', message["html"])
    for part in (f'src="{url}"', f"{url}2", "rgb(238, 238, 255)", "/attachments/"):
        assert part in message["html"]
    assert [file["inline"] for file in message["attachments"]] == [True]
    assert requests == []


async def test_an_answer_within_a_quoted_table_is_not_taken_for_the_senders_words(host, tab):
    friend = await host.person()
    html = """<table><tr><td><p>Tea?</p><p>Jam?</p>
    <table><tr><td>Cake</td><td>12</td></tr><tr><td>Pie</td><td>9</td></tr></table>
    <img src="cid:picture"></td></tr></table>"""
    await tab.me.add(rich_letter("Order", html, sender=friend.account.address))
    await tab.open("Order")
    await tab.button("Reply").click()
    for question, answer in [("Tea?", "Yes"), ("Cake", "Too dear")]:
        await body(tab).get_by_text(question).click()
        await tab.press("End", "Enter")
        await tab.page.keyboard.type(answer)
    await send(tab)
    message = await as_sent(friend)
    lines = [line for line in message["text"].splitlines() if line.strip("> ")]
    parted = r"> Tea\?\nYes\n> Jam\?\n> Cake.*12\nToo dear\n> Pie.*9"
    assert re.fullmatch(parted, "\n".join(lines[1:]))
    assert [file["inline"] for file in message["attachments"]] == [True]
