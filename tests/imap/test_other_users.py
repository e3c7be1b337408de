"""Shared mailboxes in the namespace of other users. `me` is the delegate."""

from itertools import count

import pytest

from mailstore.accounts import lifecycle, shares
from mailstore.accounts.shares import Rights
from mailstore.errors import OverQuota
from mailstore.service import subscriptions
from mailstore.service.by_uid import folder_reads, folder_writes
from tests.imap.apps import by_subject, raw_of
from tests.support.api import letter
from tests.support.imap import fill, literal
from tests.support.rigs import totals
from tests.support.stores import embedded_only


@pytest.fixture
async def team(site):
    team = await site.person(quota=1 << 20)
    await team.add(letter("Help"))
    return team


@pytest.fixture
def top(team):
    return f"Other Users/{team.account.address}"


@pytest.fixture
def share(engine, team, me):
    async def share(rights):
        if rights:
            await shares.grant(engine, team.account, me.account, rights)
        else:
            await shares.revoke(engine, team.account.id, me.account.id)

    return share


def names(responses):
    return [each.split('"')[3] for each in responses if each.startswith(("* LIST", "* LSUB"))]


async def test_a_reader_finds_and_reads_the_mailbox_and_changes_nothing(imap, team, top, share):
    own = names(await imap.ok('LIST "" *'))
    await share(Rights.READ)
    inside = [f"{top}/{name}" for name in own]
    assert names(await imap.ok('LIST "" *')) == [*own, "Other Users", top, *inside]
    assert names(await imap.ok('LSUB "" *')) == own + inside
    assert names(await imap.ok('LSUB "" %')) == [*own, "Other Users"]
    assert names(await imap.ok('LIST (SPECIAL-USE) "" *')) == own[1:]
    await imap.says(rf"""
        C: LIST "" o%
        S: * LIST (\Noselect \HasChildren) "/" "Other Users"
        C: LIST "Other Users/" % RETURN (STATUS (UNSEEN))
        S: * LIST (\Noselect \HasChildren) "/" "{top}"
        C: XLIST "" */Sent
        S: * XLIST (\HasNoChildren) "/" "{top}/Sent"
        C: LIST "" */inbox RETURN (STATUS (UNSEEN RECENT))
        S: * LIST (\HasNoChildren) "/" "{top}/INBOX"
        S: * STATUS "{top}/INBOX" (UNSEEN 1 RECENT 1)
        C: MYRIGHTS inbox
        S: * MYRIGHTS "INBOX" lrswipkxcted
        C: MYRIGHTS "{top.upper()}/Inbox"
        S: * MYRIGHTS "{top.upper()}/Inbox" lr
        C: GETQUOTAROOT "{top}/INBOX"
        S: * QUOTAROOT "{top}/INBOX" "{top}"
        S: * QUOTA "{top}" (STORAGE 1 1024)
        C: GETQUOTA "{top}"
        S: * QUOTA "{top}" (STORAGE 1 1024)
        C: SETACL "{top}/INBOX" anyone lr
        S: NO [NOPERM]
        C: SELECT "{top}"
        S: NO [NONEXISTENT]
        C: CREATE "{top}/Mine"
        S: NO [NOPERM]
    """)
    assert (await imap.send(f'SELECT "{top}/INBOX"')).status.startswith("OK [READ-ONLY]")
    await imap.says(rf"""
        C: SEARCH SUBJECT help
        S: * SEARCH 1
        C: FETCH 1 BODY[TEXT]
        S: * 1 FETCH (BODY[TEXT] …Hi.…
        C: STORE 1 +FLAGS (\Seen)
        S: NO [READ-ONLY]
        C: MOVE 1 INBOX
        S: NO [READ-ONLY]
        C: COPY 1 "{top}/Archive"
        S: NO [NOPERM]
        C: COPY 1 INBOX
        S: OK [COPYUID … 1 1]
    """)
    assert await totals(team) == {"inbox": 1, "all": 1}
    assert not (await by_subject(team))["Help"]["seen"]


@embedded_only
async def test_what_is_not_shared_looks_like_what_does_not_exist(imap, me, top):
    await imap.append(letter())
    await imap.ok("SELECT INBOX")
    for where in (top, "Other Users/nobody@example.com", "Other Users/ ", "Other Users/"):
        name = f'"{where}/INBOX"'
        for command in (
            *(f"{word} {name}" for word in ("CREATE", "DELETE", "SUBSCRIBE", "MYRIGHTS", "GETACL")),
            *(f"{word} {name}" for word in ("COPY 1", "MOVE 1", "RENAME INBOX", "GETQUOTAROOT")),
            f"STATUS {name} (MESSAGES)",
            f"APPEND {name} {literal(letter()).decode()}",
        ):
            assert (await imap.send(command)).status == "NO [NONEXISTENT] There is no such folder."
    await imap.says(f"""
        C: LIST "" Other*
        C: STATUS "Other Users/{me.account.address}/INBOX" (MESSAGES)
        S: NO [NONEXISTENT]
    """)


async def test_an_organiser_files_mail_and_keeps_subscriptions_of_their_own(
    imap, connect, me, team, top, share
):
    await share(Rights.ORGANISE)
    await imap.ok("CREATE Mine")  # which has the number that Done will have
    await imap.says(rf"""
        C: CREATE "{top}/Open"
        C: RENAME "{top}/Open" "{top}/Done"
        C: RENAME "{top}/Done" Done
        S: NO [CANNOT]
        C: RENAME "{top}/Done" "{top}"
        S: NO [ALREADYEXISTS]
        C: MYRIGHTS "{top}/Done"
        S: * MYRIGHTS "{top}/Done" lrswikxcted
        C: UNSUBSCRIBE "{top}/Done"
        C: LSUB "" *Done
    """)
    owner = await connect(team)
    assert names(await owner.ok('LSUB "" *Done')) == ["Done"]
    await imap.ok(f'SUBSCRIBE "{top}/Done"')
    assert names(await imap.ok('LSUB "" *Done')) == [f"{top}/Done"]

    await imap.append(letter("Note"), f'"{top}/INBOX"', "(Urgent)")
    await imap.ok(f'SELECT "{top}/INBOX"')
    await imap.ok(r"STORE 1 +FLAGS (\Seen Mine)")
    await imap.ok(f'MOVE 1 "{top}/Done"')
    await imap.ok(f'SELECT "{top}/Done"')
    await imap.ok("DELETE Mine")
    assert await imap.ok("SEARCH KEYWORD Mine") == ["* SEARCH 1"]
    mail, collections = await by_subject(team), await team.collections()
    filed = [mail["Help"]["folder"], *mail["Help"]["tags"], *mail["Note"]["tags"]]
    assert [collections[id]["name"] for id in filed] == ["Done", "Mine", "Urgent"]
    assert mail["Help"]["seen"]
    assert await totals(me) == {}

    await imap.ok(f'DELETE "{top}/Done"')
    assert names(await owner.ok('LSUB "" *Done')) == []


async def test_mail_moves_between_accounts_with_its_flags_tags_and_date(imap, me, team, top, share):
    await share(Rights.ORGANISE)
    await team.make("tag", "Theirs")
    raw, date = letter("Order", body="é" * 200_000), '"05-Mar-2020 10:00:00 +0000"'
    await imap.append(raw, options=rf"(\Flagged Urgent $Forwarded) {date}")
    await imap.ok("SELECT INBOX")
    await imap.says(f"""
        C: MOVE 1 "{top}/INBOX"
        S: * OK [COPYUID … 1 2]…
        S: * 1 EXPUNGE
        S: * 0 RECENT
    """)
    assert await totals(me) == {}
    assert await raw_of(team, (await by_subject(team))["Order"]) == raw
    await imap.ok(f'EXAMINE "{top}/INBOX"')
    [fetched] = await imap.ok("FETCH 2 (FLAGS INTERNALDATE)")
    assert all(each in fetched for each in (r"\Flagged", "Urgent", "$Forwarded", date[2:]))


async def test_mail_moved_to_ones_own_trash_can_be_undeleted_where_it_was(imap, team, top, share):
    await share(Rights.ORGANISE)
    await imap.ok(f'SELECT "{top}/INBOX"')
    await imap.ok("MOVE 1 Trash")
    assert await totals(team) == {}
    await team.finished((await team.post("/v1/destroyed/undelete", {"all": True}))["task"])
    assert await totals(team) == {"inbox": 1, "all": 1}


async def test_the_subscriptions_of_an_ended_share_take_no_room(
    imap, site, engine, me, top, share, monkeypatch
):
    monkeypatch.setattr(subscriptions, "MAX_COLLECTIONS", 1)
    await share(Rights.READ)
    await shares.grant(engine, other := (await site.person()).account, me.account, Rights.READ)
    await imap.ok(f'UNSUBSCRIBE "{top}/Spam"')
    await imap.ok(f'UNSUBSCRIBE "{top}/Spam"')
    another = f'UNSUBSCRIBE "Other Users/{other.address}/Spam"'
    assert (await imap.send(another)).status.startswith("NO")
    await share(None)
    await imap.ok(another)
    left = await subscriptions.unsubscribed(await site.access_of(me))
    assert [owner for owner, _ in left] == [other.id]


@embedded_only
async def test_a_copy_between_accounts_is_all_or_nothing(
    imap, engine, me, team, top, share, monkeypatch
):
    await share(Rights.ORGANISE)
    await fill(imap, 5)
    await imap.ok("SELECT INBOX")
    append, batches = folder_writes.append, []

    async def filling_up(*arguments, **options):
        batches.append(arguments)
        if len(batches) == 2:
            raise OverQuota("Other mail came meanwhile.")
        return await append(*arguments, **options)

    monkeypatch.setattr(folder_writes, "MAX_APPENDED", 2)
    monkeypatch.setattr(folder_writes, "append", filling_up)
    await imap.says(f'C: MOVE 1:* "{top}/Archive"\nS: NO [OVERQUOTA]')
    assert ((await totals(me))["all"], (await totals(team))["all"]) == (5, 1)
    await imap.says(f'C: COPY 1:* "{top}/Archive"\nS: OK [COPYUID … 1:5 3:7]')

    await lifecycle.update(engine, team.account.id, quota=1024)
    batches.clear()
    await imap.append(letter(body="x" * 1024))
    await imap.says(f'C: COPY 1:* "{top}/Archive"\nS: NO [OVERQUOTA]')
    assert len(batches) == 1  # the APPEND


async def test_a_right_that_is_taken_away_ends_on_open_connections(connect, me, team, top, share):
    await share(Rights.ORGANISE)
    idling, busy, at_home = [await connect(me) for _ in range(3)]
    for client, folder in ((idling, f"{top}/INBOX"), (busy, f"{top}/INBOX"), (at_home, "INBOX")):
        await client.ok("ENABLE IMAP4rev2")
        assert names(await client.ok(f'SELECT "{folder}"')) == [folder]
    idling.write("i IDLE\r\n")
    assert (await idling.response()).startswith("+")
    await team.add(letter("More"))
    assert await idling.response() == "* 2 EXISTS"

    await share(Rights.READ)
    await busy.says(r"""
        C: STORE 1 +FLAGS (\Seen)
        S: * OK [READ-ONLY]…
        S: * 2 EXISTS
        S: NO [READ-ONLY]
    """)
    await share(None)
    bye = ["* BYE [NOPERM] That mailbox is no longer shared with you."]
    assert (await busy.send("FETCH 1 BODY[]")).untagged == bye
    assert (await idling.answer("i")).untagged == bye
    await at_home.says('C: LIST "" Other*')


@embedded_only
async def test_a_folder_of_ones_own_may_have_the_namespaces_name(imap, me, team, top, share):
    await share(Rights.READ)
    above = await me.make("folder", "other users")
    await me.make("folder", "INBOX", await me.make("folder", team.account.address, above))
    await imap.ok("ENABLE UTF8=ACCEPT")
    own, theirs = f"␛other users/{team.account.address}/INBOX", f"{top}/INBOX"
    await imap.says(rf"""
        C: LIST "" */INBOX
        S: * LIST (\HasNoChildren) "/" "{own}"
        S: * LIST (\HasNoChildren) "/" "{theirs}"
        C: STATUS "{own}" (MESSAGES)
        S: * STATUS … (MESSAGES 0)
        C: STATUS "{theirs}" (MESSAGES)
        S: * STATUS … (MESSAGES 1)
    """)


@embedded_only
@pytest.mark.parametrize("command", ["FETCH 1:* BODY.PEEK[]", "COPY 1:* INBOX"])
async def test_a_long_command_stops_when_the_share_ends(imap, me, top, share, monkeypatch, command):
    await share(Rights.ORGANISE)
    await fill(imap, 2, f'"{top}/INBOX"')
    await imap.ok(f'SELECT "{top}/INBOX"')
    records, batches = folder_reads.records, count(1)

    async def unsharing(*arguments):
        if next(batches) == 2:
            await share(None)
        return await records(*arguments)

    monkeypatch.setattr(folder_reads, "records", unsharing)
    monkeypatch.setattr(folder_writes, "MAX_APPENDED", 1)
    monkeypatch.setattr("mailstore.imap.fetch.command._RECORDS_AT_ONCE", 1)
    answer = await imap.send(command)
    *sent, last = [*answer.untagged, *filter(None, [answer.status])]
    assert "[NOPERM]" in last
    assert len(sent) == command.count("FETCH")
    assert await totals(me) == {}
