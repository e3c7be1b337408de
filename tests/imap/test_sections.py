"""What FETCH says of a message's structure, and the bytes of its sections."""

import asyncio
import base64
import random
from contextlib import AsyncExitStack

import pytest
import zstandard

from mailstore.engines.port import Level, Put
from mailstore.mail.model.chunks import CHUNK_BYTES
from mailstore.mail.model.values import BodyRef
from mailstore.mail.storage import bodies
from mailstore.offloading import is_in_background
from mailstore.schema.tables.mail import MESSAGES
from tests.imap.fetched import fetched
from tests.support.api import letter
from tests.support.servers import PATIENCE
from tests.support.stores import embedded_only
from tests.undelete.steps import erase_all

NESTED = b"""\
Received: from far
 by near
From: =?utf-8?q?J=C3=B6rg?= <jorg@example.org>
To: Friends: ann@example.org (Ann), "Lee, Bo" <@relay:bo@example.org>;, nobody
Subject: Gr\xc3\xbc\xc3\x9fe
 again
Content-Type: multipart/mixed; boundary=b

Preamble
--b
Content-Type: text/plain; charset=iso-8859-1
Content-Transfer-Encoding: quoted-printable

Gr=FC=DFe
--b
Content-Type: message/rfc822

Subject: Inner
Content-Type: multipart/alternative; boundary=b-inner

--b-inner

One
--b-inner
Content-Type: text/html

<p>Two
--b-inner--
Epilogue
--b
Content-Type: image/png; name*0=a; name*1=".png"
Content-Transfer-Encoding: BASE64
Content-ID: <a@b>
Content-Disposition: inline; filename*0*=utf-8''%C3%A4; filename*1=" b.png"
Content-Language: de, en
Content-Location: a.png
Content-MD5: Q2hlY2s=

AAEKAg==
--b--
"""


def crlf(raw):
    return raw.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")


@pytest.fixture
def holding(imap):
    async def holding(raw):
        await imap.append(raw)
        await imap.ok("EXAMINE INBOX")
        return imap

    return holding


@embedded_only
async def test_an_envelope_keeps_groups_routes_and_encoded_words(holding):
    author = [[b"=?utf-8?q?J=C3=B6rg?=", None, b"jorg", b"example.org"]]
    to = [
        [None, None, b"Friends", None],
        [b"Ann", None, b"ann", b"example.org"],
        [b"Lee, Bo", b"@relay", b"bo", b"example.org"],
        [None, None, None, None],
        [None, None, b"nobody", b""],
    ]
    envelope = await fetched(await holding(NESTED), "ENVELOPE")
    assert envelope == [None, "Grüße again".encode(), *[author] * 3, to, *[None] * 4]


@embedded_only
async def test_gmails_apps_get_every_extension_field(holding):
    plain = '("charset" "us-ascii") NIL NIL "7bit"'
    imap = await holding(NESTED)
    assert await imap.ok("FETCH 1 BODYSTRUCTURE") == [
        "* 1 FETCH (BODYSTRUCTURE ("
        '("text" "plain" ("charset" "iso-8859-1") NIL NIL "quoted-printable" 9 0 NIL NIL NIL NIL)'
        '("message" "rfc822" NIL NIL NIL "7bit" 158 (NIL "Inner" NIL NIL NIL NIL NIL NIL NIL NIL) '
        f'(("text" "plain" {plain} 3 0 NIL NIL NIL NIL)("text" "html" {plain} 6 0 NIL NIL NIL NIL) '
        '"alternative" ("boundary" "b-inner") NIL NIL NIL) 11 NIL NIL NIL NIL)'
        '("image" "png" ("name" "a.png") "<a@b>" NIL "base64" 8 "Q2hlY2s=" '
        '("inline" ("filename*" "utf-8\'\'%C3%A4%20b.png")) ("de" "en") "a.png") '
        '"mixed" ("boundary" "b") NIL NIL NIL))'
    ]


@pytest.mark.parametrize("raw", [NESTED, crlf(NESTED), NESTED + b"Epilogue\n" * 40_000], ids=len)
async def test_every_kind_of_section(holding, raw):
    imap = await holding(raw)
    header, text = crlf(raw).split(b"\r\n\r\n", 1)
    for item, expected in {
        "RFC822.SIZE": len(crlf(raw)),
        "RFC822": crlf(raw),
        "RFC822.HEADER": header + b"\r\n\r\n",
        "body.peek[text]<0.2048>": text[:2048],
        "BODY[HEADER.FIELDS (subject X-None)]": "Subject: Grüße\r\n again\r\n\r\n".encode(),
        'BODY[HEADER.FIELDS ("Received")]<10.99>': b"from far\r\n by near\r\n\r\n",
        "BODY[2.HEADER.FIELDS.NOT (Content-Type)]": b"Subject: Inner\r\n\r\n",
        "BODY[1]": b"Gr=FC=DFe",
        "BODY[2.MIME]": b"Content-Type: message/rfc822\r\n\r\n",
        "BODY[2.TEXT]<0.9>": b"--b-inner",
        "BODY[2.1]": b"One",
        "BODY[2.2]<3.100>": b"Two",
        "BODY[1]<999.1>": b"",
        "BODY[1.HEADER]": b"",
        "BODY[4]": b"",
        "BINARY[1]": "Grüße".encode("latin-1"),  # Roundcube converts the charset itself
        "BINARY[3]": b"\0\1\n\2",
        "BINARY[3]<1.2>": b"\1\n",
        "BINARY.SIZE[3]": 4,
        "BINARY.SIZE[4]": 0,
    }.items():
        assert await fetched(imap, item) == expected, item
    whole = await fetched(imap, "BINARY[]")
    assert b"Content-Transfer-Encoding: binary\r\n\r\nGr\xfc\xdfe\r\n--b\r\n" in whole
    assert await fetched(imap, "BINARY.SIZE[]") == len(whole)


@embedded_only
async def test_binary_drops_the_padding_of_quoted_printable_lines(holding):
    imap = await holding(b"Content-Transfer-Encoding: quoted-printable\n\na \t\nb = \nc=20\n")
    assert await fetched(imap, "BINARY[1]") == b"a\r\nb c \r\n"


@embedded_only
async def test_an_unknown_encoding_is_refused_and_leaves_the_message_unseen(imap):
    await imap.append(letter(Content_Transfer_Encoding="x-uuencode"))
    await imap.ok("SELECT INBOX")
    await imap.says(r"""
        C: FETCH 1 BINARY[1]
        S: NO [UNKNOWN-CTE]
        C: FETCH 1 FLAGS
        S: * 1 FETCH (FLAGS (\Recent))
    """)


@embedded_only
@pytest.mark.parametrize("repeats", [1, 50_000])
async def test_only_binary_gives_a_nul_and_a_bare_lf(imap, me, repeats):
    data = b"\0\n\r\n\r-" * repeats
    await me.add(b"Content-Transfer-Encoding: binary\n\n" + data)
    await imap.ok("EXAMINE INBOX")
    assert await fetched(imap, "BODY[1]") == crlf(data).replace(b"\0", b"\x80")
    assert await fetched(imap, "BINARY[1]") == data
    assert "BINARY[1] ~{" in (await imap.ok("FETCH 1 BINARY[1]"))[0]


@embedded_only
async def test_an_appended_binary_part_reaches_apps_without_binary_whole(imap):
    raw = b"Content-Transfer-Encoding: binary\r\n\r\n\0\n\xff"
    await imap.ok(b"APPEND INBOX ~{%d+}\r\n%b" % (len(raw), raw))
    await imap.ok("EXAMINE INBOX")
    assert await fetched(imap, "BODY[]") == b"Content-Transfer-Encoding: base64\r\n\r\nAAr/\r\n"
    assert await fetched(imap, "BINARY[1]") == b"\0\n\xff"


@embedded_only
async def test_only_imap4rev2_enters_a_global_message(imap, connect, me):
    await imap.append(b"Content-Type: message/global\r\n\r\n" + letter("Grüße"))
    modern = await connect(me)
    await modern.ok("ENABLE IMAP4rev2")
    for client in (imap, modern):
        await client.ok("EXAMINE INBOX")
    assert len(await fetched(imap, "BODY")) == 7
    assert (await fetched(modern, "BODY"))[7][1] == "Grüße".encode()
    assert [await fetched(each, "BODY[1.TEXT]") for each in (imap, modern)] == [b"", b"Hi.\r\n"]


async def test_thunderbirds_pieces_each_cost_only_their_chunks(holding, site, monkeypatch):
    lines = base64.encodebytes(random.Random(0).randbytes(1_000_000))
    start = (b"Subject: Large\n\n" + lines)[: CHUNK_BYTES - 1]
    raw = start + b"\r\n" + lines  # its one CRLF lies across two chunks
    imap, engine, chunks_read = await holding(raw), site.worker.engine, []
    await site.worker.settle()
    get_many = engine.get_many

    async def counting(table, partition, keys, **options):
        if table.name == "messages" and not is_in_background():
            chunks_read.append(len(keys))
        return await get_many(table, partition, keys, **options)

    monkeypatch.setattr(engine, "get_many", counting)
    starts = range(0, len(crlf(raw)), 65536)
    pieces = [await fetched(imap, f"BODY.PEEK[]<{at}.65536>") for at in starts]
    assert b"".join(pieces) == crlf(raw)
    assert len(chunks_read) == len(pieces)
    assert max(chunks_read) == 2
    cut = len(crlf(start))
    for at in range(cut - 1, cut + 3):
        assert await fetched(imap, f"BODY[]<{at}.2>") == crlf(raw)[at : at + 2]


@embedded_only
async def test_a_large_part_is_decoded_in_pieces(holding):
    data = random.Random(0).randbytes(600_000)
    imap = await holding(b"Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(data))
    starts = range(0, len(data), 250_000)
    assert b"".join([await fetched(imap, f"BINARY[1]<{at}.250000>") for at in starts]) == data
    assert await fetched(imap, "BINARY.SIZE[1]") == len(data)


@embedded_only
async def test_a_client_that_stops_reading_holds_no_room_and_outlasts_an_expunge(
    holding, site, me, connect
):
    raw = letter(body="\r\n".join(["x" * 998] * 20_000))
    stalled, other = await holding(raw), await connect(me)
    stalled.write("slow FETCH 1 (BODY[] BODY[TEXT])\r\n")
    opening = await stalled.reader.readline()
    stalled.writer.transport.pause_reading()
    for sizes in (4 << 20, 4 << 20), (50 << 20,):  # each share of the budget, whole
        async with asyncio.timeout(PATIENCE), AsyncExitStack() as rooms:
            for size in sizes:
                await rooms.enter_async_context(site.service.budget.for_mail("other", size))
    await other.ok("SELECT INBOX")
    await other.ok(r"STORE 1 +FLAGS (\Deleted)")
    await other.ok("EXPUNGE")
    await erase_all(site.store_of(me))
    stalled.writer.transport.resume_reading()
    assert opening == b"* 1 FETCH (BODY[] {%d}\r\n" % len(raw)
    assert await stalled.reader.readexactly(len(raw)) == raw
    assert (await stalled.answer("slow")).untagged[0] == " BODY[TEXT] NIL)"


async def test_a_deferred_body_of_format_1_is_read_whole(site, me):
    raw, store = random.Random(0).randbytes(CHUNK_BYTES + 9), site.store_of(me)
    frame, body = zstandard.compress(raw), BodyRef(me.account.id, 0, 2)
    rows = [(0, 0, frame[:CHUNK_BYTES]), (0, 1, frame[CHUNK_BYTES:])]
    await store.engine.write(body.pack, [Put(MESSAGES, rows)], level=Level.QUORUM)
    assert await bodies.load(store, body) == raw
    await bodies.discard(store, [body])
