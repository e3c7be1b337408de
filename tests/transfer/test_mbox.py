import io
import mailbox

import pytest

from mailstore.mail.model.values import MAX_MESSAGE_BYTES
from mailstore.transfer.disk.streams import Stream
from mailstore.transfer.formats import mbox as format
from mailstore.transfer.found import Marks
from tests.transfer.mailboxes import CASES, ENVELOPE, Read, mail, mbox, read_file, tags


@pytest.mark.parametrize(
    "body",
    [
        "\nFrom Monday on the shop opens at nine.\nBring the receipt.\n",
        "\nFrom Wikipedia\nhttps://example.org/\n",
        "\nFrom the list below\nNote: prices change\n",
        "\nFrom Wikipedia\nNote: prices change\n",
        "Copied\nFrom mara@example.org\nSubject: prices\n",
        "Copied\nFrom here\nNote: prices change\n",
        "\nFrom mara@example.org Mon Mar  4 09:00:00 2024\nsays the log.\n",
    ],
)
def test_a_from_line_in_a_body_starts_no_message(tmp_path, body):
    messages = [mail("one", body=body), mail("two")]
    assert read_file(tmp_path, "mail", mbox(*messages)).raws == messages


@pytest.mark.parametrize(
    "envelope",
    [
        b"From - Mon Mar 04 09:00:00 2024",
        b"From 1844000000000000000@xxx",
        b"From mara at example.org  Mon Mar  4 09:00:00 2024",
        b"From mara@example.org Mon, 4 Mar 2024 09:00:00 +0000",
        b"From - ",
        b"From ",
    ],
)
def test_every_programs_envelope_starts_a_message(tmp_path, envelope):
    messages = [mail("one"), mail("two")]
    content = b"".join(envelope + b"\n" + message + b"\n" for message in messages)
    assert read_file(tmp_path, "mail", content).raws == messages


@pytest.mark.parametrize(
    "envelope", [b"From - ", b"From -", b"From mara@example.org", ENVELOPE[:-1]]
)
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_an_envelope_needs_no_blank_line_before_it(tmp_path, envelope, newline):
    messages = [mail(n).replace(b"\n", newline) for n in range(3)]
    content = b"".join(envelope + newline + message for message in messages)
    assert read_file(tmp_path, "mail", content).raws == messages


def counted(subject, body, length=None):
    return mail(subject, f"Content-Length: {len(body) if length is None else length}", body=body)


QUOTED_MBOX = f"See:\n\n{mbox(mail('inner', body='>From me'), mail('inner')).decode()}The end.\n"


@pytest.mark.parametrize("gap", [b"", b"\n"])
def test_a_content_length_keeps_unescaped_envelopes_in_their_message(tmp_path, gap):
    messages = [counted("one", QUOTED_MBOX), mail("two"), counted("last", QUOTED_MBOX * 9000)]
    content = b"".join(ENVELOPE + message + gap for message in messages)
    assert read_file(tmp_path, "mail", content).raws == messages


@pytest.mark.parametrize("length", [0, 3, 20, 90, 10**6, 10**11])
def test_a_wrong_content_length_joins_and_cuts_nothing(tmp_path, length):
    messages = [counted("one", "Hello.\n", length), mail("two"), mail("three")]
    assert read_file(tmp_path, "mail", mbox(*messages)).raws == messages


def test_a_senders_content_length_swallows_no_message_of_an_export(tmp_path):
    def entry(raw):
        return b"".join(format.exported(raw, Marks(), 0))

    messages = [counted("one", "Hello.\n", len(b"Hello.\n\n" + entry(mail("two")))), mail("two")]
    assert read_file(tmp_path, "mail", b"".join(map(entry, messages))).raws == messages


def test_one_level_of_escaping_is_undone(tmp_path):
    content = mbox(mail("one", body=">From a\n>>From b\nx >From c\n"))
    assert read_file(tmp_path, "one.mbox", content).raws == [
        mail("one", body="From a\n>From b\nx >From c\n")
    ]


@pytest.mark.parametrize("size", [1, 2, 3, 7, 64, 1301])
def test_where_reads_end_does_not_matter(size):
    messages = [mail(n, body="x" * 37 * n + "\n") for n in range(60)]
    messages[30] = counted("long", QUOTED_MBOX * 20)
    file = io.BytesIO(mbox(*messages))
    stream = Stream("mail", lambda wanted: file.read(min(size, wanted)))
    stream.peek = lambda _: ENVELOPE  # or the first read would take in the whole file
    assert [
        format.message(e.take(), is_escaped=e.is_escaped) for e in format.split(stream)
    ] == messages


def test_an_mbox_that_python_wrote_gives_its_messages(tmp_path):
    messages = [mail("lf", body="From me\n"), mail("crlf").replace(b"\n", b"\r\n")]
    box = mailbox.mbox(tmp_path / "mail")
    for message in messages:
        box.add(message)
    box.close()
    assert Read(tmp_path / "mail").raws == messages


@pytest.mark.parametrize("name", ["00001.abc.txt", "saved.eml", "17"])
def test_a_message_saved_with_its_envelope_loses_only_that_line(tmp_path, name):
    raw = mail("one", body=">From a\n\nFrom home recordings to mp3s\nand more\n\n\n")
    (tmp_path / name).write_bytes(ENVELOPE + raw)
    [found] = Read(tmp_path).found
    assert (found.raw, found.marks.folder) == (raw, ())


def test_an_mbox_is_split_whatever_its_name(tmp_path):
    assert len(read_file(tmp_path, "mail.eml", mbox(mail("one"), mail("two"))).found) == 2


@pytest.mark.parametrize(
    "date",
    ["Mon Mar  4 09:00:00 2024", "Mon Mar 04 10:30:00 +0130 2024", "Mon Mar 04 08:30 -0030 2024"],
)
def test_the_envelope_gives_the_time_of_the_file(tmp_path, date):
    [found] = read_file(tmp_path, "a.mbox", f"From - {date}\n".encode() + mail("one")).found
    assert found.file_time == 1709542800


@pytest.mark.slow
def test_a_message_that_is_too_large_is_named_and_its_neighbours_are_read(tmp_path):
    large = [mail("large", body="x" * (MAX_MESSAGE_BYTES + extra)) for extra in (0, 2**24)]
    read = read_file(tmp_path, "mail", mbox(mail("one"), *large, mail("four")))
    assert read.raws == [mail("one"), mail("four")]
    assert read.skipped == [
        f"message {n} of {tmp_path}/mail is larger than the 50 MiB that a message may have"
        for n in (2, 3)
    ]


@pytest.mark.parametrize(
    ("headers", "marks"),
    [
        (["Status: RO", "X-Status: AF"], Marks(seen=True, starred=True, answered=True)),
        (["X-Status: T"], Marks(draft=True)),
        (["status: O", "x-status: D"], Marks(folder=("Trash",))),
        (["Status: Rejected", "X-Status: Draft"], Marks()),
        (
            ["X-Keywords: NotJunk $Forwarded Caf&AOk- todo"],
            Marks(tags=tags("Café", "todo"), keywords=("NotJunk", "$Forwarded")),
        ),
        (["X-Keywords: to do, done"], Marks(tags=tags("to do", "done"))),
        (
            ["X-Mozilla-Status: 0003", "X-Mozilla-Keys: $label2 nonjunk caf=c3=a9  ", "Status: F"],
            Marks(tags=tags("Work", "café"), seen=True, answered=True, keywords=("nonjunk",)),
        ),
        (["X-Mozilla-Status: 0000", "X-Mozilla-Status2: 00200000"], Marks(folder=("Trash",))),
        (["X-Mozilla-Status: none"], Marks()),
        (["X-Mozilla-Status: 0000", "X-Gmail-Labels: Spam,Old"], Marks()),
        (["X-Gmail-Labels: Sent", "X-Mozilla-Status: 0008"], Marks(("Sent",), seen=True)),
        (["X-GM-THRID: 1"], Marks(("Archive",), seen=True)),
        (["X-Gmail-Labels: Sent,Inbox,Unread,Starred"], Marks(("Inbox",), starred=True)),
        (["X-Gmail-Labels: Inbox,Trash,Junk,Unread"], Marks(("Trash",), tags("Junk"))),
        (
            ["X-Gmail-Labels: =?UTF-8?Q?Posteingang,Ge=C3=B6ffnet,Kategorie_Foren,B=C3=BCro?="],
            Marks(("Inbox",), tags("Büro"), seen=True),
        ),
    ],
)
def test_flags_and_labels_are_read_from_the_headers(tmp_path, headers, marks):
    assert read_file(tmp_path, "a.mbox", mbox(mail("one", *headers))).marks == {"one": marks}


def test_a_body_sets_no_flags(tmp_path):
    content = mbox(mail("one", body="X-Mozilla-Status: 0008\nStatus: R\n"))
    assert read_file(tmp_path, "a.mbox", content).marks == {"one": Marks()}


def test_an_imap_servers_note_to_itself_is_not_mail(tmp_path):
    note = mail(
        "DON'T DELETE THIS MESSAGE -- FOLDER INTERNAL DATA", "X-IMAP: 1031314884 0000000013"
    )
    assert list(read_file(tmp_path, "a.mbox", mbox(note, mail("one"))).marks) == ["one"]


def test_a_sender_cannot_pose_as_an_export(tmp_path):
    raw = mail("one", "X-Mailstore: lines=3; received=1; flags=F")
    [found] = read_file(tmp_path, "a.mbox", mbox(raw)).found
    assert (found.raw, found.marks, found.received_at) == (raw, Marks(), None)


def test_takeout_and_thunderbird_keep_stars():
    starred = [
        subject
        for name in ("takeout.mbox", "thunderbird.mbox")
        for subject, marks in Read(CASES / name).marks.items()
        if marks.starred
    ]
    assert starred == ["Soup recipe", "Tickets", "Dentist"]
