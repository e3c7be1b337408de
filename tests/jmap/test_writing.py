"""Email/set, Email/import and Mailbox/set."""

import email
import email.policy

from tests.support.api import letter
from tests.support.jmap import DRAFT, Jmap
from tests.support.rigs import totals
from tests.support.stores import embedded_only


async def parsed(jmap, id):
    """By a parser that is not ours."""
    raw = await jmap.download((await jmap.get("Email", id, "blobId"))["blobId"])
    assert max(map(len, raw.split(b"\r\n"))) <= 998
    return email.message_from_bytes(raw, policy=email.policy.default)


async def state_of(jmap, kind):
    return (await jmap.call(f"{kind}/get", ids=[]))["state"]


async def test_draft_reads_back_as_it_was_written(me, jmap):
    fields = {
        "from": [{"name": 'Zoë "Z", of Bonn', "email": me.account.address}],
        "bcc": [{"name": None, "email": "quiet@example.org"}],
        "subject": "Grüße " * 40 + "=?utf-8?q?not_encoded?=",
        "sentAt": "2025-07-01T10:00:00+05:30",
        "inReplyTo": ["earlier@example.org"],
        "header:X-Note:asText:all": ["one", "twö"],
    }
    values = {"t": {"value": "é" * 2000 + "\n.\nFrom here\n"}, "h": {"value": "<img src=cid:dot>"}}
    files = [
        {"blobId": await jmap.upload(b"\0\1"), "type": "image/png", "cid": "dot"},
        {"blobId": await jmap.upload(b"a\nb\r"), "type": "text/csv", "name": "Übersicht.csv"},
    ]
    parts = {"textBody": [{"partId": "t"}], "htmlBody": [{"partId": "h"}], "attachments": files}
    id = await jmap.create("Email", DRAFT | fields | parts | {"bodyValues": values})

    assert await jmap.get("Email", id, *fields) == fields | {"id": id}
    got = await jmap.get("Email", id, fetchTextBodyValues=True, fetchHTMLBodyValues=True)
    assert [it["value"] for it in got["bodyValues"].values()] == [
        it["value"] for it in values.values()
    ]
    assert [await jmap.download(it["blobId"]) for it in got["attachments"]] == [b"\0\1", b"a\nb\r"]
    message = await parsed(jmap, id)
    assert message["subject"] == fields["subject"]
    assert [part.get_content_type() for part in message.walk()] == [
        *("multipart/mixed", "multipart/alternative", "text/plain"),
        *("multipart/related", "text/html", "image/png", "text/csv"),
    ]
    assert [part.get_filename() for part in message.iter_attachments()] == ["Übersicht.csv"]
    assert await totals(me) == {"drafts": 1, "all": 1}


@embedded_only
async def test_no_value_makes_a_field_of_its_own(jmap):
    forged, blob = "x\r\nX-Forged: yes", await jmap.upload(b"x")
    of_a_file = ("name", "type", "charset", "disposition", "cid", "location", "header:X-A")
    for properties in [
        *({name: forged} for name in ("subject", "header:X-A", "header:X-A:asText")),
        *({name: [forged]} for name in ("messageId", "header:X-A:asURLs")),
        {"to": [{"name": forged, "email": "a@example.org"}]},
        {"to": [{"email": forged}]},
        {"header:Cc:asGroupedAddresses": [{"name": forged, "addresses": []}]},
        {f"header:{forged}": "x"},
        *({"attachments": [{"blobId": blob, name: forged}]} for name in of_a_file),
    ]:
        response = await jmap.call("Email/set", create={"a": DRAFT | properties})
        if response["created"]:
            message = await parsed(jmap, response["created"]["a"]["id"])
            assert not any("x-forged" in part for part in message.walk()), properties
        else:
            assert response["notCreated"]["a"]["type"] == "invalidProperties"


@embedded_only
async def test_attachment_must_exist(jmap):
    for blob in ("", "u1", "m1"):
        attached = {"attachments": [{"blobId": blob}]}
        assert await jmap.refusal("Email", DRAFT | attached) == "blobNotFound"


async def test_message_is_in_exactly_one_mailbox(me, jmap):
    id = await jmap.add(letter())
    assert await jmap.refusal("Email", {"mailboxIds/archive": True}, id) == "tooManyMailboxes"
    for patch in ({"mailboxIds/inbox": None}, {"mailboxIds": {"all": True}}, {"subject": "New"}):
        assert await jmap.refusal("Email", patch | {"keywords/a": True}, id) == "invalidProperties"
    assert (await jmap.get("Email", id))["keywords"] == {}
    await jmap.update("Email", id, {"mailboxIds/inbox": None, "mailboxIds/archive": True})
    assert await totals(me) == {"archive": 1, "all": 1}


async def test_if_in_state_holds_until_something_of_its_type_changes(me, jmap):
    id = await jmap.add(letter())
    state, mark = await state_of(jmap, "Email"), {id: {"keywords/$seen": True}}
    await me.make("folder", "Other")
    assert await jmap.error("Mailbox/set", ifInState=state, destroy=["x"]) == "stateMismatch"
    done = await jmap.call("Email/set", ifInState=state, update=mark)
    assert (done["oldState"], done["newState"]) == (state, await state_of(jmap, "Email"))
    assert await jmap.error("Email/set", ifInState=state, destroy=[id]) == "stateMismatch"
    assert await totals(me) == {"inbox": 1, "all": 1}


async def test_merged_thread_gives_its_mail_new_ids(jmap):
    first = await jmap.add(letter("Plan", Message_ID="<a@x>"))
    second = await jmap.add(letter("Re: Plan", Message_ID="<b@x>"))
    state = await state_of(jmap, "Email")
    link = await jmap.add(letter("Re: Plan", References="<a@x> <b@x>"))
    changes = await jmap.call("Email/changes", sinceState=state)
    [moved] = set(changes["created"]) - {link}
    assert changes["destroyed"] == [second]
    assert [thread["emailIds"] for thread in await jmap.every("Thread")] == [[first, moved, link]]
    assert await jmap.refusal("Email", {"keywords/$seen": True}, second) == "notFound"


async def test_mailbox_goes_only_when_nothing_is_lost_unasked(me, jmap):
    async def refusal_to_destroy(id, **options):
        return (await jmap.call("Mailbox/set", destroy=[id], **options))["notDestroyed"][id]["type"]

    outer = await jmap.create("Mailbox", {"name": "Outer", "sortOrder": 3})
    inner = await jmap.create("Mailbox", {"name": "a/b", "parentId": outer})
    assert (await jmap.get("Mailbox", outer))["sortOrder"] == 3
    assert await jmap.refusal("Mailbox", {"name": "outer"}) == "alreadyExists"
    assert await jmap.refusal("Mailbox", {"parentId": inner}, outer) == "invalidProperties"
    for folder in (outer, inner, "inbox"):
        await jmap.add(letter(folder), mailboxIds={folder: True})
    assert await refusal_to_destroy(inner) == "mailboxHasEmail"
    assert await refusal_to_destroy(outer, onDestroyRemoveEmails=True) == "mailboxHasChild"
    assert await refusal_to_destroy("inbox", onDestroyRemoveEmails=True) == "forbidden"
    assert (await totals(me))["all"] == 3

    await jmap.call("Mailbox/set", destroy=[outer, inner], onDestroyRemoveEmails=True)
    assert await totals(me) == {"inbox": 1, "all": 1}
    assert len(await me.walk("/v1/destroyed")) == 2


async def test_quota_is_told_and_holds(site, jmap):
    assert await jmap.every("Quota") == []
    small = Jmap(await site.person(quota=1000))
    blob = await small.upload(raw := letter(body="x" * 600))
    state, email = await state_of(small, "Quota"), {"blobId": blob, "mailboxIds": {"inbox": True}}
    outcome = await small.call("Email/import", emails={"a": email, "b": email})
    assert outcome["notCreated"]["b"]["type"] == "overQuota"
    [quota] = await small.every("Quota")
    assert (quota["used"], quota["hardLimit"], quota["resourceType"]) == (len(raw), 1000, "octets")
    assert (await small.call("Quota/changes", sinceState=state))["updated"] == [quota["id"]]
