"""A rule matches at delivery exactly what the same search finds."""

import random
from datetime import datetime
from email import message_from_bytes, policy
from zoneinfo import ZoneInfo

import pytest

from mailstore.accounts import hosting
from mailstore.errors import Unavailable
from mailstore.search.documents.reader import Reader
from mailstore.search.indexing.upkeep import Sizes
from mailstore.search.text import tokens
from tests.rules.conftest import add_rule, by_subject
from tests.search.documents import attaching, docx, pdf
from tests.search.scan import Message, random_query
from tests.search.test_against_a_scan import WORDS, random_mail
from tests.support.accounts import fresh_address, fresh_domain
from tests.support.api import letter
from tests.support.servers import eventually
from tests.support.stores import embedded_only

pytestmark = embedded_only

ZONES = ["UTC", "Pacific/Kiritimati", "Pacific/Pago_Pago"]  # these two never have the same date


def varied_mail(rng, number, address):
    mail = message_from_bytes(random_mail(rng, number), policy=policy.SMTP)
    words = " ".join(rng.choices(WORDS, k=4))
    match rng.randrange(6):
        case 0:
            mail.add_attachment(f"{words} ledger", filename="notes.txt")
        case 1 if not mail.is_multipart():
            html = f"<p>{words} <b>bro</b>chure <a href='https://hidden.test/'>x</a>"
            mail.add_alternative(html, subtype="html")
        case 2:
            mail["List-Id"] = "Tea lovers <tea.lists.example>"
        case 3:
            mail.replace_header("Cc", rng.choice([address, address.replace("@", "+tea@")]))
        case 4:
            mail["X-Spam-Flag"] = "YES"
    return mail.as_bytes()


def varied_query(rng, models, tags, sizes):
    today = datetime.now(ZoneInfo(ZONES[1])).date()
    extras = [
        *("cc:me", "to:me", "deliveredto:me", "list:tea.lists.example", "list:lovers"),
        *("from:ann@tea.org", "from:@ant.org", "ledger", "brochure", "hidden"),
        *("rfc822msgid:3@test", "newer_than:1d", "older_than:1h"),
        *(f"after:{today}", f"before:{today}"),
        *("in:spam", "in:anywhere", "is:answered", "is:draft", f"larger:{rng.choice(sizes)}"),
    ]
    q, _ = random_query(rng, models, tags, depth=rng.randint(0, 2))
    extra = rng.choice(extras)
    return rng.choice([q, extra, f"{q} {extra}", f"{q} OR {extra}", f"-{extra} {q}"])


async def found(me, q, tz="UTC"):
    async def once_files_are_read():
        page = await me.get("/v1/messages", q=q, tz=tz, limit=500, snippets="false")
        return not page.get("files_pending") and page

    return {row["id"] for row in (await eventually(once_files_are_read))["items"]}


@pytest.mark.parametrize(("seed", "ordered_bytes"), [(1, tokens.MAX_ORDERED_BYTES), (3, 400)])
async def test_random_rules_tag_just_what_their_searches_find(
    monkeypatch, site, me, seed, ordered_bytes
):
    """With few ordered bytes, much of the mail is oversized, and loses its phrases."""
    monkeypatch.setattr(tokens, "MAX_ORDERED_BYTES", ordered_bytes)
    site.service.indexer.sizes, site.service.indexer.delay = Sizes(steps=(4, 8, 16, 32)), 0
    rng = random.Random(seed)
    raws = [varied_mail(rng, number, me.account.address) for number in range(30)]
    trace = len(f"Return-Path: <a@b.test>\r\nDelivered-To: {me.account.address}\r\n")
    sizes = [len(raw) + trace for raw in raws]
    rows = [{"received_at": "2020-01-01T00:00:00Z", "size": size} for size in sizes]
    models = list(map(Message, raws, rows))
    # These come first, so that the others have marks and folders to ask about.
    tags = [("Work", await me.make("tag", "Work"))]
    await add_rule(me, "from:lee", add_tags=[tags[0][1]], seen=True)
    await add_rule(me, "subject:zebra", folder="archive", starred=True)
    rules = {}
    for number in range(90):
        q, tz = varied_query(rng, models, tags, sizes), rng.choice(ZONES)
        tag = await me.make("tag", f"rule {number}")
        await add_rule(me, q, tz=tz, add_tags=[tag])
        rules[tag] = q, tz

    for raw in raws:
        await site.deliver(me, raw, sender="a@b.test")

    delivered, telling = await me.walk(q="in:anywhere"), 0
    assert sorted(row["size"] for row in delivered) == sorted(sizes)
    for tag, (q, tz) in rules.items():
        tagged = {row["id"] for row in delivered if tag in row["tags"]}
        assert tagged == await found(me, q, tz), (q, tz)
        telling += 0 < len(tagged) < 20
    assert telling > 25


@pytest.mark.slow
async def test_a_rule_finds_the_text_of_documents_and_each_is_read_once(site, me, monkeypatch):
    text_of, read = Reader.text_of, []

    async def counting(self, format, content):
        read.append(format)
        return await text_of(self, format, content)

    monkeypatch.setattr(Reader, "text_of", counting)
    await add_rule(me, '"amount due"', starred=True)
    files = {"a.pdf": pdf("The amount due"), "b.docx": docx("Amount due"), "c.pdf": b"damaged"}
    for name, content in files.items():
        await site.deliver(me, attaching(name, {name: content}).replace(b"\n", b"\r\n"))

    rows = await by_subject(me)
    starred = {row["id"] for row in rows.values() if row["starred"]}
    assert starred == {rows["a.pdf"]["id"], rows["b.docx"]["id"]} == await found(me, '"amount due"')
    assert read == ["pdf", "word", "pdf"]


async def test_mail_is_delivered_when_no_document_can_be_read(site, me, monkeypatch):
    async def failing(self, format, content):
        raise Unavailable("The reader of attachments did not start.")

    monkeypatch.setattr(Reader, "text_of", failing)
    await add_rule(me, "amount", trash=True)
    await add_rule(me, "file", starred=True)

    await site.deliver(me, attaching("Bill", {"a.pdf": pdf("amount")}).replace(b"\n", b"\r\n"))

    assert [row["starred"] for row in await me.walk(in_="inbox")] == [True]


async def test_me_is_also_the_accounts_twin_in_an_alias_domain(site):
    me, mirror = await site.person(fresh_address()), fresh_domain()
    await hosting.add(site.worker.engine, mirror, alias_of=me.account.domain)
    local = me.account.address.partition("@")[0]
    await add_rule(me, "to:me", starred=True)
    for domain in (mirror, "elsewhere.test"):
        await site.deliver(me, letter(domain, to=f"{local}@{domain}"))

    rows = await by_subject(me)
    assert [subject for subject, row in rows.items() if row["starred"]] == [mirror]
    assert await found(me, "to:me") == {rows[mirror]["id"]}
