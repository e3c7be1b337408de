"""The cases of tests/mail-cases/real, whose README says what each key of `expected.json` means."""

import json
import re
from hashlib import sha256
from pathlib import Path

import pytest

from tests.mime.samples import message, multipart, part
from tests.transfer.accounts import import_paths, paths, summaries

CASES = Path(__file__).parents[1] / "mail-cases" / "real"
EXPECTED = json.loads((CASES / "expected.json").read_bytes())


class Case:
    """A message in an account. Each key of `expected.json` is a method that checks its value."""

    def __init__(self, me, full):
        self.me, self.full = me, full

    async def subject(self, expected):
        assert self.full["subject"] == expected

    async def from_(self, expected):
        assert self.full["from"]["email"] == expected

    async def has_attachments(self, expected):
        assert self.full["has_attachments"] == expected

    async def text_contains(self, expected):
        assert_contains(self.full["text"], expected)

    async def text_lacks(self, expected):
        assert not [each for each in expected if each in self.full["text"]]

    async def html_contains(self, expected):
        assert_contains(self.full["html"], expected)

    async def shown_contains(self, expected):
        assert_contains(self.full["html"] or self.full["text"], expected)

    async def search_finds(self, queries):
        for q in queries:
            assert await found(self.me, q) == [self.full["id"]], q

    async def search_misses(self, queries):
        for q in queries:
            assert await found(self.me, q) == [], q

    async def attachment_names(self, expected):
        assert sorted(file["name"] for file in self.full["attachments"]) == sorted(expected)

    async def attachment_sha256(self, expected):
        assert [sha256(each.content).hexdigest() for each in await self._downloads()] == expected

    async def download_suffix(self, expected):
        assert expected in (await self._downloads())[0].headers["Content-Disposition"]

    async def same_thread_as(self, name):
        other = await self.me.add((CASES / name).read_bytes())
        assert (await self.me.get(url_of(self.full)))["thread_id"] == other["thread_id"]

    async def reply_goes_to(self, expected):
        reply = await drafted(self.me, reply_to_id=self.full["id"], text="Yes.")
        assert [one["email"] for one in reply["to"]] == expected

    async def forward_contains(self, expected):
        forward = await self._forward()
        assert_contains(forward["text"] + (forward["html"] or ""), expected)

    async def forward_html_contains(self, expected):
        assert_contains((await self._forward())["html"], expected)

    async def forward_attachments(self, expected):
        assert len((await self._forward())["attachments"]) == expected

    async def forward_raw_matches(self, patterns):
        raw = (await self.me.http.get(f"{url_of(await self._forward())}/raw")).text
        assert all(re.search(pattern, raw) for pattern in patterns)

    async def _forward(self):
        return await drafted(self.me, forward_id=self.full["id"])

    async def _downloads(self):
        return [await download(self.me, self.full, one["id"]) for one in self.full["attachments"]]


def assert_contains(text, expected):
    assert not [each for each in expected if each not in text], text


def url_of(message):
    return f"/v1/messages/{message['id']}"


async def added(me, raw):
    return await me.get(url_of(await me.add(raw)))


async def found(me, q):
    return [item["id"] for item in await me.walk(in_="all", q=q)]


async def download(me, message, attachment_id):
    response = await me.http.get(f"{url_of(message)}/attachments/{attachment_id}")
    return response.raise_for_status()


async def drafted(me, **composition):
    """The new draft, as a message."""
    draft = await me.post("/v1/drafts", composition)
    return await me.get(f"/v1/messages/{draft['message']['id']}")


@pytest.mark.parametrize("name", EXPECTED)
async def test_case_gives_its_expected_values(site, me, name):
    expected, path = EXPECTED[name], CASES / name
    if path.is_dir():
        await import_paths(site, me, path)
        folders = await paths(me, "folder")
        imported = [(one["subject"], folders[one["folder"]][-1]) for one in await summaries(me)]
        assert sorted(subject for subject, _ in imported) == sorted(expected["imported_subjects"])
        assert expected.get("folder_of", {}).items() <= set(imported)
        return
    raw = path.read_bytes().replace(b"ada@example.com", me.account.address.encode())
    case = Case(me, await added(me, raw))
    assert (await me.http.get(f"{url_of(case.full)}/raw")).content == raw
    for key, value in expected.items():
        await getattr(case, "from_" if key == "from" else key)(value)


async def test_an_attached_message_is_read_with_its_html_and_its_files(me):
    html = part(b"text/html", b'<p onclick="x()">The quince<img src="cid:a"></p>')
    image = part(b"image/png", b"PNG", b"Content-ID: <a>")
    inner = b"From: bo@example.org\r\nSubject: Trees\r\n" + multipart(b"related", html, image)
    attached = part(b"message/rfc822", inner, b"Content-Disposition: attachment")
    full = await added(me, multipart(b"mixed", message(body=b"See this."), attached))
    [file] = full["attachments"]
    shown = file["message"]
    assert (full["text"], file["download_name"]) == ("See this.", "Trees.eml")
    assert (shown["from"]["email"], shown["text"]) == ("bo@example.org", "The quince")
    assert (await download(me, full, shown["attachments"][0]["id"])).content == b"PNG"
    page = await me.http.get(f"{url_of(full)}/html", params={"attachment_id": "1"})
    assert f'<p>The quince<img src="{url_of(full)}/attachments/1.1"></p>' in page.text
    for absent in ("2", "1.1"):
        page = await me.http.get(f"{url_of(full)}/html", params={"attachment_id": absent})
        assert page.status_code == 404
    draft = await drafted(me, attachments=[{"source_id": full["id"], "attachment_id": "1.1"}])
    assert (await download(me, draft, "1")).content == b"PNG"


async def test_a_part_that_is_not_listed_keeps_its_id(me):
    full = await added(me, (CASES / "appledouble.eml").read_bytes())
    assert [file["id"] for file in full["attachments"]] == ["2"]
    assert (await download(me, full, "1")).content.startswith(b"\x00\x05\x16\x07")


async def test_a_draft_keeps_an_uploaded_invitation_as_it_is_and_with_its_method(me):
    calendar = (CASES / "calendar-only.eml").read_bytes().partition(b"BEGIN:")
    headers = {"Content-Type": "text/calendar"}
    upload = await me.http.post("/v1/uploads", content=b"".join(calendar[1:]), headers=headers)
    draft = await me.post("/v1/drafts", {"attachments": [{"upload_id": upload.json()["id"]}]})
    assert (await me.get(f"/v1/drafts/{draft['id']}"))["text"] == ""
    assert (
        "method=REQUEST" in (await me.http.get(f"/v1/messages/{draft['message']['id']}/raw")).text
    )


@pytest.mark.parametrize(
    ("content_type", "name"),
    [(b"message/rfc822", "Trees.eml"), (b"message/global; name=Plan", "Plan.eml")],
)
async def test_an_attached_message_of_8_bits_can_be_read_after_a_forward(me, content_type, name):
    inner = "From: bo@example.org\r\nSubject: Trees\r\n\r\nGrüße".encode()
    full = await added(me, multipart(b"digest", part(content_type, inner)))
    [file] = (await drafted(me, forward_id=full["id"]))["attachments"]
    assert (file["name"], file["message"]["text"]) == (name, "Grüße")


@pytest.mark.parametrize(("charset", "text"), [("iso-2022-jp", "会議"), ("koi8-r", "привет")])
async def test_a_forwarded_text_file_keeps_its_charset(me, charset, text):
    file = part(f"text/plain; name=a.txt; charset={charset}".encode(), text.encode(charset))
    full = await added(me, multipart(b"mixed", message(body=b"See this."), file))
    forward = await drafted(me, forward_id=full["id"])
    assert f"text/plain; charset={charset}" in (await me.http.get(f"{url_of(forward)}/raw")).text
