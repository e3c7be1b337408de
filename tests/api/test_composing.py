"""Reply-To, a writer's own headers, attached messages, and saving a draft as it was read."""

from email.message import EmailMessage

import pytest

from tests.support.api import letter, problem_of
from tests.support.stores import embedded_only

pytestmark = embedded_only

LINK = f"<https://x.test/leave?token={'a' * 200}>, <mailto:leave@x.test>"
EXTRAS = {
    "reply_to": [{"name": "Help", "email": "help@bücher.test"}],
    "headers": [
        {"name": "List-Unsubscribe", "value": LINK},
        {"name": "X-Order", "value": "Grüße"},
        {"name": "X-Order", "value": "two  spaces " * 20 + "x"},
        {"name": "X-Long", "value": "x" * 2000},
        {"name": "X-Empty", "value": ""},
    ],
}


async def raw_of(person, id):
    return (await person.http.get(f"/v1/messages/{id}/raw")).content


async def received_by(site, sender, body):
    """Sends `body` or, with `friend`'s address in it, a draft of it."""
    friend = await site.person()
    draft = await sender.post("/v1/drafts", body | {"to": [{"email": friend.account.address}]})
    await sender.finished((await sender.post("/v1/send", {"draft_id": draft["id"]}))["task"])
    [row] = await friend.walk()
    return friend, await friend.get(f"/v1/messages/{row['id']}")


async def test_reply_to_and_headers_reach_the_recipient(site, me):
    friend, message = await received_by(site, me, EXTRAS)
    assert message["reply_to"] == [{"name": "Help", "email": "help@xn--bcher-kva.test"}]
    names = {header["name"] for header in EXTRAS["headers"]}
    assert [one for one in message["headers"] if one["name"] in names] == EXTRAS["headers"]
    raw = await raw_of(friend, message["id"])
    assert LINK.encode() in raw.replace(b"\r\n ", b" ")
    assert max(map(len, raw.splitlines())) <= 998


async def test_no_header_is_injected_or_stands_for_one_of_the_servers(me):
    names = (
        "From sender Resent-From Author X-Original-From X_Sender Return-Path BCC Date Message-ID "
        "Content-Type Received Delivered-To Authentication-Results ARC-Seal DKIM-Signature "
        "X-Spam-Flag X-Unfinished-To X-Mailstore-Tag From: Fröm"
    )
    bad = [(name, "boss@x.test") for name in (*names.split(), "", "From ", "X-A: b\r\nFrom")]
    bad += [("X-Note", f"a{end}From: boss@x.test") for end in ("\r\n", "\n", "\r", "\0", "\u2028")]
    for name, value in bad:
        body = {"to": [{"email": "a@x.test"}], "headers": [{"name": name, "value": value}]}
        for path in ("/v1/send", "/v1/drafts"):
            assert problem_of(await me.http.post(path, json=body)) == (422, "invalid_request"), name
    huge = {"headers": [{"name": "X-Note", "value": "x" * 40_000}]}
    assert problem_of(await me.http.post("/v1/drafts", json=huge)) == (413, "too_large")
    assert await me.walk() == []


@pytest.mark.parametrize("link", [None, "reply_to_id", "forward_id"])
async def test_a_save_that_leaves_them_out_keeps_them_and_an_empty_list_clears_them(me, link):
    body = {link: (await me.add(letter()))["id"]} if link else {}
    path = f"/v1/drafts/{(await me.post('/v1/drafts', body | EXTRAS))['id']}"
    for given, expected in (({}, EXTRAS), ({"reply_to": [], "headers": []},) * 2):
        assert (await me.http.put(path, json=body | given)).is_success
        read = await me.get(path)
        assert {field: read[field] for field in EXTRAS} == expected


async def test_what_servers_and_mail_apps_wrote_is_not_taken_for_the_writers_own(me):
    of_app = letter(sender=me.account.address, X_Priority="1", Fcc="imap://me@host/Sent")
    arrived = letter(Received="by mx.test", List_Unsubscribe="<https://x.test/mine>")
    for raw, own in ((of_app, [{"name": "X-Priority", "value": "1"}]), (arrived, [])):
        draft = await me.add(raw, folder="drafts")
        assert (await me.get(f"/v1/drafts/{draft['id']}"))["headers"] == own


async def test_a_message_is_forwarded_whole_but_for_its_bcc(site, me):
    fields = {"subject": "Plans/2024", "Message_ID": "<1@x.test>", "body": "Bcc: in the text"}
    id = (await me.add(letter(**fields, Bcc="hidden@x.test,\r\n more@x.test")))["id"]
    body = {
        "forward_id": id,
        "text": "See this.",
        "attachments": [{"source_id": id, "whole": True}],
    }
    friend, message = await received_by(site, me, body)
    assert (message["subject"], message["text"].strip()) == ("Fwd: Plans/2024", "See this.")
    [file] = message["attachments"]
    assert (file["name"], file["content_type"]) == ("Plans_2024.eml", "message/rfc822")
    download = await friend.http.get(f"/v1/messages/{message['id']}/attachments/{file['id']}")
    assert download.content == letter(**fields)


async def test_a_message_that_is_not_ascii_is_attached_with_its_exact_bytes(site, me):
    raw = letter("Grüße", body="Grüße")
    file = {"source_id": (await me.add(raw))["id"], "whole": True}
    friend, message = await received_by(site, me, {"attachments": [file]})
    [file] = message["attachments"]
    download = await friend.http.get(f"/v1/messages/{message['id']}/attachments/{file['id']}")
    assert (file["name"], download.content) == ("Grüße.eml", raw)


def illustrated(sender):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = f"Me <{sender}>", "a@x.test", "Plans"
    mail["Message-ID"], mail["In-Reply-To"], mail["Importance"] = "<2@x.test>", "<1@x.test>", "high"
    mail.set_content("Look.")
    mail.add_alternative('<p>Look. <img src="cid:shown"></p>', "html")
    mail.get_body(["html"]).add_related(b"\x89PNG", "image", "png", cid="<shown>")
    mail.add_attachment(b"%PDF", "application", "pdf", filename="a.pdf", cid="<filed>")
    return bytes(mail)


@pytest.mark.parametrize("kind", ["new", "reply_to_id", "forward_id", "orphan", "of a mail app"])
async def test_a_draft_that_is_put_back_as_it_was_read_loses_nothing(me, kind):
    original = (await me.add(illustrated(me.account.address), folder="drafts"))["id"]
    everything = EXTRAS | {
        "bcc": [{"email": "hidden@x.test"}],
        "text": "  Indented,\n\nand unfinished ",
        "attachments": [{"source_id": original, "whole": True}],
        "unfinished": [{"field": "to", "text": "gra"}],
    }
    forward = {"forward_id": original, "comment": "For <you>\n& yours"}
    body = {"new": everything, "reply_to_id": everything | {kind: original}}.get(kind, forward)
    id = original if kind == "of a mail app" else (await me.post("/v1/drafts", body))["id"]
    if kind == "orphan":
        await me.delete(f"/v1/messages/{original}")

    async def opened():
        draft = await me.get(f"/v1/drafts/{id}")
        full = await me.get(f"/v1/messages/{draft['message']['id']}")
        files = [one | {"source_id": "", "attachment_id": ""} for one in draft["attachments"]]
        shown = [one["inline"] for one in full["attachments"]]
        return draft, draft | {"attachments": files, "message": (full["in_reply_to"], shown)}

    draft, before = await opened()
    saved = await me.http.put(f"/v1/drafts/{id}", json=draft)
    assert saved.is_success, saved.text
    assert (await opened())[1] == before
    raw = await raw_of(me, saved.json()["message"]["id"])
    assert b'inline;\r\n filename="a.pdf"' not in raw


async def test_a_mail_apps_draft_with_half_typed_recipients_can_be_put_back(me):
    raw = letter(sender=me.account.address, to="a@x.test, gra", Cc="Grace Hopper")
    path = f"/v1/drafts/{(await me.add(raw, folder='drafts'))['id']}"
    assert (await me.http.put(path, json=await me.get(path))).is_success
    draft = await me.get(path)
    assert (draft["to"], draft["cc"]) == ([{"name": None, "email": "a@x.test"}], [])
    assert [(one["field"], one["text"]) for one in draft["unfinished"]] == [
        ("to", "gra"),
        ("cc", "Grace Hopper"),
    ]
