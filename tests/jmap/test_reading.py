"""Email/get and Email/parse."""

from tests.support.api import letter
from tests.support.stores import embedded_only

MIXED = b"""\
From: =?iso-8859-1?q?Zo=EB?= <zoe@example.org>
To: Team: ann@example.com, "Ben B." <ben@example.com>;, cy@example.com
Subject: =?utf-8?q?Gr=C3=BC=C3=9Fe?=
 aus Bonn
Date: Tue, 1 Jul 2025 10:00:00 +0200
References: <a@example.org> (first)
 <b@example.org>
List-Post: <mailto:list@example.org> (the list), <https://example.org/post>
X-Note: one
X-Note: two
Content-Type: multipart/mixed; boundary=m

--m
Content-Type: multipart/alternative; boundary=a

--a
Content-Type: text/plain; charset=iso-8859-1
Content-Transfer-Encoding: quoted-printable

Caf=E9 au lait
--a
Content-Type: multipart/related; boundary=r

--r
Content-Type: text/html; charset=utf-8

<p>Hi <img src="cid:dot"></p>
--r
Content-Type: image/png
Content-ID: <dot>
Content-Transfer-Encoding: base64

AAEC
--r--
--a--
--m
Content-Type: message/rfc822
Content-Disposition: attachment; filename*=utf-8''%C3%A4lter.eml

Subject: Inner

Enclosed.
--m--
""".replace(b"\n", b"\r\n")


async def test_header_fields_in_every_form(jmap):
    team = [
        {"name": None, "email": "ann@example.com"},
        {"name": "Ben B.", "email": "ben@example.com"},
    ]
    alone = [{"name": None, "email": "cy@example.com"}]
    expected = {
        "from": [{"name": "Zoë", "email": "zoe@example.org"}],
        "to": team + alone,
        "cc": None,
        "subject": "Grüße aus Bonn",
        "sentAt": "2025-07-01T10:00:00+02:00",
        "references": ["a@example.org", "b@example.org"],
        "header:subject": " =?utf-8?q?Gr=C3=BC=C3=9Fe?=\r\n aus Bonn",
        "header:To:asGroupedAddresses": [
            {"name": "Team", "addresses": team},
            {"name": None, "addresses": alone},
        ],
        "header:List-Post:asURLs": ["mailto:list@example.org", "https://example.org/post"],
        "header:X-Note:asText": "two",
        "header:x-note:asText:all": ["one", "two"],
        "header:X-None:all": [],
    }
    id = await jmap.add(MIXED)
    assert await jmap.get("Email", id, *expected) == expected | {"id": id}
    for name, value in expected.items():  # alone, each may come from somewhere else
        assert (await jmap.get("Email", id, name))[name] == value
    assert await jmap.error("Email/get", properties=["header:From:asDate"]) == "invalidArguments"


async def test_list_fields_are_the_same_from_a_record_as_from_the_bytes(jmap):
    names = ("from", "to", "subject")
    for raw in [
        letter(),
        letter("x " * 400),
        letter(to=", ".join(f"p{n}@example.org" for n in range(30))),
        letter(sender="a@example.org, b@example.org"),
        letter("Cafe\u0301  and\ttea", sender="Zoe\u0308 <z@example.org>"),
        letter("", to=""),
        *(before + letter() for before in (b"\xef\xbb\xbf", b"\r\n", b"From a Tue Jul 1\r\n")),
        letter(to="undisclosed-recipients:;"),
        b"Subject: One\r\nSubject: Two\r\nTo: a@example.org\r\nTo: b@example.org\r\n\r\n",
        b"Date: Tue, 1 Jul 2025 10:00:00 +0200\r\n\r\nNothing else.",
    ]:
        id = await jmap.add(raw)
        from_bytes = await jmap.get("Email", id, *names, "headers")
        del from_bytes["headers"]
        assert await jmap.get("Email", id, *names) == from_bytes, raw
        assert (await jmap.get("Email", id, *names, "cc")).items() >= from_bytes.items(), raw


async def test_parts_are_sorted_into_text_html_and_attachments(jmap):
    email = await jmap.get("Email", await jmap.add(MIXED), fetchAllBodyValues=True)
    [text], [html], [image, enclosed] = email["textBody"], email["htmlBody"], email["attachments"]
    assert email["bodyValues"][text["partId"]]["value"] == "Café au lait"
    assert email["bodyValues"][html["partId"]]["value"] == '<p>Hi <img src="cid:dot"></p>'
    assert (image["cid"], image["size"], enclosed["name"]) == ("dot", 3, "älter.eml")
    assert await jmap.download(image["blobId"]) == b"\0\1\2"
    assert await jmap.download(email["blobId"]) == MIXED

    asked = {"blobIds": [enclosed["blobId"], image["blobId"], "none"]}
    outcome = await jmap.call("Email/parse", **asked)
    assert (outcome["notParsable"], outcome["notFound"]) == ([image["blobId"]], ["none"])
    inner = outcome["parsed"][enclosed["blobId"]]
    assert inner["subject"] == "Inner"
    assert await jmap.download(inner["textBody"][0]["blobId"]) == b"Enclosed."


@embedded_only
async def test_value_is_cut_at_no_character_and_in_no_tag(jmap):
    id = await jmap.add(MIXED)
    for most, expected in ((4, ["Caf", "<p>H"]), (12, ["Café au lai", "<p>Hi "])):
        email = await jmap.get("Email", id, fetchAllBodyValues=True, maxBodyValueBytes=most)
        assert [each["value"] for each in email["bodyValues"].values()] == expected
        assert all(each["isTruncated"] for each in email["bodyValues"].values())


async def test_destroyed_mail_cannot_be_downloaded(me, jmap):
    email = await jmap.get("Email", await jmap.add(MIXED))
    await jmap.call("Email/set", destroy=[email["id"]])
    for blob in (email["blobId"], email["textBody"][0]["blobId"]):
        assert (await me.http.get(f"/jmap/download/{me.account.id}/{blob}/x")).status_code == 404
