"""FETCH as a command: its items, its effects, and other sessions."""

import pytest

from mailstore.accounts import tokens
from mailstore.accounts.model import Scope
from tests.imap.fetched import fetched, items_of
from tests.support.api import letter
from tests.support.imap import fill

ANN = '(("Ann Lee" NIL "ann" "example.org"))'
ENVELOPE = f'(NIL "Hello" {ANN} {ANN} {ANN} ((NIL NIL "me" "example.com")) NIL NIL NIL NIL)'
FAST = r'FLAGS (\Recent) INTERNALDATE "17-Jul-1996 09:44:25 +0000" RFC822.SIZE 76'


async def test_the_macros_and_the_preview(imap):
    raw = letter(sender="Ann Lee <ann@example.org>")
    await imap.append(raw, options='"17-Jul-1996 02:44:25 -0700"')
    await imap.ok("SELECT INBOX")
    await imap.says(f"""
        C: FETCH 1 FAST
        S: * 1 FETCH ({FAST})
        C: uid fetch 1 all
        S: * 1 FETCH (UID 1 {FAST} ENVELOPE {ENVELOPE})
        C: FETCH * FULL
        S: * 1 FETCH (… BODY ("text" "plain" ("charset" "us-ascii") NIL NIL "7bit" 5 1))
        C: FETCH 1 (PREVIEW (LAZY) UID)
        S: * 1 FETCH (PREVIEW "Hi." UID 1)
        C: UID FETCH 7:9 ENVELOPE
    """)


async def test_flags_of_many_have_their_sequence_numbers_and_keywords(imap):
    await fill(imap, 300)
    await imap.ok("SELECT INBOX")
    await imap.ok(r"STORE 1:298 +FLAGS.SILENT (\Seen)")
    await imap.ok("SELECT INBOX")
    await imap.ok(r"STORE 2,257 +FLAGS.SILENT (\Deleted)")
    await imap.ok("EXPUNGE")
    await imap.append(letter(), options="(Work)")
    await imap.says(r"""
        C: UID FETCH 1:3,298,300:* (FLAGS)
        S: * 1 FETCH (UID 1 FLAGS (\Seen))
        S: * 2 FETCH (UID 3 FLAGS (\Seen))
        S: * 296 FETCH (UID 298 FLAGS (\Seen))
        S: * 298 FETCH (UID 300 FLAGS ())
        S: * 299 FETCH (UID 301 FLAGS (\Recent Work))
        C: UID FETCH 1:258 (UID) (PARTIAL -1:-2)
        S: * 255 FETCH (UID 256)
        S: * 256 FETCH (UID 258)
        C: UID FETCH 1:3 (UID) (PARTIAL 3:9)
    """)
    assert len(await imap.ok("FETCH 1:* FLAGS")) == len(await imap.ok("FETCH 1:* ENVELOPE")) == 299


@pytest.mark.parametrize("item", ["BODY[]", "BODY[1]<0.2>", "BINARY[1]", "RFC822", "RFC822.TEXT"])
async def test_reading_marks_as_seen_and_says_so_once(imap, me, item):
    await fill(imap, 1)
    await imap.ok("SELECT INBOX")
    [first], [second] = await imap.ok(f"FETCH 1 {item}"), await imap.ok(f"FETCH 1 {item}")
    assert items_of(first)["FLAGS"] == [r"\Seen", r"\Recent"]
    assert "FLAGS" not in items_of(second)
    assert [message["seen"] for message in await me.walk()] == [True]


async def test_peeking_and_examining_leave_it_unseen(imap, connect, me, engine):
    await fill(imap, 1)
    await imap.ok("EXAMINE INBOX")
    await imap.ok("FETCH 1 BODY[]")
    await imap.ok("SELECT INBOX")
    await imap.ok("FETCH 1 (BODY.PEEK[] BINARY.PEEK[1] BINARY.SIZE[1] RFC822.HEADER BODY PREVIEW)")
    token, _ = await tokens.issue(engine, me.account, scopes=[Scope.READ])
    reader = await connect(me, token)
    await reader.ok("SELECT INBOX")
    assert await fetched(reader, "BODY[TEXT]") == b"Hi.\r\n"
    assert [message["seen"] for message in await me.walk()] == [False]


async def test_changedsince_and_vanished(imap):
    await fill(imap, 4)
    await imap.ok("ENABLE QRESYNC")
    modseq = (await imap.send("SELECT INBOX")).code("HIGHESTMODSEQ")
    await imap.ok(r"STORE 1,4 +FLAGS.SILENT (\Deleted)")
    await imap.ok("EXPUNGE")
    await imap.says(rf"""
        C: FETCH 2 BODY[TEXT]<0.2>
        S: * 2 FETCH (UID 3 FLAGS (\Seen \Recent) MODSEQ (…) BODY[TEXT]<0> {{2}}…Hi)
        C: UID FETCH 1:* (FLAGS) (CHANGEDSINCE {modseq} VANISHED)
        S: * VANISHED (EARLIER) 1,4
        S: * 2 FETCH (UID 3 FLAGS (\Seen \Recent) MODSEQ (…))
        C: UID FETCH 2:3 (RFC822.SIZE) (VANISHED CHANGEDSINCE {modseq})
        S: * 2 FETCH (UID 3 RFC822.SIZE … MODSEQ (…))
    """)


async def test_ios_asks_for_changes_since_zero(imap):
    await fill(imap, 1)
    await imap.ok("SELECT INBOX")
    await imap.says(r"""
        C: UID FETCH 1:* (FLAGS) (CHANGEDSINCE 0)
        S: * OK [HIGHESTMODSEQ …] …
        S: * 1 FETCH (UID 1 FLAGS (\Recent) MODSEQ (…))
    """)


async def test_a_message_that_another_session_expunged_gets_no_response(imap, connect, me):
    await fill(imap, 2)
    other = await connect(me)
    await other.ok("SELECT INBOX")
    await imap.ok("SELECT INBOX")
    await other.ok(r"STORE 1 +FLAGS (\Deleted)")
    await other.ok("EXPUNGE")
    await imap.says("""
        C: FETCH 1:2 (UID)
        S: * 2 FETCH (UID 2)
        S: OK [EXPUNGEISSUED]
        C: FETCH 1 BODY[]
        S: OK [EXPUNGEISSUED]
        C: UID FETCH 1:2 RFC822.SIZE
        S: * 2 FETCH (UID 2 RFC822.SIZE …)
        S: * 1 EXPUNGE
    """)


async def test_pipelined_fetches_are_each_answered_in_order(imap):
    await fill(imap, 250)
    await imap.ok("SELECT INBOX")
    uids = [*range(1, 240), 245, 900, 901, 3, 3, 2]
    commands = [f"p{n} UID FETCH {uid} (BODY.PEEK[])\r\n" for n, uid in enumerate(uids)]
    imap.write(*commands, "last UID FETCH 4 (RFC822.SIZE)\r\n")
    for n, uid in enumerate(uids):
        answer = await imap.answer(f"p{n}")
        expected = [{"UID": uid, "BODY[]": letter(f"No. {uid}")}] if uid <= 250 else []
        assert (answer.status[:2], list(map(items_of, answer.untagged))) == ("OK", expected)
    assert (await imap.answer("last")).untagged == ["* 4 FETCH (UID 4 RFC822.SIZE 66)"]


async def test_a_failure_in_a_pipeline_is_that_commands_alone(imap):
    for encoding in ("7bit", "x-uuencode", "8bit"):
        await imap.append(letter(Content_Transfer_Encoding=encoding))
    await imap.ok("SELECT INBOX")
    imap.write(*(f"p{uid} UID FETCH {uid} BINARY.PEEK[1]\r\n" for uid in (1, 2, 3)))
    answers = [await imap.answer(f"p{uid}") for uid in (1, 2, 3)]
    assert [(len(a.untagged), a.status[:2]) for a in answers] == [(1, "OK"), (0, "NO"), (1, "OK")]


async def test_what_is_not_in_the_grammar_is_bad(imap):
    await fill(imap, 1)
    await imap.ok("SELECT INBOX")
    many = " ".join(f"BODY[]<{n}.1>" for n in range(1001))
    for arguments in [
        *("1", "2 UID", "1 ()", "1 (ALL)", "1 NOTHING", "1 BODY.PEEK", "1 BODY[0]", "1 BODY[1.]"),
        *("1 BODY[MIME]", "1 BODY[1TEXT]", "1 BODY[HEADER.FIELDS ()]", "1 BODY[]<1>"),
        *("1 BODY[]<1.0>", "1 BINARY[TEXT]", "1 BINARY.SIZE[1]<0.1>", "1 PREVIEW (EAGER)"),
        *("1 UID (VANISHED)", "1 UID (CHANGEDSINCE)", "1 UID (CHANGEDSINCE 1 VANISHED)"),
        f"1 ({many})",
    ]:
        assert (await imap.send(f"FETCH {arguments}")).status.startswith("BAD"), arguments
    assert (await imap.send("UID FETCH 1 UID (CHANGEDSINCE 1 VANISHED)")).status.startswith("BAD")
