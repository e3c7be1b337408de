"""The judge of filters, vacation replies, snoozes and scheduled sends, on made-up histories."""

import pytest
from msgspec.structs import replace

from loadtest.faults.automatic import judge
from loadtest.faults.automatic.history import (
    SORTED,
    Asked,
    AutomaticHistory,
    Filter,
    Kept,
    Letter,
    Post,
    Scheduled,
    Snooze,
)

ASKED = Asked(
    [Letter("Ruled", "1", "ann@x", Filter.RULE), Letter("Sieved", "2", "ann@x", Filter.SCRIPT)],
    [Snooze("Awake", read_again=False), Snooze("Read", read_again=True)],
    [Scheduled("Sent", "bob@x", cancelled=False), Scheduled("Undone", "cy@x", cancelled=True)],
)
KEPT = [
    Kept("Ruled", "archive", starred=True),
    Kept("Sieved", SORTED, seen=True),
    Kept("Awake", "inbox"),
    Kept("Read", "inbox", seen=True),
    Kept("Sent", "sent", seen=True),
    Kept("Undone", "drafts", seen=True),
]
POSTS = [
    Post(Filter.RULE.target, "1"),
    Post(Filter.SCRIPT.target, "2"),
    Post("ann@x", "reply"),
    Post("bob@x", "scheduled"),
]
SOUND = AutomaticHistory(ASKED, KEPT, POSTS, POSTS)


def broken(**changes):
    found = judge.violations(replace(SOUND, **changes))
    return [text.partition(":")[0].removeprefix("automatic ") for text in found]


def instead(kept):
    return [kept if each.subject == kept.subject else each for each in KEPT]


def test_a_sound_history_passes_even_if_the_relay_is_handed_a_message_again():
    assert broken() == broken(relayed=POSTS * 2) == []
    assert judge.repeats(replace(SOUND, relayed=[*POSTS, POSTS[0]])) == 1


@pytest.mark.parametrize("post", POSTS)
def test_outgoing_mail_that_is_lost_or_sent_twice_is_caught(post):
    others = [each for each in POSTS if each != post]
    assert broken(relayed=others) == broken(queued=others, relayed=others) == ["lost"]
    assert broken(queued=[*POSTS, post]) == ["doubled"]


def test_a_second_reply_to_one_sender_is_caught():
    assert broken(relayed=[*POSTS, Post("ann@x", "another")]) == ["doubled"]


@pytest.mark.parametrize("kept", KEPT)
def test_a_message_that_is_lost_or_filed_twice_is_caught(kept):
    assert broken(kept=[each for each in KEPT if each != kept]) == ["lost"]
    assert broken(kept=[*KEPT, kept]) == ["doubled"]


@pytest.mark.parametrize(
    "kept",
    [
        Kept("Ruled", "archive"),
        Kept("Sieved", "inbox", seen=True),
        Kept("Awake", "snoozed", seen=True),
        Kept("Awake", "inbox", seen=True),
        Kept("Sent", "scheduled", seen=True),
    ],
)
def test_an_action_that_was_left_undone_is_caught(kept):
    assert broken(kept=instead(kept)) == ["lost"]


def test_a_second_waking_is_caught():
    assert broken(kept=instead(Kept("Read", "inbox"))) == ["doubled"]


def test_a_cancelled_send_that_goes_out_and_a_bounce_are_caught():
    assert broken(queued=[*POSTS, Post("cy@x", "undone")]) == ["appeared"]
    assert broken(kept=[*KEPT, Kept("Not delivered", "inbox")]) == ["appeared"]


def test_a_service_that_does_nothing_does_not_pass():
    assert broken(asked=Asked(), kept=[], queued=[], relayed=[]) == ["idle"]
