"""Identity, EmailSubmission and VacationResponse."""

import pytest
from msgspec.structs import replace

from mailstore.accounts import lifecycle
from mailstore.mail.commit.queue import commit
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import submissions
from mailstore.mail.writes import filing
from mailstore.server.settings import MailSettings
from tests.support.accounts import fresh_address
from tests.support.api import letter, problem_of, running_site
from tests.support.jmap import DRAFT
from tests.support.later import TO, YEAR, after, make_due, ring, timers_of
from tests.support.post import until
from tests.support.rigs import totals
from tests.support.servers import eventually

GRACE, QUIET = "grace@elsewhere.test", "quiet@elsewhere.test"
FILED = {"mailboxIds": {"sent": True}, "keywords/$draft": None}


@pytest.fixture
async def site(engine, relay):
    async with running_site(engine, mail=MailSettings(relay=relay.url, daily_recipients=5)) as site:
        yield site


@pytest.fixture
async def me(site):
    return await site.person(fresh_address())


async def submission_of(jmap, *to, parameters=None, **fields):
    """Of a new draft. It has an envelope if `to` is given."""
    [identity, *_] = await jmap.every("Identity")
    draft = await jmap.create("Email", DRAFT | {"from": [{"email": identity["email"]}]} | fields)
    sender = {"email": identity["email"], "parameters": parameters}
    envelope = {"mailFrom": sender, "rcptTo": [{"email": each} for each in to]} if to else None
    return {"identityId": identity["id"], "emailId": draft, "envelope": envelope}


async def submit(jmap, submission):
    filing = {"create": {"s": submission}, "onSuccessUpdateEmail": {"#s": FILED}}
    (_, made, _), (name, filed, _) = await jmap.request(["EmailSubmission/set", filing, "c"])
    assert (name, list(filed["updated"])) == ("Email/set", [submission["emailId"]])
    return made["created"]["s"]["id"]


async def fates_of(jmap, id):
    async def settled():
        fates = (await jmap.get("EmailSubmission", id))["deliveryStatus"] or {}
        found = {email: each["delivered"] for email, each in fates.items()}
        return "queued" not in found.values() and found

    return await eventually(settled)


async def test_submission_hides_bcc_keeps_one_copy_and_tells_each_fate(me, jmap, relay):
    relay.refusals[GRACE] = "550 No such user"
    submission = await submission_of(jmap, bcc=[{"email": QUIET}])
    id = await submit(jmap, submission)
    assert await fates_of(jmap, id) == {GRACE: "no", QUIET: "unknown"}
    [envelope] = relay.received
    assert (envelope.mail_from, envelope.rcpt_tos) == (me.account.address, [QUIET])
    assert QUIET.encode() not in envelope.content
    assert (await jmap.get("Email", submission["emailId"]))["bcc"][0]["email"] == QUIET
    assert len(await me.walk(in_="sent")) == 1
    assert await jmap.refusal("EmailSubmission", {"undoStatus": "canceled"}, id) == "cannotUnsend"


async def test_refused_submission_sends_and_files_nothing(site, me, jmap, relay):
    other = [{"email": (await site.person()).account.address}]
    foreign = await submission_of(jmap, GRACE)
    foreign["envelope"]["mailFrom"] = other[0]
    for submission, refusal in [
        (await submission_of(jmap, **{"from": other}), "forbiddenFrom"),
        (await submission_of(jmap, sender=other), "forbiddenFrom"),
        (foreign, "forbiddenMailFrom"),
        (await submission_of(jmap, to=None), "noRecipients"),
        (await submission_of(jmap, "a@b.test>\r\nRCPT TO:<c@d.test"), "invalidRecipients"),
        (await submission_of(jmap, *(f"p{n}@elsewhere.test" for n in range(6))), "forbiddenToSend"),
        (await submission_of(jmap, GRACE, parameters={"REQUIRETLS": None}), "invalidProperties"),
    ]:
        filing = {"create": {"s": submission}, "onSuccessUpdateEmail": {"#s": FILED}}
        [(_, response, _)] = await jmap.request(["EmailSubmission/set", filing, "c"])
        assert response["notCreated"]["s"]["type"] == refusal
    assert (await totals(me), relay.received) == ({"drafts": 7, "all": 7}, [])


async def test_delayed_submission_goes_to_its_envelope_at_its_time(site, me, jmap, relay):
    at = after(YEAR)
    id = await submit(jmap, await submission_of(jmap, QUIET, parameters={"HOLDUNTIL": at}))
    waiting = await jmap.get("EmailSubmission", id)
    assert (waiting["undoStatus"], waiting["sendAt"], relay.received) == ("pending", at, [])
    await make_due(site, me)
    await ring(site, me)
    assert await fates_of(jmap, id) == {QUIET: "unknown"}
    assert relay.recipients == [QUIET]
    assert (await jmap.get("EmailSubmission", id))["undoStatus"] == "final"
    assert await totals(me) == {"sent": 1, "all": 1}


async def test_cancelled_submission_is_not_sent_and_its_message_is_not_lost(site, me, jmap):
    for is_destroyed, left in ((False, {"drafts": 1}), (True, {"drafts": 2})):
        submission = await submission_of(jmap, GRACE, parameters={"HOLDFOR": str(YEAR)})
        id = await jmap.create("EmailSubmission", submission)
        await jmap.call("Email/set", destroy=[submission["emailId"]] * is_destroyed)
        await jmap.update("EmailSubmission", id, {"undoStatus": "canceled"})
        assert (await jmap.get("EmailSubmission", id))["undoStatus"] == "canceled"
        assert await timers_of(site, me) == []
        assert await totals(me) == left | {"all": left["drafts"]}


async def test_cancel_keeps_the_copy_if_an_app_has_flagged_the_draft_as_deleted(site, me, jmap):
    submission = await submission_of(jmap, GRACE, parameters={"HOLDFOR": str(YEAR)})
    id = await jmap.create("EmailSubmission", submission)

    async def flag_as_deleted(plan):
        record = await plan.record(1)
        await filing.refile(plan, {1: replace(record.state, deleted=True)})

    await commit(site.store_of(me), flag_as_deleted)
    await jmap.update("EmailSubmission", id, {"undoStatus": "canceled"})
    assert await totals(me) == {"drafts": 1, "all": 1}


async def test_send_that_the_browser_cancels_or_that_cannot_leave_is_not_left_in_sent(
    site, me, jmap
):
    held = {"HOLDFOR": str(YEAR)}
    await submit(jmap, await submission_of(jmap, GRACE, parameters=held))
    [waiting] = await me.walk("/v1/scheduled")
    await me.post(f"/v1/scheduled/{waiting['id']}/cancel", None)
    assert await totals(me) == {"drafts": 1, "all": 1}

    past_the_days_limit = [f"p{n}@elsewhere.test" for n in range(6)]
    await submit(jmap, await submission_of(jmap, *past_the_days_limit, parameters=held))
    await make_due(site, me)
    await ring(site, me)
    await eventually(lambda: me.walk(in_="inbox"))
    assert await totals(me) == {"drafts": 2, "inbox": 1, "all": 3}
    assert {each["undoStatus"] for each in await jmap.every("EmailSubmission")} == {"canceled"}


async def test_cancel_finds_a_message_whose_thread_has_been_merged(me, jmap):
    await me.add(letter("Plans", Message_ID="<a@x>"))
    held = {"parameters": {"HOLDFOR": str(YEAR)}, "references": ["b@x"]}
    id = await submit(jmap, await submission_of(jmap, GRACE, **held))
    await me.add(letter("Re: Plans", Message_ID="<b@x>", References="<a@x>"))
    undo = {"update": {id: {"undoStatus": "canceled"}}}
    undo["onSuccessUpdateEmail"] = {id: {"mailboxIds": {"drafts": True}}}
    await jmap.call("EmailSubmission/set", **undo)
    assert await totals(me) == {"drafts": 1, "inbox": 2, "all": 3}


async def test_each_submission_of_one_message_has_its_own_fates(site, me, jmap, relay):
    relay.refusals[GRACE] = "550 5.1.1 No such user"
    later = await submission_of(jmap, QUIET, parameters={"HOLDFOR": str(YEAR)})
    held = await jmap.create("EmailSubmission", later)
    at_once = await jmap.create("EmailSubmission", later | {"envelope": None})
    assert await fates_of(jmap, at_once) == {GRACE: "no"}
    await jmap.call("Email/set", destroy=[later["emailId"]])
    await make_due(site, me)
    await ring(site, me)
    assert await fates_of(jmap, held) == {QUIET: "unknown"}
    refused = (await jmap.get("EmailSubmission", at_once))["deliveryStatus"][GRACE]
    assert refused["smtpReply"] == relay.refusals[GRACE]


async def test_mail_that_is_withdrawn_from_the_outbox_shows_as_canceled(me, jmap, relay):
    relay.refusals[GRACE] = "450 Not now"
    id = await submit(jmap, await submission_of(jmap))
    [queued] = (await me.get("/v1/outbox"))["items"]
    await me.post(f"/v1/tasks/{queued['task']}/cancel", None)
    assert await fates_of(jmap, id) == {GRACE: "no"}
    assert (await jmap.get("EmailSubmission", id))["undoStatus"] == "canceled"


async def test_erased_mail_leaves_no_submission(site, me, jmap, relay):
    for is_forgotten in (False, True):
        submission = await submission_of(jmap, QUIET, parameters={"HOLDFOR": str(YEAR)})
        id = await jmap.create("EmailSubmission", submission)
        await me.http.put(f"/v1/drafts/{submission['emailId'].partition('-')[0]}", json=TO)
        await jmap.call("EmailSubmission/set", destroy=[id] * is_forgotten)
    await make_due(site, me)
    await ring(site, me)
    await until(lambda: len(relay.received) == 2)
    await jmap.call("Email/set", destroy=[each["id"] for each in await jmap.every("Email")])
    await me.finished((await me.post("/v1/destroyed/erase", {"all": True}))["task"])
    assert (await read(site.store_of(me), submissions.load))[0] == []


async def test_nothing_blind_leaves_in_an_unfinished_draft_or_an_attached_copy(me, jmap, relay):
    typed = {"unfinished": [{"field": "bcc", "text": "my lawyer"}]}
    await me.post("/v1/drafts", TO | typed | {"bcc": [{"email": QUIET}]})
    [draft], [identity] = await jmap.every("Email"), await jmap.every("Identity")
    unfinished = {"identityId": identity["id"], "emailId": draft["id"]}
    assert await jmap.refusal("EmailSubmission", unfinished) == "invalidEmail"
    raw = await jmap.download(draft["blobId"])
    assert problem_of(await me.http.post("/v1/send/raw", content=raw)) == (422, "invalid_request")

    attached = [{"blobId": draft["blobId"], "type": "message/rfc822"}]
    await submit(jmap, await submission_of(jmap, subject="Fwd", attachments=attached))
    [sent] = await until(lambda: relay.received)
    assert b"Subject: Plans" in sent.content
    assert not any(secret in sent.content for secret in (b"my lawyer", QUIET.encode()))


async def test_sent_reply_marks_its_original_and_teaches_the_address_book(site, me, jmap):
    for parameters in (None, {"HOLDFOR": str(YEAR)}):
        name = "later" if parameters else "now"
        original = await me.add(letter("Plans", Message_ID=f"<{name}@x>"))
        reply = {"inReplyTo": [f"{name}@x"], "to": [{"email": (to := f"{name}@elsewhere.test")}]}
        submission = await submission_of(jmap, to, parameters=parameters, **reply)
        assert (await me.get("/v1/addresses", prefix=name))["items"] == []
        id = await submit(jmap, submission)
        await make_due(site, me)
        await ring(site, me)
        await fates_of(jmap, id)
        assert (await me.get(f"/v1/messages/{original['id']}"))["answered"]
        assert [it["email"] for it in (await me.get("/v1/addresses", prefix=name))["items"]] == [to]


async def test_destroying_a_submission_does_not_stop_it(site, me, jmap, relay):
    id = await submit(jmap, await submission_of(jmap, QUIET, parameters={"HOLDFOR": str(YEAR)}))
    await jmap.call("EmailSubmission/set", destroy=[id])
    assert await jmap.every("EmailSubmission") == []
    await make_due(site, me)
    await ring(site, me)
    assert await until(lambda: relay.recipients) == [QUIET]


async def test_identities_follow_the_addresses_and_share_the_browsers_settings(me, jmap, engine):
    alias = f"sales@{me.account.domain}"
    await lifecycle.add_alias(engine, me.account.id, alias)
    own, of_alias = await jmap.every("Identity")
    assert (own["email"], of_alias["email"]) == (me.account.address, alias)
    patch = {"name": "Ada L.", "textSignature": "Ada", "htmlSignature": "<b>Ada</b>"}
    await jmap.update("Identity", own["id"], patch)
    assert await jmap.get("Identity", own["id"]) == own | patch
    account = await me.get("/v1/account")
    assert (account["name"], account["signatures"]) == ("Ada L.", {me.account.address: "Ada"})

    assert await jmap.refusal("Identity", {"email": GRACE}) == "forbiddenFrom"
    added = await jmap.create("Identity", {"email": alias, "name": "Sales"})
    outcome = await jmap.call("Identity/set", destroy=[added, own["id"]])
    assert (outcome["destroyed"], list(outcome["notDestroyed"])) == ([added], [own["id"]])
    await jmap.create("Identity", {"email": alias, "name": "Sales"})
    await lifecycle.remove_alias(engine, me.account.id, alias)
    assert [each["id"] for each in await jmap.every("Identity")] == [own["id"]]


async def test_vacation_response_is_the_vacation_reply(me, jmap):
    until_then = after(YEAR)
    patch = {"isEnabled": True, "toDate": until_then, "subject": "Away", "textBody": "Back soon."}
    await jmap.update("VacationResponse", "singleton", patch)
    reply = await me.get("/v1/vacation")
    assert (reply["enabled"], reply["ends_at"], reply["text"]) == (True, until_then, "Back soon.")
    assert await jmap.get("VacationResponse", "singleton", *patch) == patch | {"id": "singleton"}
    assert await jmap.refusal("VacationResponse", patch) == "singleton"
