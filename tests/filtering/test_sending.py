"""The mail that filters send: redirects and rejections."""

from email import message_from_bytes

import pytest

from mailstore.accounts import forwards
from tests.filtering.conftest import GRACE, NOTICE, destroyed, filed, hosting, notice_of
from tests.support.api import letter
from tests.support.stores import embedded_only

OUTSIDE = "out@x.test"


async def test_a_redirect_leaves_once_under_a_rewritten_sender(host):
    me = await host.person(script=f'redirect "{OUTSIDE}";')
    for _ in range(2):
        await host.deliver(letter("On"), me)
    await host.settled()
    (sent,) = host.relay.received
    assert (sent.mail_from[:5], sent.rcpt_tos, await filed(me)) == ("SRS0=", [OUTSIDE], {})


@embedded_only
async def test_a_redirect_is_marked_as_dovecot_marks_it_and_that_mark_ends_a_loop(host):
    me = await host.person(script=f'redirect "{OUTSIDE}";')
    await host.deliver(letter("New"), me)
    await host.deliver(letter("Back", X_Sieve_Redirected_From=me.account.address), me)
    await host.settled()
    (sent,) = host.relay.received
    assert message_from_bytes(sent.content)["X-Sieve-Redirected-From"] == me.account.address
    assert await filed(me) == {"Inbox": ["Back"]}


@embedded_only
async def test_a_vacation_reply_has_the_name_that_the_message_gives_its_sender(host):
    me = await host.person(script='vacation "Away.";')
    for sender, fields in {
        "a@x.test": {"sender": "Ann Lee <A@x.test>"},
        "b@x.test": {"sender": "Ann <a@x.test>", "Sender": "=?utf-8?q?B=C3=B6?= <b@x.test>"},
        "c@x.test": {"sender": "Ann <a@x.test>"},
    }.items():
        await host.deliver(letter(to=me.account.address, **fields), me, sender=sender)
    await host.settled()
    assert {message_from_bytes(each.content)["To"] for each in host.relay.received} == {
        '"Ann Lee" <a@x.test>',
        "=?utf-8?b?QsO2?= <b@x.test>",
        "<c@x.test>",
    }


@embedded_only
async def test_past_the_sending_limit_mail_is_kept_and_a_repeat_takes_nothing_from_it(engine):
    async with hosting(engine, daily_recipients=2) as host:
        me = await host.person(script=f'redirect "{OUTSIDE}";')
        for subject in ("A", "A", "B", "C", "D"):
            await host.deliver(letter(subject), me)
        await host.settled()
        assert (len(host.relay.received), await filed(me)) == (2, {"Inbox": ["C", "D", NOTICE]})
        assert "at most 2 recipients a day" in await notice_of(me)


@embedded_only
async def test_spam_is_neither_redirected_out_nor_answered(host):
    me = await host.person(
        script=f"""
        if header :is "subject" "Junk" {{ fileinto "Junk"; }}
        redirect "{OUTSIDE}"; vacation "Away.";
        """
    )
    await host.deliver(letter("Spam", to=me.account.address, X_Spam="Yes"), me)
    await host.deliver(letter("Junk", to=me.account.address), me)
    await host.settled()
    assert (host.relay.received, await filed(me)) == ([], {"Spam": ["Junk", "Spam"]})


@embedded_only
async def test_mail_that_comes_back_from_another_host_is_kept(host):
    me = await host.person(script=f'redirect "{OUTSIDE}";')
    await host.deliver(letter("Round"), me)
    await host.settled()
    await host.deliver(host.relay.received[0].content, me)
    await host.settled()
    assert (len(host.relay.received), await filed(me)) == (1, {"Inbox": ["Round"]})


@embedded_only
@pytest.mark.parametrize("circle", ["itself", "scripts", "script and forward", "group"])
async def test_a_circle_of_redirects_here_ends_with_the_mail_in_a_mailbox(host, circle):
    engine, ann, bob = host.site.worker.engine, await host.person("ann"), await host.person("bob")
    to_ann, to_bob = ann.account.address, bob.account.address
    await host.set_script(ann, f'redirect "{to_ann if circle == "itself" else to_bob}";')
    await host.set_script(bob, f'redirect "{to_ann}";')
    if circle == "script and forward":
        await host.set_filters(ann, active=None)
        await forwards.set_forward(engine, ann.account.id, [to_bob], keeps_copy=False)
    group = await forwards.set_group(engine, f"all@{host.domain}", [to_ann, to_bob])
    first = group.address if circle == "group" else to_ann
    assert await host.mx.deliver(letter("Round"), first) == [250]
    await host.settled(group)
    held = [await filed(ann), await filed(bob)]
    assert {"Inbox": ["Round"]} in held
    assert all(each in ({}, {"Inbox": ["Round"]}) for each in held)


@embedded_only
async def test_the_accounts_forward_gets_what_filters_file_and_not_what_they_discard(host):
    me = await host.person(
        script="""
        if header :is "subject" "Drop" { discard; }
        if header :is "subject" "File" { fileinto "Archive"; }
        """
    )
    await forwards.set_forward(host.site.worker.engine, me.account.id, [OUTSIDE], keeps_copy=False)
    for subject in ("Drop", "File", "Plain"):
        await host.deliver(letter(subject), me)
    await host.settled()
    sent = sorted(message_from_bytes(each.content)["subject"] for each in host.relay.received)
    assert (sent, await filed(me)) == (["File", "Plain"], {"Archive": ["File"]})


@embedded_only
async def test_reject_sends_one_disposition_notification_without_the_body(host):
    me = await host.person(script='reject "Nein, dankeschön.";')
    for _ in range(2):
        await host.deliver(letter("Offer", body="Buy this.", Message_ID="<1@x.test>"), me)
    await host.settled()
    (sent,) = host.relay.received
    report = message_from_bytes(sent.content)
    reason, status, header = report.get_payload()
    assert (sent.mail_from, sent.rcpt_tos, await filed(me)) == ("<>", [GRACE], {})
    assert report.get_param("report-type") == "disposition-notification"
    assert "Nein, dankeschön." in reason.get_payload(decode=True).decode()
    assert status.get_payload(0)["Original-Message-ID"] == "<1@x.test>"
    assert status.get_payload(0)["Disposition"].endswith("deleted")
    assert header.get_content_type() == "text/rfc822-headers"
    assert b"Buy this" not in sent.content


@embedded_only
async def test_ereject_refuses_in_the_protocol_and_says_the_same_to_a_retry(host):
    me, ann = await host.person(script='ereject "Go\naway.";'), await host.person("ann")
    for _ in range(2):
        assert await host.mx.begin(me.account.address) == [250]
        await host.mx.data(letter(), 0)
        assert await host.mx.reader.readline() == b"550 5.7.1 Go away.\r\n"
    await ann.post("/v1/send", {"to": [{"email": me.account.address}], "subject": "Hi"})
    await host.settled()
    assert (await filed(ann))["Inbox"] == ["Not delivered: Hi"]
    assert (host.relay.received, await filed(me)) == ([], {})


@embedded_only
@pytest.mark.parametrize("action", ["reject", "ereject"])
async def test_spam_bounces_and_lists_are_discarded_and_not_rejected(host, action):
    me = await host.person(script=f'{action} "No.";')
    await host.deliver(letter("Spam", X_Spam="Yes"), me)
    await host.deliver(letter("List", List_Id="<news.example.org>"), me)
    await host.deliver(letter("Bounce"), me, sender="")
    await host.settled()
    assert (host.relay.received, await filed(me), len(await destroyed(me))) == ([], {}, 3)


@embedded_only
async def test_what_the_filters_do_for_several_of_an_accounts_addresses_is_done_once(host):
    script = f"""
        redirect :copy "{OUTSIDE}";
        if envelope :contains "to" "+" {{ fileinto :copy "Archive"; }}
        if envelope :contains "to" "+b" {{ redirect :copy "b@x.test"; }}
    """
    me = await host.person(script=script)
    addresses = [me.account.address.replace("@", f"{tag}@") for tag in ("", "+a", "+b")]
    for _ in range(2):
        assert await host.mx.deliver(letter("All"), *addresses) == [250] * 3
    await host.settled()
    assert await filed(me) == {"Inbox": ["All"], "Archive": ["All"]}
    assert sorted(host.relay.recipients) == ["b@x.test", OUTSIDE]
