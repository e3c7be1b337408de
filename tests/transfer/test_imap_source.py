"""What an import is given by another IMAP server: a real Dovecot, and one with other habits."""

import secrets
from contextlib import contextmanager
from dataclasses import replace

import pytest

from loadtest.scenarios.dovecot.host import MASTER, hosting
from mailstore.errors import InvalidRequest, Unauthorized, Unavailable
from mailstore.mail.model.values import MAX_MESSAGE_BYTES
from mailstore.transfer.found import Choice, Collections, Listing, Marks, Position, Skipped
from mailstore.transfer.imap import client, reading
from mailstore.transfer.imap.login import Login, login_of
from mailstore.transfer.imap.source import read
from tests.support.api import letter
from tests.support.certificates import Pair
from tests.support.programs import APT, need
from tests.transfer.old_server import PASSWORD, Box, Mail, OldServer

pytestmark = pytest.mark.slow

SETTINGS = """
namespace inbox {
  prefix = INBOX.
  separator = .
}
namespace {
  type = public
  prefix = Public.
  separator = .
  location = maildir:$HOME/mail/public
  subscriptions = no
}
"""


class Taken:
    """All that the source gives, as for an account that has none of it."""

    def __init__(self, login):
        self.mail, self.numberings, self.others = {}, {}, []
        for item in read(login):
            if not isinstance(item, Listing):
                self.others.append(item)
                continue
            self.numberings[item.numbering.path] = item.numbering
            listed = {each.uid: each for each in item.messages}
            for got in item.fetch(list(listed)):
                if isinstance(got, tuple):
                    assert got[1] not in self.mail
                    self.mail[got[1]] = listed[got[0]]
                else:
                    self.others.append(got)
        self.marks = {raw: listed.marks for raw, listed in self.mail.items()}
        self.skipped = [f"{each.name} {each.reason}" for each in self.all(Skipped)]
        self.total = self.all(Position)[-1].total

    def all(self, kind):
        return [item for item in self.others if isinstance(item, kind)]

    def paths(self, field):
        return {path for each in self.all(Collections) for path in getattr(each, field)}


@pytest.fixture(autouse=True)
def _without_pauses(monkeypatch):
    monkeypatch.setattr(reading, "PAUSES", (0, 0, 0))


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    pair = Pair(directory := tmp_path_factory.mktemp("certificates"))
    (directory / "server.pem").write_bytes(pair.cert.read_bytes() + pair.key.read_bytes())
    pair.authority.cert_pem.write_to_path(directory / "authority.pem")
    return directory / "authority.pem"


@pytest.fixture(scope="module")
def host(authority):
    need("dovecot", f"{APT}dovecot-imapd dovecot-lmtpd")
    certificate = authority.with_name("server.pem")
    with hosting(form="maildir", certificate=certificate, settings=SETTINGS) as host:
        yield host


@pytest.fixture
def login(host):
    user = f"u{secrets.token_hex(4)}@example.com"
    return Login("127.0.0.1", host.dovecot.imap_port, False, user, host.dovecot.password)


@pytest.fixture
def imap(host, login):
    with host.dovecot.imap(login.user) as imap:
        yield imap


def append(imap, folder, raw, options=""):
    head = f"APPEND {folder} {options}".rstrip().encode()
    imap.ask(b"%b {%d+}\r\n%b" % (head, len(raw), raw))


def test_folders_lose_their_prefix_and_those_of_others_are_left_out(imap, login):
    made = ["Junk", '"Sent Messages"', "Sent", "Caf&AOk-.Deep", "Work", "work", "007", "Inbox"]
    for name in [*(f'"INBOX.{name.strip(chr(34))}"' for name in made), "Public.News"]:
        imap.ask(f"CREATE {name}".encode())
    imap.ask(b"SUBSCRIBE INBOX.Work")
    append(imap, "Public.News", letter("Everyone's"))
    append(imap, "INBOX.Junk", letter("Junk"))
    taken = Taken(login)

    holding_mail = {
        "Inbox",
        "Spam",
        "Sent",
        "Sent Messages",
        "Work",
        "work (2)",
        "007",
        "Inbox (2)",
    }
    assert taken.numberings.keys() == {(name,) for name in holding_mail} | {("Café", "Deep")}
    assert taken.paths("folders") - taken.paths("unsubscribed") == {("Inbox",), ("Work",)}
    assert set(taken.all(Choice)) == {
        Choice(("Junk",), "Spam"),
        Choice(("Sent Messages",), "Sent", lost_to=("Sent",)),
    }
    assert (taken.marks, taken.total) == ({letter("Junk"): Marks(("Spam",))}, 1)


def test_mail_comes_with_its_marks_and_the_source_stays_as_it_was(imap, login):
    flags = r'(\Seen \Flagged \Answered $Forwarded Holiday) " 7-Jul-1996 02:44:25 -0700"'
    append(imap, "INBOX", marked := letter("Marked", body="Grüße {3}\r\n)"), flags)
    append(imap, "INBOX", letter("Deleted"), r"(\Deleted \Draft)")
    status = b"STATUS INBOX (MESSAGES UNSEEN RECENT UIDNEXT UIDVALIDITY)"
    before, taken = imap.ask(status).splitlines()[0], Taken(login)

    inbox = ("Inbox",)
    assert taken.marks == {
        marked: Marks(inbox, (("Holiday",),), True, True, True, keywords=("$Forwarded",)),
        letter("Deleted"): Marks(inbox, draft=True, deleted=True),
    }
    assert (taken.mail[marked].uid, taken.mail[marked].received_at) == (1, 836732665)
    assert b"UIDNEXT 3 UIDVALIDITY %d" % taken.numberings[inbox].uid_validity in before
    assert b"RECENT 2" in before
    assert imap.ask(status).splitlines()[0] == before


def test_a_large_folder_with_gaps_is_listed_in_pieces(imap, login, monkeypatch):
    monkeypatch.setattr(reading, "PER_LISTING", 3)
    for n in range(1, 13):
        append(imap, "INBOX", letter(f"No. {n}"), r"(\Deleted)" * (n in (1, 4, 5, 12)))
    imap.ask(b"SELECT INBOX")
    imap.ask(b"EXPUNGE")
    listings = [item for item in read(login) if isinstance(item, Listing)]
    uids = [[each.uid for each in listing.messages] for listing in listings]
    assert uids == [[2, 3, 6], [7, 8, 9], [10, 11]]


def test_a_message_that_dovecot_cannot_read_is_named_and_the_rest_come(host, imap, login):
    for name in ("First", "Unreadable", "Last"):
        append(imap, "INBOX", letter(name))
    files = (host.home / "mail/example.com" / login.user.partition("@")[0]).glob("maildir/*/*")
    [file] = (each for each in files if each.is_file() and b"Unreadable" in each.read_bytes())
    file.chmod(0)
    taken = Taken(login)
    assert list(taken.mail) == [letter("First"), letter("Last")]
    [skipped] = taken.skipped
    assert skipped.startswith('the message with UID 2 in the folder "INBOX" was not given')
    assert taken.total == 3


def test_a_master_user_signs_in_over_either_kind_of_tls(host, imap, login, authority):
    append(imap, "INBOX", letter())
    master = replace(login, password=host.master_password, master=MASTER, authority=authority)
    implicit = replace(master, port=host.dovecot.imaps_port, implicit_tls=True)
    assert list(Taken(master).mail) == list(Taken(implicit).mail) == [letter()]
    with pytest.raises(InvalidRequest, match=r"certificate of 127\.0\.0\.1 is refused"):
        Taken(replace(implicit, authority=None))


def test_no_password_is_sent_in_the_clear_to_another_host(monkeypatch):
    monkeypatch.setattr(client, "is_loopback", lambda address: False)
    old = OldServer({})
    with old.running() as login, pytest.raises(InvalidRequest, match="does not offer STARTTLS"):
        Taken(login)
    assert old.heard == ["CAPABILITY", "STARTTLS"]


def test_a_refusal_does_not_repeat_the_password():
    with OldServer({}).running() as login, pytest.raises(Unauthorized) as caught:
        Taken(replace(login, user="eve"))
    assert str(caught.value) == "127.0.0.1 did not let eve sign in: Wrong: eve …"
    assert PASSWORD not in repr(login)


@pytest.mark.parametrize(
    "url",
    ["imaps://ada:hunter2@h", "imaps://", "imaps://h:x", "imaps://h/INBOX", "imap://[", "imap:h"],
)
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(InvalidRequest) as caught:
        login_of(url, "password")
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("user", ["ada@example.com", "ada%40example.com"])
def test_the_user_may_be_an_address(user):
    assert login_of(f"imaps://{user}@[::1]", "p") == Login("::1", 993, True, "ada@example.com", "p")


def test_gmails_mail_is_read_once_with_its_labels():
    def mail(id, labels, flags=""):
        return Mail(letter(str(id)), f"X-GM-MSGID {id} X-GM-LABELS ({labels}) FLAGS ({flags})")

    filed = mail(1, r'"\\Inbox" \Important \Sent Caf&AOk- "Work/To do" 2024', r"\Flagged")
    everything = {4: filed, 5: mail(2, r"\Sent"), 6: mail(3, ""), 7: mail(4, r"\Inbox")}
    boxes = {
        "INBOX": Box({1: filed}),
        "Caf&AOk-": Box({1: filed}),
        "Unused": Box(),
        "[Gmail]": Box(attributes=r"\Noselect"),
        "[Gmail]/Alle Nachrichten": Box(everything, r"\All"),
        "[Gmail]/Markiert": Box({1: filed}, r"\Flagged"),
        "[Gmail]/Papierkorb": Box({1: mail(4, ""), 2: mail(5, r"\Inbox Old")}, r"\Trash"),
    }
    old = OldServer(boxes, "IMAP4rev1 X-GM-EXT-1")
    with old.running() as login:
        taken = Taken(login)
        del boxes["[Gmail]/Alle Nachrichten"]
        with pytest.raises(InvalidRequest, match="Show in IMAP"):
            Taken(login)
    assert taken.marks == {
        letter("1"): Marks(("Inbox",), (("Café",), ("Work/To do",), ("2024",)), starred=True),
        letter("2"): Marks(("Sent",)),
        letter("3"): Marks(("Archive",)),
        letter("4"): Marks(("Inbox",)),
        letter("5"): Marks(("Trash",), (("Old",),)),
    }
    assert (taken.paths("tags"), taken.total) == ({("Café",), ("Unused",)}, 5)
    assert not taken.numberings["Archive",].is_folder


def test_cyrus_shares_all_that_is_outside_the_inbox():
    names = ["INBOX", "INBOX.Sent Items", "INBOX.Grüße", "user.bob", "user.bob.Sent", "news"]
    namespaces = '(("INBOX." ".")) (("user." ".")) (("" "."))'
    old = OldServer({name: Box() for name in names}, "IMAP4rev1 NAMESPACE", namespaces, ".")
    with old.running() as login:
        taken = Taken(login)
    assert taken.paths("folders") == {("Inbox",), ("Sent",), ("Grüße",)}
    assert taken.paths("unsubscribed") == set()


@contextmanager
def five_messages(before_body):
    """`before_body` also takes the server."""
    old = OldServer({"INBOX": Box({uid: Mail(letter(str(uid))) for uid in range(1, 6)})})
    old.before_body = lambda uid: before_body(old, uid)
    with old.running() as login:
        yield old, login


def test_a_connection_that_keeps_breaking_loses_nothing_and_repeats_nothing():
    breaks = [2, 2, 3, 5]

    def breaking(old, uid):
        if uid in breaks:
            breaks.remove(uid)
            raise OSError

    with five_messages(breaking) as (old, login):
        taken = Taken(login)
    assert (len(taken.mail), taken.skipped, old.bodies_sent) == (5, [], [1, 2, 3, 4, 5])


def test_a_server_that_stays_away_ends_the_import():
    def leaving(old, uid):
        old.capabilities = "IMAP4rev1\r\n* BYE Shutting down"
        raise OSError

    with five_messages(leaving) as (_, login), pytest.raises(Unavailable, match="Shutting down"):
        Taken(login)


def test_no_old_uid_is_asked_of_a_folder_that_was_renumbered_meanwhile():
    def renumbering(old, uid):
        if uid == 3 and old.boxes["INBOX"].uid_validity == 7:
            old.boxes["INBOX"].uid_validity = 8
            raise OSError

    with five_messages(renumbering) as (old, login):
        [skipped] = Taken(login).skipped
    assert "UIDVALIDITY changed" in skipped
    assert old.bodies_sent == [1, 2]


def test_mail_that_is_withheld_is_named_but_not_mail_that_was_expunged():
    def withholding(old, uid):
        if uid == 2:
            del old.boxes["INBOX"].mail[2]
            return b""
        if uid == 4:
            size = MAX_MESSAGE_BYTES + 1
            return b"* 4 FETCH (UID 4 BODY[] {%d}\r\n%b)\r\n" % (size, bytes(size))
        return b"* 1 FETCH (UID 1 BODY[] NIL)\r\n" if uid == 1 else None

    with five_messages(withholding) as (_, login):
        taken = Taken(login)
    assert (list(taken.mail), taken.total) == ([letter("3"), letter("5")], 4)
    assert sorted(each.replace(' in the folder "INBOX"', "") for each in taken.skipped) == [
        "the message with UID 1 was not given by the server (it sent nothing)",
        "the message with UID 4 is larger than the 50 MiB that a message may have",
    ]


def test_a_folder_that_will_not_open_or_lists_too_few_is_named():
    boxes = {"INBOX": Box({1: Mail(letter())}, unlisted=1), "Locked": Box(uid_validity=None)}
    with OldServer(boxes | {"Open": Box({9: Mail(letter("9"))})}).running() as login:
        taken = Taken(login)
    assert list(taken.mail) == [letter(), letter("9")]
    assert taken.skipped == [
        'the folder "INBOX" could not be read (the server counts 2 messages, and lists 1)',
        'the folder "Locked" could not be read (Locked)',
    ]
