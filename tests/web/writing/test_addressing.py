"""Recipients as people paste them, and `mailto:` links."""

from urllib.parse import quote

from playwright.async_api import expect

from loadtest.harness.chromium import sign_in
from tests.web.composing import previews
from tests.web.tab import PASSWORD

BOB, DAN = "bob@example.org", "dan@example.org"
NAMED = [f"Bob Baker|{BOB}"]
SURNAMES_FIRST = [f"Baker, Bob|{BOB}", f"Dorn, Dan|{DAN}"]
# Each recipient is `name|address` or an address. One that is marked as mistyped starts with `!`.
PASTED = {
    f"{BOB}\r\n\r\n{DAN}\r\n": [BOB, DAN],
    f"{BOB}\t{DAN}": [BOB, DAN],
    f"Bob\x01 Baker <{BOB}>\x00\v{DAN}": [*NAMED, DAN],
    f'"Name"\t"E-mail"\n"Bob Baker"\t"{BOB}"': NAMED,
    f"To: {BOB} {DAN}.": [BOB, DAN],
    f"- {BOB}\n- {DAN}": [BOB, DAN],
    f"\ufeff{BOB}\u200b，\u00a0\u202a{DAN}\u202c": [BOB, DAN],
    f"Baker, Bob <{BOB}>; Dorn, Dan <{DAN}>;": SURNAMES_FIRST,
    f"Baker,\u00a0Bob\u00a0<{BOB}>, Dorn, Dan <{DAN}>": SURNAMES_FIRST,
    f"“Baker, Bob” <{BOB}>, 'Dorn, Dan' <{DAN}>": SURNAMES_FIRST,
    f"Name\tE-mail\nBaker, Bob\t{BOB}\n{DAN}\tDorn, Dan\t\n\t\n": SURNAMES_FIRST,
    f"van der Berg, Jan Willem <{BOB}>;": [f"van der Berg, Jan Willem|{BOB}"],
    f"Baker, Bob (Sales, EU) <{BOB}>": [f"Baker, Bob (Sales, EU)|{BOB}"],
    f'"Bob \\"B\\" Baker" <{BOB}>': [f'Bob "B" Baker|{BOB}'],
    f"'{BOB}'; \"{DAN}\"": [BOB, DAN],
    f"<{BOB}> <{DAN}>": [BOB, DAN],
    f"mailto:bob%40example.org?subject=Hi, {DAN}<mailto:{DAN}>": [BOB, DAN],
    "o'neil+a@example.org": ["o'neil+a@example.org"],
    f"Bob Baker [mailto:{BOB}]": NAMED,
    f"Bob Baker <{BOB}<mailto:{BOB}>>": NAMED,
    f"Bob Baker ({BOB})": NAMED,
    f"{BOB} (Bob Baker)": NAMED,
    f'"Bob Baker <{BOB}>"': NAMED,
    f"\"'Bob Baker'\" <{BOB}>": NAMED,
    # No note becomes a name, and nobody is dropped or taken for a part of the next.
    f"Bob Baker\t{BOB}\tPays late": [BOB],
    f"Ann Lee\t\nBob Baker\t{BOB}": ["!Ann Lee", *NAMED],
    f"Ann Lee, Bob Baker <{BOB}>": ["!Ann Lee", *NAMED],
    f"ann, Bob Baker <{BOB}>": ["!ann", *NAMED],
    f"Ann.example.org, Bob Baker <{BOB}>": ["!Ann.example.org", *NAMED],
    f"Email\t{BOB}\n{DAN}": [f"Email|{BOB}", DAN],
    f"bob {DAN}": [f"!bob {DAN}"],
    f"mailto:{BOB}?cc={DAN}": [f"!mailto:{BOB}?cc={DAN}"],
}
PARSE = """async (texts) => {
    const { parseAddresses } = await import("/web/compose/address-list.js");
    const { isDeliverable } = await import("/web/compose/draft.js");
    const shown = (one) => (isDeliverable(one) ? "" : "!") + (one.name ? `${one.name}|` : "");
    return texts.map((text) => parseAddresses(text).map((one) => shown(one) + one.email));
}"""


async def test_recipients_are_read_as_people_have_them(tab):
    assert dict(zip(PASTED, await tab.page.evaluate(PARSE, list(PASTED)), strict=True)) == PASTED

    await tab.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    lines = f"Baker, Bob <{BOB}>\n{DAN}\nAnn Lee\n{BOB.upper()}"
    await tab.page.evaluate("text => navigator.clipboard.writeText(text)", lines)
    await tab.press("c", "Control+v")
    await expect(tab.composer.locator(".person")).to_have_text(["Baker, Bob", DAN, "Ann Lee"])
    await expect(tab.composer.locator(".person.invalid")).to_have_text("Ann Lee")


async def test_a_mailto_link_outlasts_signing_in_and_adds_nothing_unseen(host, me):
    link = (
        f"mailto:a+b@example.org,{BOB}?CC={DAN}&bcc=eve@example.org&from=boss@example.org"
        "&subject=1+1%20%3D%202%0D%0A100%&body=Gr%C3%BC%C3%9Fe%0D%0A%3Cb%3E%26&attach=plan.txt"
    )
    async with host.tab(me, signed_in=False) as tab:
        await expect(tab.button("Sign in")).to_be_visible()
        await tab.page.goto(f"{host.server.url}/#mailto={quote(link, safe='')}")
        await expect(tab.page).to_have_url(f"{host.server.url}/")
        await tab.page.reload()
        await sign_in(tab.page, me.account.address, PASSWORD)
        people = ["a+b@example.org", BOB, DAN, "eve@example.org"]
        await expect(tab.composer.locator(".person:visible")).to_have_text(people)
        await expect(tab.composer.get_by_label("Subject")).to_have_value("1+1 = 2 100%")
        await expect(tab.composer.locator(".file")).to_have_count(0)
        await tab.composer.get_by_label("Subject").fill("Sums")
        await tab.press("Escape")
        await expect(tab.composer).to_be_hidden()
        assert await previews(me, "drafts") == ["Grüße <b>&"]

        await tab.page.evaluate("navigator.registerProtocolHandler = (...given) => name = given; 0")
        await tab.settings("Writing")
        await tab.button("Open e-mail links here").click()
        scheme, handler = (await tab.page.evaluate("name")).split(",")
        await tab.press("Escape")
        for page in (tab.page, await tab.page.context.new_page()):
            await page.goto(handler.replace("%s", quote(f"{scheme}:{DAN}", safe="")))
            await expect(page.locator(".composer .person")).to_have_text([DAN])
            await expect(page.locator(".list h1")).to_contain_text("Inbox")
