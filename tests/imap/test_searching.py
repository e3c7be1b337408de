import base64

import pytest

from mailstore.mail.storage import bodies
from mailstore.search.indexing import checking
from mailstore.search.indexing.upkeep import Sizes
from mailstore.search.storage import manifest
from mailstore.search.text import tokens
from tests.mime.samples import multipart, part
from tests.support.api import letter
from tests.support.imap import literal

LONG = "k" * 45 + "needle" + "z" * 30
MIXED = (
    "--b\r\nContent-Type: multipart/alternative; boundary=c\r\n\r\n"
    "--c\r\n\r\nSee the page.\r\n"
    "--c\r\nContent-Type: text/html\r\n\r\n<p class=markup>Only <a href=http://shop.test>rich</a>ly\r\n--c--\r\n"
    "--b\r\nContent-Type: text/csv; charset=koi8-r; name=figures.csv\r\n"
    "Content-Transfer-Encoding: base64\r\n\r\n"
    f"{base64.b64encode('Привет,turnover'.encode('koi8-r')).decode()}\r\n"
    "--b\r\nContent-Type: message/rfc822\r\n\r\nSubject: inner\r\n\r\nenclosed words\r\n--b--"
)
MAIL = [
    letter(
        "Quarterly  report",
        sender="Ann Lee <ann@example.org>",
        body="Swimming in the deep end.",
        Date="Mon, 1 Jan 2024 23:30:00 -0800",
        Message_ID="<One@example.org>",
        List_Id="Fans <fans.example.org>",
    ),
    letter(
        "=?utf-8?q?R=C3=A9sum=C3=A9?=",
        sender="bob (home)@ example.net (=?utf-8?q?Roe=2C_Bob?=)",
        body="The end, deep down. 東京都に行く $$$",
        Cc="Ann <ann@example.org>",
        Date="2 Jan 2024 00:10:00 +0900",
        Received="from relay.example.net",
        References=f"<{LONG}@example.org>",
    ),
    letter(
        "Parts",
        to=", ".join(f"person{n}@example.com" for n in range(100)),
        body=MIXED,
        Bcc="",
        Content_Type="multipart/mixed; boundary=b",
    ),
]


@pytest.fixture(params=["tail", "runs"])
async def mail(request, site, imap, me):
    """UIDs 2 to 4, so that none is its sequence number."""
    if request.param == "runs":
        site.service.indexer.sizes = Sizes(steps=(1, 2, 4, 32))
    await imap.append(letter(), options=r"(\Deleted)")
    await imap.append(MAIL[0], options=r'(\Seen Work) "01-Feb-2024 23:59:59 +0000"')
    await imap.append(MAIL[1], options=r'(\Flagged \Draft) "02-Feb-2024 00:00:00 +0000"')
    await imap.append(MAIL[2], options=r"(\Answered \Seen)")
    await imap.ok("SELECT INBOX")
    await imap.ok("EXPUNGE")


async def found(imap, *keys):
    (response,) = await imap.ok("SEARCH ", *keys)
    return response.removeprefix("* SEARCH").strip()


async def test_each_key_finds_what_the_rfc_says(site, me, imap, mail):
    size = len(MAIL[0])
    expected = {
        "ALL": "1 2 3",
        "SEEN": "1 3",
        "unseen flagged draft": "2",
        "ANSWERED UNDRAFT UNDELETED UNFLAGGED": "3",
        "DELETED": "",
        "RECENT": "1 2 3",
        "NEW": "2",
        "OLD": "",
        "KEYWORD wORK": "1",
        "UNKEYWORD Work": "2 3",
        "UNKEYWORD Unheard": "1 2 3",
        "2:9": "2 3",
        "UID 9:*": "3",
        "OR 1 (NOT SEEN 1:2)": "1 2",
        f"LARGER {size - 1} SMALLER {size + 1}": "1",
        f"1 OR LARGER {size} SMALLER {size}": "",
        f"LARGER {2**63 - 1}": "",
        "BEFORE 2-Feb-2024": "1",
        'ON "2-Feb-2024"': "2",
        "SINCE 2-Feb-2024": "2 3",
        "SENTON 1-Jan-2024": "1",
        "SENTBEFORE 2-Jan-2024": "1",
        "SENTSINCE 2-Jan-2024": "2",
        "YOUNGER 3600": "3",
        "OLDER 3600": "1 2",
        'FROM "N LEE <an"': "1",
        'FROM "roe, bob <bob@example.net>"': "2",
        "CC ample.or": "2",
        'BCC ""': "3",
        "TO person99@": "3",
        "NOT TO person100@": "1 2 3",
        'SUBJECT "ly rep"': "1",
        "SUBJECT RÉSUM": "2",
        "SUBJECT resume": "",
        "HEADER Message-ID <one@": "1",
        'HEADER list-id ""': "1",
        'HEADER List-Id "ns <fans.ex"': "1",
        "HEADER List-Id quarterly": "",
        "HEADER Received relay.ex": "2",
        "HEADER References kneedlez": "2",
        'BODY ""': "1 2 3",
        "BODY wimm": "1",
        'BODY "eep en"': "1",
        'NOT BODY "deep end"': "2 3",
        'OR BODY "end, deep" BODY "osed wor"': "2 3",
        "BODY //shop.te": "3",
        "BODY $$$": "2",
        "BODY 京都": "2",
        "BODY richly BODY РИВЕ BODY turnover BODY enclosed": "3",
        "OR OR BODY markup BODY quarterly BODY attachment": "",
        "TEXT uarterl TEXT swim TEXT fans": "1",
        "TEXT figures.csv": "3",
        'TEXT "list-id: fans"': "1",
    }
    await site.service.indexer.wake(me.account.id)
    assert {keys: await found(imap, keys) for keys in expected} == expected
    assert await checking.verify(site.store_of(me)) == []


@pytest.mark.parametrize("mail", ["tail"], indirect=True)
class TestAnswers:
    async def test_esearch_returns_what_is_asked_for(self, imap, mail):
        await imap.says(r"""
            C: UID SEARCH SEEN
            S: * SEARCH 2 4
            C: SEARCH RETURN () ALL
            S: * ESEARCH (TAG "t…") ALL 1:3
            C: UID SEARCH RETURN (COUNT MAX MIN) SEEN
            S: * ESEARCH (TAG "t…") UID MIN 2 MAX 4 COUNT 2
            C: SEARCH RETURN (MIN ALL COUNT) DELETED
            S: * ESEARCH (TAG "t…") COUNT 0
            C: UID SEARCH RETURN (PARTIAL 9:2) ALL
            S: * ESEARCH (TAG "t…") UID PARTIAL (2:9 3:4)
            C: SEARCH RETURN (PARTIAL -1:-2 COUNT) ALL
            S: * ESEARCH (TAG "t…") PARTIAL (-1:-2 2:3) COUNT 3
            C: SEARCH RETURN (PARTIAL -3:-9) ALL
            S: * ESEARCH (TAG "t…") PARTIAL (-3:-9 1)
            C: SEARCH RETURN (PARTIAL -4:-9) ALL
            S: * ESEARCH (TAG "t…") PARTIAL (-4:-9 NIL)
            C: UID SORT RETURN (MIN MAX PARTIAL 1:2) (REVERSE ARRIVAL) UTF-8 ALL
            S: * ESEARCH (TAG "t…") UID MIN 4 MAX 2 PARTIAL (1:2 4,3)
        """)

    async def test_a_saved_result_lasts_until_a_search_replaces_it_or_fails(self, imap, mail):
        await imap.says(r"""
            C: SEARCH RETURN (SAVE) SEEN
            C: SEARCH RETURN (SAVE) NONSENSE
            S: BAD
            C: UID SEARCH UID $
            S: * SEARCH 2 4
            C: SEARCH RETURN (SAVE MAX) $
            S: * ESEARCH (TAG "t…") MAX 3
            C: SEARCH $
            S: * SEARCH 3
            C: SEARCH RETURN (SAVE MIN PARTIAL 2:2) ALL
            S: * ESEARCH (TAG "t…") MIN 1 PARTIAL (2:2 2)
            C: SEARCH $
            S: * SEARCH 1 2
            C: SEARCH RETURN (SAVE) CHARSET KLINGON ALL
            S: NO [BADCHARSET (US-ASCII UTF-8)]
            C: SEARCH $
            S: * SEARCH
        """)

    async def test_a_search_by_modseq_gives_the_highest_of_its_results(self, imap, mail):
        await imap.ok("ENABLE CONDSTORE")
        (stored,) = await imap.ok(r"STORE 2 +FLAGS (\Seen)")
        modseq = int(stored.rpartition("(")[2].rstrip(")"))
        await imap.says(rf"""
            C: SEARCH MODSEQ "/flags/\\seen" all {modseq}
            S: * SEARCH 2 (MODSEQ {modseq})
            C: SEARCH MODSEQ {modseq + 1}
            S: * SEARCH
            C: SORT (REVERSE ARRIVAL) UTF-8 MODSEQ 0
            S: * SORT 3 2 1 (MODSEQ {modseq})
            C: SEARCH RETURN (COUNT) MODSEQ 1
            S: * ESEARCH (TAG "t…") COUNT 3 MODSEQ {modseq}
        """)
        (least,) = await imap.ok("SEARCH RETURN (MIN) MODSEQ 1")
        assert int(least.split()[-1]) < modseq

    async def test_rev2_always_gets_esearch(self, connect, me, mail):
        await (imap := await connect(me)).ok("ENABLE IMAP4rev2")
        await imap.ok("SELECT INBOX")
        await imap.says("""
            C: SEARCH SUBJECT "résumé"
            S: * ESEARCH (TAG "t…") ALL 2
        """)

    async def test_a_search_keeps_the_numbers_that_the_client_knows(self, imap, connect, me, mail):
        await (other := await connect(me)).ok("SELECT INBOX")
        await other.ok("MOVE 1 Trash")
        await other.append(letter("Parts"))
        await imap.says("""
            C: SEARCH OR SUBJECT parts SUBJECT report
            S: * SEARCH 3
            S: * 4 EXISTS
            S: * … RECENT
            C: SORT (REVERSE ARRIVAL) UTF-8 SUBJECT "r" NOT 3
            S: * SORT 4 2
        """)

    async def test_strings_are_read_in_their_charset(self, imap, mail):
        latin = literal("résumé".encode("latin-1"))
        assert await found(imap, "CHARSET ISO-8859-1 SUBJECT ", latin) == "2"
        assert (await imap.send("SEARCH CHARSET UTF-8 SUBJECT ", latin)).status.startswith("BAD")

    async def test_bad_and_oversized_searches_are_refused(self, imap, mail):
        assert await found(imap, "OR 9 " * 500, "OR " * 400, "2", " 9" * 400) == "2"
        for command in [
            "SEARCH",
            "SEARCH ()",
            "SEARCH (ALL",
            "SEARCH OR ALL",
            "SEARCH 0",
            "SEARCH ON 30-Feb-2024",
            "SEARCH OLDER 0",
            'SEARCH MODSEQ "/flags/x" any 1',
            "SEARCH RETURN (UPDATE) ALL",
            "SEARCH RETURN (ALL PARTIAL 1:2) ALL",
            "SEARCH RETURN (PARTIAL -1:2) ALL",
            "SEARCH " + "NOT " * 60 + "ALL",
            "SEARCH" + " ALL" * 1001,
            "SEARCH BODY " + "x" * 1001,
            "SORT () UTF-8 ALL",
            "SORT (REVERSE) UTF-8 ALL",
            "SORT (DATE) UTF-8",
            "THREAD REFS UTF-8 ALL",
        ]:
            assert (await imap.send(command)).status.startswith("BAD"), command
        assert await found(imap, "ALL") == "1 2 3"

    async def test_a_message_id_is_found_without_reading_mail(
        self, site, me, imap, mail, monkeypatch
    ):
        await site.service.indexer.wake(me.account.id)
        monkeypatch.delattr(bodies, "load_many")
        assert await found(imap, "HEADER Message-ID <One@example.org> BODY swim") == "1"


async def test_words_that_the_index_has_no_room_for_are_still_found(imap):
    padding = {f"X_Pad{n}": "word " * 10_000 for n in range(2)}
    await imap.append(letter(**padding, X_Last="straggler"))
    await imap.ok("SELECT INBOX")
    assert await found(imap, "TEXT straggler HEADER X-Last ragg NOT TEXT absent") == "1"


async def test_an_index_of_another_version_is_rebuilt_before_it_answers(
    site, me, imap, monkeypatch
):
    indexer = site.service.indexer
    indexer.sizes, indexer.delay = Sizes(steps=(1, 2, 4, 32)), 0
    with monkeypatch.context() as earlier:
        earlier.setattr(tokens, "VERSION", tokens.VERSION - 1)
        earlier.setattr(tokens, "_header_terms", lambda mail: [])
        for raw in MAIL:
            await imap.append(raw)
        await indexer.wake(me.account.id)
    await imap.ok("SELECT INBOX")
    indexer.delay, patience, indexer.patience = 0.2, indexer.patience, 0
    await imap.says("""
        C: SEARCH TEXT fans
        S: NO [UNAVAILABLE]
        C: SEARCH UNSEEN
        S: * SEARCH 1 2 3
    """)
    indexer.patience = patience
    assert await found(imap, "TEXT fans") == "1"


async def test_mail_that_waits_for_an_expunge_stays_in_the_index(site, me, imap):
    indexer = site.service.indexer
    indexer.sizes, indexer.delay = Sizes(steps=(2, 4, 8, 32)), 0
    await imap.append(MAIL[0], options=r"(\Deleted)")
    await indexer.wake(me.account.id)
    built = await manifest.load(site.store_of(me))
    await indexer.periodic_job(me.account.id)
    assert await manifest.load(site.store_of(me)) == built
    await imap.ok("SELECT INBOX")
    assert await found(imap, "DELETED BODY swim") == "1"


async def test_all_of_a_message_inside_attached_messages_is_searched(imap):
    raw = multipart(
        b"mixed",
        part(b"text/html", b'<a href="http://orchard.test">quince</a>'),
        part(
            b"text/csv; name=a.csv",
            base64.b64encode(b"medlar"),
            b"Content-Transfer-Encoding: base64",
        ),
    )
    for level in range(5):
        raw = part(b"message/rfc822", b"X-Level: depth%d\r\n%b" % (level, raw))
    await imap.append(raw)
    await imap.ok("SELECT INBOX")
    for text in ("depth0", "depth4", "orchard.test", "quince", "medlar"):
        assert await imap.ok(f"SEARCH BODY {text}") == ["* SEARCH 1"], text
