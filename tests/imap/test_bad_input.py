"""Whatever comes gets one answer, and the next command is understood."""

import random
import re

import pytest

from mailstore.imap.syntax import limits
from tests.support.api import letter
from tests.support.imap import fill, literal
from tests.support.stores import embedded_only

pytestmark = embedded_only

SMUGGLED = b"x CREATE Smuggled\r\n"

COMMANDS = [
    b"SELECT INBOX (QRESYNC (1 1 1:9 (1:2 3:4)) CONDSTORE)",
    b'LIST (SUBSCRIBED RECURSIVEMATCH) "" ("*" a/%) RETURN (CHILDREN STATUS (UNSEEN RECENT))',
    b'LSUB "a/" %',
    b"STATUS INBOX (MESSAGES SIZE DELETED-STORAGE)",
    b'APPEND INBOX (\\Seen a) "01-Jan-2020 10:00:00 +0100" {6+}\r\nA: b\r\n UTF8 (~{1+}\r\nx)',
    b"STORE 1:2,* (UNCHANGEDSINCE 99999) +FLAGS.SILENT (\\Seen $a)",
    b"UID STORE $ -FLAGS \\Draft b",
    b"UID COPY 1 {7+}\r\nArchive",
    b"UID EXPUNGE 1:4294967295",
    b'CREATE "a/&AOk-/c\\""',
    b"RENAME a b/c",
    b"SUBSCRIBE a/b",
    b"DELETE a/b",
    b'ID ("name" NIL)',
    b"ENABLE QRESYNC UTF8=ACCEPT",
    b"GETQUOTAROOT a",
    b"UID FETCH 1:2 (FLAGS BODY.PEEK[1.HEADER.FIELDS (To)]<0.9> BINARY[1]) (CHANGEDSINCE 0)",
    b'SEARCH RETURN (MIN PARTIAL 1:5) CHARSET UTF-8 OR (NOT 1:*) FROM "a" SINCE 1-Jan-2020',
    b"UID SORT RETURN (SAVE) (REVERSE DATE SUBJECT) UTF-8 LARGER 9 MODSEQ 1 YOUNGER 5",
    b"THREAD REFERENCES US-ASCII HEADER To a BODY b KEYWORD c",
]
PIECES = [
    *(bytes([byte]) for byte in b' ()[]<>{}"\\*%$~:,.+-&/0\0\r\x7f\x80\xff'),
    *b'NIL "" () 4294967296 99999999999999999999999 {1} &- 1:* \xc3\xa9 \xed\xa0\x80'.split(),
    literal(b""),
    literal(b"\0"),
    literal(SMUGGLED),
    b"(" * 200,
    b"9" * 5000,
]
TOKEN = re.compile(rb"\{6\+}\r\n.{6}|\{1\+}\r\n.|\{7\+}\r\n.{7}|\w+|.", re.DOTALL)


def mutated(rng):
    """Literals stay whole, since a client that miscounts one cannot be understood."""
    tokens = TOKEN.findall(rng.choice(COMMANDS))
    for _ in range(rng.choice([0, 1, 1, 1, 2, 4])):
        at = rng.randrange(len(tokens) + 1)
        new = rng.choice([[], [rng.choice(PIECES)], rng.sample(tokens, min(len(tokens), 1))])
        tokens[at : at + rng.choice([0, 1, 1, 3])] = new
    command = b"".join(tokens)
    return command + b" " if command.endswith(b"}") else command


async def fuzz(imap, rng, rounds):
    await fill(imap, 3)
    outcomes = set()
    for _ in range(rounds):
        answer = await imap.send(command := mutated(rng))
        assert re.match(r"(OK|NO|BAD) [ -~]+\Z", answer.status), (command, answer)
        assert all(line.startswith("* ") for line in answer.untagged), (command, answer)
        assert not any(line.startswith("* BAD") for line in answer.untagged), (command, answer)
        outcomes.add(answer.status.split()[0])
        if b"SELECT" in command:
            await imap.ok("SELECT INBOX")
    return outcomes


async def test_mangled_commands_keep_the_connection_in_step(imap):
    assert await fuzz(imap, random.Random(15), 800) == {"OK", "NO", "BAD"}
    assert await imap.ok('LIST "" Smuggled') == []


@pytest.mark.parametrize(
    "command",
    [
        b"NONSENSE " + literal(SMUGGLED),
        b"CREATE " + literal(SMUGGLED * 10_000) + b" " + literal(SMUGGLED),
        b"NOOP " + b"x" * 300_000 + b" " + literal(SMUGGLED),
        b"NOOP " + b"x" * 300_000 + b" {5}",
        b"CREATE {300000}",
        b"UID",
        b"",
    ],
    ids=lambda command: f"{command[:8].decode()}-{len(command)}",
)
async def test_a_refused_command_is_read_to_its_end(imap, command):
    answer = await imap.send(command)
    assert (answer.untagged, answer.status[:4]) == ([], "BAD ")
    assert await imap.ok('LIST "" Smuggled') == []


async def test_a_line_without_a_tag_gets_an_untagged_bad(imap):
    imap.write(b"* NOOP " + literal(SMUGGLED) + b"\r\n")
    assert await imap.ok('LIST "" Smuggled') == ["* BAD A command begins with a tag."]


async def test_the_limit_on_an_append_counts_all_its_messages(connect, me, monkeypatch):
    monkeypatch.setattr(limits, "SIGNED_IN", limits.SIGNED_IN._replace(message_bytes=100))
    imap = await connect(me)
    answer = await imap.send("APPEND INBOX ", literal(letter()), " ", literal(letter()))
    assert answer.status.startswith("NO [TOOBIG]")
    assert await imap.append(letter()) == 1


async def test_a_literal_that_is_too_long_to_drop_ends_the_connection(imap):
    answer = await imap.send("APPEND INBOX {9999999999+}")
    assert (answer.untagged[0][:14], answer.status) == ("* BYE [TOOBIG]", "")


async def test_a_stranger_may_say_little(connect):
    stranger = await connect()
    await stranger.says("""
        C: APPEND INBOX {10}
        S: BAD Sign in first.
        C: LOGIN {40000}
        S: BAD [TOOBIG]
    """)
    for _ in range(limits.COMMANDS_BEFORE_SIGN_IN - 2):
        await stranger.ok("NOOP")
    assert (await stranger.response()).startswith("* BYE [LIMIT]")


async def test_a_stranger_may_give_the_longest_id(connect):
    fields = " ".join(f'"{n:030}" "{"v" * 1024}"' for n in range(30))
    assert await (await connect()).ok(f"ID ({fields})") == ['* ID ("name" "mailstore")']


async def test_a_silent_client_is_sent_away(connect, monkeypatch):
    hasty = limits.BEFORE_SIGN_IN._replace(silent_seconds=0.01)
    monkeypatch.setattr(limits, "BEFORE_SIGN_IN", hasty)
    stranger = await connect()
    assert await stranger.response() == "* BYE Nothing was said for too long."
    assert await stranger.response() is None
