"""What mail apps see of snoozed and scheduled mail, and can do to it."""

import pytest

from tests.support.later import ids_in, make_due, ring, scheduled, snoozed, timers_of
from tests.support.stores import embedded_only


@embedded_only
async def test_snoozed_mail_is_in_a_folder_and_comes_back_as_new(site, me, imap):
    await snoozed(me, seen=True)
    await imap.ok("SELECT Snoozed")
    await imap.ok("UID COPY 1 Snoozed")
    await make_due(site, me)
    await ring(site, me)
    status = await imap.ok("STATUS INBOX (MESSAGES UNSEEN UIDNEXT)")
    assert "MESSAGES 1 UNSEEN 1 UIDNEXT 3" in str(status)


@embedded_only
@pytest.mark.parametrize("command", [r"STORE 1 +FLAGS (\Deleted)", "MOVE 1 Trash", "MOVE 1 Drafts"])
async def test_deleting_or_moving_a_scheduled_message_stops_it(site, me, imap, command):
    await scheduled(me)
    await imap.ok("SELECT Scheduled")
    await imap.ok(command)
    await make_due(site, me)
    await ring(site, me)
    assert await timers_of(site, me) == []
    assert await ids_in(me, "sent") == await ids_in(me, "inbox") == []
