"""Where filters put the mail that arrives."""

import asyncio
import logging

import pytest

from mailstore.accounts import forwards
from mailstore.errors import InvalidRequest
from mailstore.mail.model.filters import Rule
from mailstore.server.settings import MailSettings
from mailstore.service.delivery import journal
from tests.filtering.conftest import NOTICE, REQUIRE, destroyed, filed, hosting, notice_of
from tests.support.api import letter
from tests.support.post import lmtp
from tests.support.stores import embedded_only


async def test_a_script_files_one_message_into_several_folders_with_their_own_flags(host):
    script = r"""
        fileinto :create :flags ["\\Seen", "Food", "$Forwarded", "not(one)"] "Lists/Lunch";
        fileinto :specialuse "\\Archive" "Old";
        fileinto :flags "\\Flagged" "INBOX";
        keep;
    """
    me = await host.person(script=script)
    for _ in range(2):  # as when a reply is lost
        await host.deliver(letter("Soup"), me)
    assert await filed(me) == {"Inbox": ["Soup"], "Archive": ["Soup"], "Lists/Lunch": ["Soup"]}
    (tagged,) = await me.walk(q="label:Food")
    (starred,) = await me.walk(q="is:starred")
    assert (tagged["seen"], starred["seen"], starred["folder"]) == (True, False, "inbox")
    raws = {
        (await me.http.get(f"/v1/messages/{m['id']}/raw")).content for m in await me.walk(q="soup")
    }
    assert len(raws) == 1


@embedded_only
async def test_folders_are_found_by_the_names_that_dovecot_gave_them(host):
    me = await host.person(
        script="""
        if header :matches "subject" "*" { set "name" "${1}"; }
        if mailboxexists "${name}" { fileinto "${name}"; }
        """
    )
    await me.make("folder", "Plans", await me.make("folder", "Work"))
    await me.make("folder", "example.org")
    await me.make("folder", "Büro & Co")
    meant = {
        "Büro & Co": ["B&APw-ro &- Co", "Büro & Co"],
        "Work/Plans": ["INBOX.Work.Plans", "INBOX/Work/Plans", "Work.Plans", "work/plans"],
        "Spam": ["INBOX.Junk", "Junk"],
        "Sent": ["Sent Messages"],
        "example.org": ["example.org"],
        "Inbox": ["Work.Nothing"],
    }
    for name in (name for names in meant.values() for name in names):
        await host.deliver(letter(name), me)
    assert await filed(me) == meant


@embedded_only
async def test_a_folder_that_was_renamed_no_longer_answers_to_its_old_name(host):
    me = await host.person(script='fileinto :create "Work";')
    await host.deliver(letter("One"), me)
    (work,) = [id for id, each in (await me.collections()).items() if each["name"] == "Work"]
    await me.patch(f"/v1/collections/{work}", {"name": "Done"})
    await host.deliver(letter("Two"), me)
    assert await filed(me) == {"Done": ["One"], "Work": ["Two"]}


async def test_a_change_by_another_worker_holds_for_the_very_next_message(host):
    me = await host.person()
    await host.deliver(letter("One"), me)
    await host.set_script(me, 'include "more";', more='fileinto "Archive";')
    await host.deliver(letter("Two"), me)
    await host.set_filters(me, active=None)
    await host.deliver(letter("Three"), me)
    assert await filed(me) == {"Inbox": ["One", "Three"], "Archive": ["Two"]}


@embedded_only
async def test_rules_and_the_script_both_run_and_neither_takes_back_the_other(host):
    me = await host.person(
        script="""
        if header :contains "subject" "copy" { fileinto "Archive"; }
        if header :contains "subject" "drop" { discard; }
        """
    )
    bills = await host.number(me, await me.make("folder", "Bills"))
    rules = (Rule(id="a", query="bill", folder=bills), Rule(id="b", query="ann", starred=True))
    await host.set_filters(me, rules=rules)
    for subject in ("bill", "bill copy", "bill drop", "copy", "drop"):
        await host.deliver(letter(subject), me)
    assert await filed(me) == {
        "Bills": ["bill", "bill copy", "bill drop"],
        "Archive": ["bill copy", "copy"],
    }
    assert len(await me.walk(q="is:starred")) == 5


@embedded_only
async def test_spam_and_blocked_senders_go_to_spam_unless_a_script_files_the_spam(host):
    me = await host.person(script='if header :contains "subject" "wanted" { fileinto "INBOX"; }')
    await host.set_filters(me, blocked=("@pest.test",))
    await host.deliver(letter("spam", X_Spam="Yes"), me)
    await host.deliver(letter("wanted spam", X_Spam="Yes"), me)
    await host.deliver(letter("wanted pest", sender="a@pest.test"), me)
    assert await filed(me) == {"Inbox": ["wanted spam"], "Spam": ["spam", "wanted pest"]}


@embedded_only
async def test_mail_from_here_and_through_groups_is_filtered_but_added_mail_and_notices_are_not(
    host,
):
    me, ann = await host.person(script='fileinto "Archive";'), await host.person("ann")
    group = await forwards.set_group(
        host.site.worker.engine, f"all@{host.domain}", [me.account.address]
    )
    host.relay.refusals["nobody@x.test"] = "550 5.1.1 No such user"
    await ann.post("/v1/send", {"to": [{"email": me.account.address}], "subject": "Direct"})
    assert await host.mx.deliver(letter("To all"), group.address) == [250]
    await me.post("/v1/send", {"to": [{"email": "nobody@x.test"}], "subject": "Lost"})
    await me.add(letter("Added"))
    await host.settled(group)
    assert await filed(me) == {
        "Archive": ["Direct", "To all"],
        "Inbox": ["Added", "Not delivered: Lost"],
        "Sent": ["Lost"],
    }


_TAGS = " ".join(f"t{n}" for n in range(100))


@embedded_only
@pytest.mark.parametrize(
    ("script", "told"),
    [
        ('fileinto "Nowhere";', '"Nowhere", which does not exist'),
        (f'fileinto :create "{"x" * 300}";', "cannot be made"),
        ('fileinto "Archive";\ninclude "gone";', "failed at line 2"),
        ("keep;\nnonsense;", 'line 2 of "main"'),
        ("".join(f'redirect "a{n}@x.test";' for n in range(9)), "failed at line 1"),
        (
            f'addflag "{_TAGS}";' + "".join(f'fileinto :create "f{n}";' for n in range(20)),
            "None of your filters was applied",
        ),
    ],
    ids=["missing", "long name", "run time", "syntax", "actions", "too much for a commit"],
)
async def test_a_script_that_fails_keeps_the_mail_and_is_reported_once(host, script, told):
    me = await host.person(script=script)
    for subject in ("A", "B"):
        await host.deliver(letter(subject), me)
    await host.settled()
    assert await filed(me) == {"Inbox": ["A", "B", NOTICE]}
    assert told in await notice_of(me)
    assert host.relay.received == []


async def test_discarded_mail_can_be_undeleted(host):
    me = await host.person(script="discard;")
    await host.deliver(letter("Oops"), me)
    (gone,) = await destroyed(me)
    assert await filed(me) == {}
    await me.post(f"/v1/destroyed/{gone['id']}/undelete", None)
    assert await filed(me) == {"Inbox": ["Oops"]}


@embedded_only
async def test_without_undelete_discarded_mail_goes_to_the_trash(engine):
    async with hosting(engine, site={"undelete_days": 0}) as host:
        me = await host.person(script="discard;")
        await host.deliver(letter("Oops"), me)
        assert await filed(me) == {"Trash": ["Oops"]}


@embedded_only
async def test_a_flood_of_discarded_mail_fills_the_trash_and_then_waits_at_the_mail_server(host):
    me = await host.person(script="discard;", quota=3000)
    raws = [letter(f"Flood {n}", body="x" * 1000) for n in range(5)]
    replies = [await host.mx.deliver(raw, me.account.address) for raw in raws]
    assert replies == [[250]] * 4 + [[452]]
    assert (len(await destroyed(me)), await filed(me)) == (2, {"Trash": ["Flood 2", "Flood 3"]})


async def test_of_copies_that_arrive_together_all_but_one_are_duplicates(host):
    me = await host.person(script='if duplicate { fileinto "Trash"; }')
    port = host.mx.writer.get_extra_info("peername")[1]

    async def deliver(way):
        async with lmtp(port) as mx:
            raw = letter("Same", Message_ID="<one@example.org>", X_Way=way)
            for _ in range(2):  # a retry is no duplicate
                assert await mx.deliver(raw, me.account.address) == [250]

    await asyncio.gather(*map(deliver, "abc"))
    assert await filed(me) == {"Inbox": ["Same"], "Trash": ["Same", "Same"]}


@embedded_only
async def test_the_operators_script_runs_first_and_may_end_the_filtering(engine, tmp_path):
    (tmp_path / "virus.sieve").write_text(f'{REQUIRE} if exists "x-virus" {{ fileinto "Junk"; }}')
    (tmp_path / "tidy.sieve").write_text(f'{REQUIRE} fileinto "Archive";')
    (before := tmp_path / "before").write_text(
        f'{REQUIRE} addflag "Checked"; include :global "virus";'
    )
    async with hosting(engine, sieve_before=str(before), sieve_global=str(tmp_path)) as host:
        me, ann = await host.person(script='include :global "tidy";'), await host.person("ann")
        for person in (me, ann):
            await host.deliver(letter("Bad", X_Virus="yes"), person)
            await host.deliver(letter("Good"), person)
        assert await filed(me) == {"Spam": ["Bad"], "Archive": ["Good"]}
        assert await filed(ann) == {"Spam": ["Bad"], "Inbox": ["Good"]}
        assert [one["subject"] for one in await me.walk(q="label:Checked")] == ["Good"]


def test_an_operators_script_with_an_error_stops_the_start_with_its_line(tmp_path):
    (bad := tmp_path / "bad.sieve").write_text("keep;\nnonsense;")
    for settings in ({"sieve_before": str(bad)}, {"sieve_global": str(tmp_path)}):
        with pytest.raises(InvalidRequest, match=r"bad\.sieve, line 2"):
            MailSettings(**settings).check()
    with pytest.raises(InvalidRequest, match="cannot be read"):
        MailSettings(sieve_before=str(tmp_path / "missing")).check()


@embedded_only
async def test_the_log_says_what_filters_did_in_no_words_of_the_message(host, caplog):
    me = await host.person(script='fileinto "Archive"; fileinto "Secret";')
    await host.set_filters(me, rules=(Rule(id="r1", query="soup", seen=True),))
    with caplog.at_level(logging.INFO, journal.log.name):
        await host.deliver(letter("Soup"), me)
    (line,) = [each.fields for each in caplog.records if "filters" in getattr(each, "fields", ())]
    assert (line["folder"], line["filters"]) == ("archive,inbox", "rule:r1,filed,failed:folder")
