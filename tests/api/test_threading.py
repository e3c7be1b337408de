"""Which mail shares a thread, whatever the order in which it arrives."""

from base64 import b64encode
from itertools import permutations

import pytest

from tests.support.api import letter
from tests.support.stores import embedded_only

PARENT = "<kettle@example.org>"
CONVERSATION = bytes(range(1, 23))


def first(subject="Broken kettle", **headers):
    return letter(subject, Message_ID=PARENT, **headers)


def reply(subject):
    return letter(subject, In_Reply_To=PARENT, References=PARENT)


def outlook(subject, index):
    return letter(subject, Thread_Index=b64encode(index).decode())


async def threads_of(site, mail):
    person = await site.person()
    for raw in mail:
        await person.add(raw)
    return len(await person.walk("/v1/threads"))


async def in_any_order(site, *mail):
    return {await threads_of(site, order) for order in permutations(mail)}


@embedded_only
async def test_a_reply_stays_in_its_thread_when_a_program_adds_to_its_subject(site):
    for subject in (
        "Case 48213: Broken kettle",
        "Automatic reply: Broken kettle",
        "Abwesenheitsnotiz: AW: Broken kettle",
        "自动回复：Broken kettle",
        "Out of office until 3 May Re: Broken kettle",
        "Automatic reply - Broken kettle",
        "***SPAM*** Re: Broken kettle",
        "#48213 Broken kettle",
        "INC0012345 - Broken kettle",
        "Broken kettle [#48213]",
        "Re: Broken kettle (HD-482)",
        "Re: Broken kettle - Ticket 48213",
        "Re: Broken kettle | Example Support",
        "RE: Broken kettle ref:_00D1a._5001b:ref",
        "Request received: Broken kettle {#48213}",
        'We have your message "Broken kettle"',
    ):
        assert await in_any_order(site, first(), reply(subject)) == {1}, subject


async def test_replies_with_different_additions_all_find_their_parent(site):
    replies = reply("Auto: Help: kettle"), reply("Case 7: Help: kettle")
    assert await in_any_order(site, first("Help: kettle"), *replies) == {1}


@embedded_only
async def test_a_conversation_goes_on_under_the_added_subject(site):
    ticket = letter("Case 7: Broken kettle", Message_ID="<7@desk>", In_Reply_To=PARENT)
    thanks = letter("Re: Case 7: Broken kettle", References=f"{PARENT} <7@desk>")
    assert await in_any_order(site, first(), ticket, thanks) == {1}


@embedded_only
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Broken kettle", "Holiday plans"),
        ("Broken kettle", "Re: Toaster (was: Broken kettle)"),
        ("Broken kettle", "Toaster - was: Broken kettle"),
        ("Lunch", "Lunch on Friday?"),
        ("Invoice", "Invoice #1002"),
        ("Invoice 1001", "Re: Invoice 1002"),
    ],
)
async def test_a_new_topic_by_the_reply_button_begins_a_thread(site, old, new):
    assert await in_any_order(site, first(old), reply(new)) == {2}


@embedded_only
async def test_the_next_in_a_series_does_not_join_the_replies_to_the_last(site):
    mail = first("Week 12: notes"), reply("Re: Week 12: notes"), reply("Week 13: notes")
    assert await threads_of(site, mail) == 2


@embedded_only
async def test_thread_index_links_mail_of_one_conversation_and_subject(site):
    start, answer = outlook("Car park", CONVERSATION), CONVERSATION + b"12345"
    assert await in_any_order(site, start, outlook("RE: Car park", answer)) == {1}
    assert await in_any_order(site, start, outlook("Accepted: Car park", answer)) == {1}
    assert await in_any_order(site, start, outlook("Canteen", answer)) == {2}
    assert await in_any_order(site, start, outlook("RE: Car park", answer[::-1])) == {2}
    for junk in ("AQ", "A", "é", "A" * 32):
        mail = [letter("Car park", body=body, Thread_Index=junk) for body in "ab"]
        assert await threads_of(site, mail) == 2


@embedded_only
async def test_ids_in_encoded_words_link(site):
    split = "=?utf-8?q?=3Ckettle=40exam?=\r\n =?utf-8?q?ple=2Eorg=3E?="
    whole = f"=?utf-8?b?{b64encode(PARENT.encode()).decode()}?="
    for mail in (
        (first(), letter("Re: Broken kettle", In_Reply_To=split)),
        (first(), letter("Re: Broken kettle", References=f"<root@example.org> {whole}")),
        (letter("Broken kettle", Message_ID=whole), reply("Re: Broken kettle")),
    ):
        assert await in_any_order(site, *mail) == {1}
