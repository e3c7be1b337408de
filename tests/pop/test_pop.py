import asyncio
import random
import subprocess
from contextlib import asynccontextmanager

import pytest

from mailstore.accounts import tokens
from mailstore.accounts.model import Scope
from mailstore.connections.dialogue import LINE_BYTES
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.pop import server, text
from tests.support import imap
from tests.support.api import letter, running_site
from tests.support.certificates import Pair
from tests.support.dialogues import connected, plain, stuffed
from tests.support.faults import FaultyEngine
from tests.support.programs import APT, need
from tests.support.servers import free_port
from tests.support.stores import embedded_only
from tests.transfer.accounts import import_paths
from tests.transfer.mailboxes import tree

ONE, TWO, THREE = (letter(name, body=f"{name}\r\n.dot\r\nend") for name in ("1", "22", "333"))


@pytest.fixture
def ports():
    return {name: free_port() for name in ("pop3", "pop3s", "imap")}


@pytest.fixture
def pair(tmp_path):
    return Pair(tmp_path)


@pytest.fixture
async def site(engine, ports, pair):
    listeners = {name: f"127.0.0.1:{port}" for name, port in ports.items()}
    async with running_site(FaultyEngine(engine), **listeners, **pair.settings) as site:
        yield site


@pytest.fixture
async def ids(me):
    return [(await me.add(raw))["id"] for raw in (ONE, TWO, THREE)]


@pytest.fixture
def signed_in(me, ports):
    @asynccontextmanager
    async def signed_in(secret=None):
        async with connected(ports["pop3"]) as pop:
            await pop.says(f"C: AUTH PLAIN {plain(me, secret)}\nS: +OK…")
            yield pop

    return signed_in


async def answer(pop, command):
    """The lines after +OK, as they were sent."""
    assert (await pop.ask(command)).startswith("+OK")
    lines = [await pop.reader.readline()]
    while lines[-1] not in (b".\r\n", b""):
        lines.append(await pop.reader.readline())
    return b"".join(lines)


async def subjects(me):
    return sorted(one["subject"] for one in await me.walk(in_="inbox"))


async def test_messages_are_listed_read_and_destroyed_at_quit(me, ids, signed_in):
    async with signed_in() as pop:
        await pop.says(f"""
            C: STAT
            C: DELE 2
            C: RETR 2
            C: DELE 2
            C: LIST 4
            C: LIST 0
            C: stat
            C: LIST
            C: LIST 3
            S: +OK 3 {len(ONE + TWO + THREE)}
            S: +OK…
            S: -ERR …marked as deleted.
            S: -ERR …marked as deleted.
            S: -ERR There is no such message.
            S: -ERR There is no such message.
            S: +OK 2 {len(ONE + THREE)}
            S: +OK
            S: 1 {len(ONE)}
            S: 3 {len(THREE)}
            S: .
            S: +OK 3 {len(THREE)}
        """)
        assert await answer(pop, "RETR 3") == stuffed(THREE)
        assert await answer(pop, "TOP 1 2") == stuffed(ONE.removesuffix(b"end\r\n"))
        await pop.says("C: RSET\nS: +OK\nC: DELE 1\nS: +OK…")
        assert await subjects(me) == ["1", "22", "333"]
        await pop.says("C: QUIT\nS: +OK…\nS:")
    assert await subjects(me) == ["22", "333"]


async def test_ids_are_dovecots_and_mail_flagged_as_deleted_is_hidden(me, ids, ports, signed_in):
    app = await imap.Client.connect(ports["imap"])
    await app.ok(f'LOGIN {me.account.address} "{me.token}"')
    validity = int((await app.send("SELECT INBOX")).code("UIDVALIDITY"))
    await app.ok("STORE 1 +FLAGS (\\Deleted)")
    await app.close()
    async with signed_in() as pop:
        await pop.says(f"""
            C: STAT
            S: +OK 2 {len(TWO + THREE)}
            C: UIDL
            S: +OK
            S: 1 00000002{validity:08x}
            S: 2 00000003{validity:08x}
            S: .
            C: UIDL 2
            S: +OK 2 00000003{validity:08x}
        """)


@embedded_only
async def test_empty_inbox_has_empty_lists(signed_in):
    async with signed_in() as pop:
        await pop.says("C: STAT\nS: +OK 0 0")
        assert await answer(pop, "LIST") == await answer(pop, "UIDL") == b".\r\n"


async def test_large_mail_with_bare_lf_is_counted_and_sent_with_crlf(me, signed_in):
    raw = letter(body=("." * 997 + "\r\n") * 1300 + "end")
    await me.add(raw.replace(b"\r", b""))
    await me.add(b"Subject: No line end")
    async with signed_in() as pop:
        await pop.says(f"C: LIST 1\nS: +OK 1 {len(raw)}")
        is_the_same = await answer(pop, "RETR 1") == stuffed(raw)
        assert is_the_same
        assert await answer(pop, "TOP 1 0") == stuffed(raw[: raw.index(b"\r\n\r\n") + 4])
        assert await answer(pop, "TOP 2 9") == b"Subject: No line end\r\n.\r\n"


async def test_text_is_the_same_however_it_is_cut():
    async def pieces(raw):
        while raw:
            yield raw[: (cut := dice.randint(1, 6))]
            raw = raw[cut:]

    dice = random.Random(1)
    for _ in range(500):
        lines = dice.choices([b"\r\n", b".\r\n", b"a.\r\n", b"\r\r\n", b"..b\r\n"], k=8)
        count = dice.randrange(5)
        kept = lines[: lines.index(b"\r\n") + 1 + count] if b"\r\n" in lines else lines
        sent = [piece async for piece in text.stuffed(text.top(pieces(b"".join(lines)), count))]
        assert b"".join(sent) == stuffed(b"".join(kept))


@embedded_only
async def test_session_keeps_its_numbers_while_others_change_the_inbox(me, ids, signed_in):
    async with signed_in() as pop:
        await me.delete(f"/v1/messages/{ids[0]}")
        await me.change(ids[1], folder="archive")
        await me.add(letter("New"))
        await pop.says("C: RETR 1\nS: -ERR …meanwhile.\nC: RETR 4\nS: -ERR …")
        assert await answer(pop, "LIST") == b"2 %d\r\n3 %d\r\n.\r\n" % (len(TWO), len(THREE))
        for command in ("DELE 1", "DELE 2", "DELE 3", "QUIT"):
            assert (await pop.ask(command)).startswith("+OK")
    assert await subjects(me) == ["New"]
    assert len(await me.walk(in_="archive")) == 1


@embedded_only
async def test_nothing_is_destroyed_without_quit_or_the_right(site, me, ids, signed_in, engine):
    reader, _ = await tokens.issue(engine, me.account, scopes=[Scope.READ, Scope.MODIFY])
    revoked, _ = await tokens.issue(engine, me.account)
    async with signed_in() as pop:
        await pop.says("C: DELE 1\nS: +OK…")
    async with signed_in(reader) as pop:
        await pop.says("C: DELE 1\nS: -ERR [SYS/PERM] …'destroy'.\nC: QUIT\nS: +OK…")
    async with signed_in(revoked) as pop:
        await pop.says("C: DELE 1\nS: +OK…")
        await tokens.revoke(engine, me.account, tokens.id_of(revoked))
        await pop.says("S: -ERR …no longer holds\nS:")
    async with signed_in() as pop:
        await pop.says("C: DELE 1\nS: +OK…")
        site.worker.engine.fail(0, times=10**9)
        await pop.says("C: RETR 2\nS: -ERR [SYS/TEMP] …\nC: QUIT\nS: -ERR [SYS/TEMP] …\nS:")
        site.worker.engine.reset()
    assert await subjects(me) == ["1", "22", "333"]


@embedded_only
async def test_checking_for_new_mail_reads_no_record(ids, signed_in, monkeypatch):
    monkeypatch.delattr(Snapshot, "records")
    async with signed_in() as pop:
        await pop.says("C: STAT\nS: +OK 3 …")
        assert (await answer(pop, "UIDL")).count(b"\n") == 4
    monkeypatch.undo()


@embedded_only
async def test_password_from_afar_needs_tls_and_nothing_sent_in_clear_counts(engine, pair):
    port, listening = free_port(), {"proxy_from": "127.0.0.1", **pair.settings}
    async with running_site(engine, pop3=f"127.0.0.1:{port}", **listening) as site:
        me = await site.person(password=" correct horse battery")
        async with connected(port, proxied_from="192.0.2.7") as pop:
            common = b"TOP\r\nUIDL\r\nPIPELINING\r\nRESP-CODES\r\nAUTH-RESP-CODE\r\n"
            assert await answer(pop, "CAPA") == common + b"STLS\r\n.\r\n"
            await pop.says(f"""
                C: USER {me.account.address}
                S: -ERR [AUTH] …TLS.
                C: AUTH PLAIN {plain(me)}
                S: -ERR [AUTH] …TLS.
            """)
            assert (await pop.ask("STLS\r\nQUIT")).startswith("+OK")
            await pop.start_tls(pair.trust)
            assert (
                await answer(pop, "CAPA")
                == common + b"USER\r\nSASL PLAIN LOGIN OAUTHBEARER XOAUTH2\r\n.\r\n"
            )
            await pop.says(f"""
                C: STAT
                S: -ERR …before signing in.
                C: USER {me.account.address}
                S: +OK
                C: PASS wrong
                S: -ERR [AUTH] …
                C: PASS  correct horse battery
                S: -ERR USER comes first.
                C: USER {me.account.address}
                S: +OK
                C: PASS  correct horse battery
                S: +OK…
            """)


@embedded_only
async def test_stranger_gets_few_commands(site, ports):
    async with connected(ports["pop3"]) as pop:
        for _ in range(server.COMMANDS_BEFORE_SIGN_IN):
            await pop.says("C: USER x\nS: +OK")
        await pop.says("S: -ERR …before signing in\nS:")


@embedded_only
@pytest.mark.parametrize("seed", range(3))
async def test_any_line_gets_one_reply_and_the_connection_stays_in_step(ids, signed_in, seed):
    dice = random.Random(seed)
    verbs = [b"RETR", b"TOP", b"LIST", b"UIDL", b"DELE", b"RSET", b"STLS", b"USER", b"AUTH", b""]
    bits = [b" 1", b" 2", b" 0", b" ", b" -1", b"9" * 30, b"\r", b"\0", b"\xff", " ٣".encode()]
    async with signed_in() as pop:
        for _ in range(400):
            noise = dice.choices([*bits, b"x" * LINE_BYTES], k=dice.randrange(3))
            pop.writer.write(dice.choice(verbs) + b"".join(noise) + b"\r\nLIST 9\r\n")
            lines = [await pop.line()]
            while (line := await pop.line()) != "-ERR There is no such message.":
                assert len(lines) < 20
                lines.append(line)
            assert lines[0].startswith(("+OK", "-ERR "))
            assert len(lines) == 1 or (lines[0].startswith("+OK") and lines[-1] == ".")


@pytest.mark.slow
@embedded_only
@pytest.mark.parametrize(("door", "tls"), [("pop3", "sslproto tls1.2+"), ("pop3s", "ssl")])
async def test_fetchmail_takes_the_mail_away(me, ids, ports, pair, tmp_path, door, tls):
    pair.authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    (control := tmp_path / "fetchmailrc").write_text(f"""
        poll 127.0.0.1 service {ports[door]} protocol pop3 uidl auth password no dns
        user "{me.account.address}" password "{me.token}" {tls} sslcommonname localhost
        sslcertck sslcertfile "{tmp_path / "ca.pem"}" no rewrite mda "cat >> {tmp_path / "got"}"
    """)
    control.chmod(0o600)
    command = [need("fetchmail", APT + "fetchmail"), "--silent", "--invisible", "--nosyslog"]
    command += ["--pidfile", tmp_path / "pid"]
    await asyncio.to_thread(subprocess.run, command, env={"FETCHMAILHOME": tmp_path}, check=True)
    assert (tmp_path / "got").read_bytes() == (ONE + TWO + THREE).replace(b"\r", b"")
    assert await subjects(me) == []


async def test_imported_mail_keeps_the_ids_that_dovecot_gave(site, me, signed_in, tmp_path):
    files = {f"cur/{n}.x:2,": letter(str(n)) for n in range(1, 5)}
    files["dovecot-uidlist"] = b"3 V255 N1\n2 Psaved :1.x\n10 :2.x\n11 Psaved :3.x\n12 P\xff :4.x\n"
    await import_paths(site, me, tree(tmp_path / "Maildir", files))
    async with signed_in() as pop:
        assert (await answer(pop, "UIDL")).split()[1::2] == [
            b"saved",
            *(b"%08x000000ff" % uid for uid in (10, 11, 12)),
        ]
