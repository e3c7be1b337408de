"""What a reply or a forward is filled in with."""

import secrets
from email.message import EmailMessage
from pathlib import Path

import pytest

from mailstore.accounts import lifecycle
from tests.support.api import letter, problem_of

CASES = Path(__file__).parents[1] / "mail-cases"


def case(name, person):
    return (CASES / name).read_bytes().replace(b"ada@example.com", person.account.address.encode())


async def sent(me, **body):
    answer = await me.post("/v1/send", {"to": [{"email": me.account.address}]} | body)
    await me.finished(answer["task"])
    return await me.get(f"/v1/messages/{answer['id']}", images="remote")


async def reply(me, raw, **params):
    """Its sender and its recipients."""
    draft = await me.post("/v1/drafts", {"reply_to_id": (await me.add(raw, **params))["id"]})
    return draft["message"]["from"]["email"], [one["email"] for one in draft["message"]["to"]]


@pytest.fixture
async def domain(me, engine):
    """All of its mail is caught for `me`."""
    domain = f"{secrets.token_hex(6)}.test"
    await lifecycle.add_alias(engine, me.account.id, f"@{domain}")
    return domain


async def test_forward_keeps_links_and_embedded_images(me):
    forward = await sent(me, forward_id=(await me.add(case("forward-html.eml", me)))["id"])
    assert 'href="https://rail.example.com/t/77"' in forward["html"]
    assert f'src="/v1/messages/{forward["id"]}/attachments/1"' in forward["html"]
    assert "Nora Berg &lt;nora@example.com&gt;" in forward["html"]
    assert [file["inline"] for file in forward["attachments"]] == [True]


async def test_forward_of_mail_with_a_stub_for_text_has_the_whole_body(me):
    original = EmailMessage()
    original.set_content("See HTML.")
    cell = "<td>Your train leaves from platform nine at noon</td>"
    page = f"<style>td{{color:red}}</style><table><tr>{cell}</table><img src=https://a.test/i.png>"
    original.add_alternative(f"{page}<script>x()</script>", subtype="html")
    forward = await sent(me, forward_id=(await me.add(original.as_bytes()))["id"], comment="<FYI>")
    assert forward["text"].startswith("<FYI>\n\n-----")
    assert "platform nine" in forward["text"]
    for kept in ("&lt;FYI&gt;", cell, "color:red", "https://a.test/i.png"):
        assert kept in forward["html"]
    assert b"x()" not in (await me.http.get(f"/v1/messages/{forward['id']}/raw")).content


async def test_saved_forward_takes_a_new_comment_after_its_original_is_gone(me):
    original = await me.add(case("forward-html.eml", me))
    comment = "Old &amp; <br>\n\n---------- Forwarded message ----------\n"
    body = {"forward_id": original["id"], "to": [{"email": me.account.address}]}
    draft = await me.post("/v1/drafts", body | {"comment": comment})
    path = f"/v1/drafts/{draft['id']}"
    assert (await me.get(path))["comment"] == comment
    await me.delete(f"/v1/messages/{original['id']}")
    assert (await me.http.put(path, json=body | {"comment": "New"})).is_success
    forward = await sent(me, draft_id=draft["id"], to=None)
    assert "Old" not in forward["text"] + forward["html"]
    assert (forward["text"].count("Forwarded"), forward["text"][:5]) == (1, "New\n\n")
    assert "rail.example.com" in forward["html"]
    assert len(forward["attachments"]) == 1


async def test_forward_that_is_read_can_be_saved_back(me):
    original = await me.add(case("forward-html.eml", me))
    draft = await me.post("/v1/drafts", {"forward_id": original["id"], "comment": "See"})
    path = f"/v1/drafts/{draft['id']}"
    body = {name: value for name, value in (await me.get(path)).items() if name not in draft}
    assert (await me.http.put(path, json=body)).is_success
    assert (await me.get(path))["html"] == body["html"]
    refused = await me.http.put(path, json=body | {"comment": "Another"})
    assert problem_of(refused) == (422, "invalid_request")


async def test_reply_to_a_contact_form_goes_to_its_visitor(me):
    raw = case("reply-to-contact-form.eml", me)
    assert await reply(me, raw) == (me.account.address, ["vic@example.com"])


async def test_reply_to_ones_own_mail_goes_to_its_other_recipients(me, domain):
    own = f"sales@{domain}"
    raw = letter(sender=own, to=f"bo@x.test, {me.account.address}")
    assert await reply(me, raw) == (own, ["bo@x.test"])
    raw = letter(sender=own, to="bo@x.test", Reply_To="team@x.test")
    assert await reply(me, raw, folder="sent") == (own, ["bo@x.test"])


async def test_reply_comes_from_the_address_that_was_written_to(site, me, domain):
    colleague, shop = (await site.person(f"bo@{domain}")).account.address, f"shop@{domain}"
    suffixed = me.account.address.replace("@", "+news@")
    for raw, sender in [
        (letter(to=f"{colleague}, {shop}"), shop),
        (letter(to="list@x.test", Delivered_To=shop), shop),
        (letter(to=suffixed), suffixed),
        (letter(to=colleague), me.account.address),
    ]:
        assert await reply(me, raw) == (sender, ["ann@example.org"])


async def test_unfinished_draft_keeps_what_it_lacks_and_is_not_sent(me):
    unfinished = [{"field": "bcc", "text": "jörg at  home"}, {"field": "attachments", "text": "a"}]
    body = {"to": [{"email": me.account.address}], "unfinished": unfinished}
    draft = await me.post("/v1/drafts", body)
    assert (await me.get(f"/v1/drafts/{draft['id']}"))["unfinished"] == unfinished
    for request in ({"draft_id": draft["id"]}, body):
        assert problem_of(await me.http.post("/v1/send", json=request)) == (422, "invalid_request")
    assert await me.walk() == [draft["message"]]
