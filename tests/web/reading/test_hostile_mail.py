"""Mail that tries to run, restyle, submit and call out. All its addresses are our listener's."""

from email.headerregistry import Address

from playwright.async_api import expect

from tests.support.servers import eventually
from tests.web.letters import rich_letter

HOSTILE = """
<base href="{url}/base/"><meta http-equiv="refresh" content="0;url={url}/refresh">
<link rel="stylesheet" href="{url}/sheet">
<style>@import "{url}/import"; @font-face {{ font-family: f; src: url({url}/font) }}
  body {{ font-family: f; background: url({url}/background) }} .app {{ display: none }}</style>
<script>top.document.title = "run"; fetch("{url}/script")</script><script src="{url}/js"></script>
<img src="{url}/pixel" onerror="top.document.title = 'run'"><img srcset="{url}/srcset 1x">
<svg onload="top.document.title = 'run'"><image href="{url}/svg"/></svg>
<video src="{url}/video" poster="{url}/poster" autoplay></video>
<object data="{url}/object"></object><embed src="{url}/embed">
<table background="{url}/table"><tr><td style="background: url({url}/cell)">Cell</td></tr></table>
<form action="{url}/form" method="post"><button>Win</button></form>
<p><a href="javascript:top.document.title = 'run'">Claim</a></p>
<p>The end</p>
"""
MARKUP = "<img src=x onerror=\"document.title='run'\"><b>bold</b>"


async def provoke(tab):
    """Waits for the message to load, and presses what it offers."""
    frame = tab.frame()
    await expect(frame.get_by_text("The end")).to_be_attached()
    await tab.page.main_frame.child_frames[0].wait_for_load_state("load")
    for bait in await frame.locator("a, button").all():
        await bait.dispatch_event("click")
    await expect(frame.get_by_text("The end")).to_be_attached()
    await expect(tab.page.get_by_role("navigation")).to_be_visible()
    assert "mailstore" in await tab.page.title()


async def test_hostile_mail_runs_nothing_and_requests_nothing(tab, listener):
    url, paths = listener.url, listener.paths
    await tab.me.add(rich_letter("Prize", HOSTILE.format(url=url)))
    await tab.open("Prize")
    await provoke(tab)
    assert paths == []
    await expect(tab.frame().locator("script, form, [onerror], [onload]")).to_have_count(0)

    await tab.button("Load images").click()

    async def has_loaded():
        return "/pixel" in paths

    await eventually(has_loaded)
    await provoke(tab)
    assert set(paths) <= {"/pixel", "/srcset", "/background", "/table", "/cell"}


async def test_the_frame_holds_even_if_the_sanitiser_lets_everything_through(tab, listener):
    url, paths = listener.url, listener.paths
    tab.tolerate("Content Security Policy", "sandbox")

    async def unsanitised(route):
        await route.fulfill(response=await route.fetch(), body=HOSTILE.format(url=url))

    await tab.route("**/v1/messages/*/html", unsanitised)
    await tab.me.add(rich_letter("Prize", "<p>Replaced on the way</p>"))
    await tab.open("Prize")
    await provoke(tab)
    assert paths == []
    sandbox = await tab.reader.locator("iframe").get_attribute("sandbox")
    assert not {"allow-scripts", "allow-forms", "allow-top-navigation"} & set(sandbox.split())


async def test_subjects_names_files_and_tags_are_text(tab):
    sender = Address(MARKUP, "ann", "example.org")
    message = await tab.me.add(rich_letter(MARKUP, "Hi", sender=sender, files=[("<i>x", b"1")]))
    await tab.me.change(message["id"], add_tags=[await tab.me.make("tag", MARKUP)])
    await expect(tab.rows.get_by_text(MARKUP, exact=True)).to_have_count(3)
    await tab.rows.locator(".date").click()
    await expect(tab.reader.get_by_role("heading")).to_have_text(MARKUP)
    await expect(tab.reader.locator(".file bdi").last).to_have_text("<i>x")
    await tab.button("Reply").click()
    await expect(tab.composer.locator(".person")).to_have_text(MARKUP)
    await expect(tab.collection(MARKUP)).to_be_visible()
    await expect(tab.page.locator("b, i, img[src=x]")).to_have_count(0)
