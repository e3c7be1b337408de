import ssl

import pytest
import trustme
from aiosmtpd.smtp import AuthResult

from mailstore.errors import InvalidRequest
from mailstore.service.outgoing.relay import parse_relay, submit
from tests.support.post import Relay

RAW = b"Subject: Hello\r\n\r\n.\r\n..two dots\r\n"
PASSWORD = "s3cr:t/@"
SIGN_IN = "ada:s3cr%3At%2F%40@"

# aiosmtpd warns of its own use of an attribute at each AUTH.
pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data")


async def send(url, *recipients, raw=RAW):
    recipients = recipients or ["grace@elsewhere.test"]
    [attempt] = [one async for one in submit(parse_relay(url), "ada@here.test", recipients, raw)]
    return attempt.outcomes


def statuses(outcomes):
    return [outcome.status for outcome in outcomes]


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def trusting(authority, tmp_path):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return f"?tls_ca={tmp_path / 'ca.pem'}"


def certified(authority, name="127.0.0.1"):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(context)
    return context


class Passwords(list):
    """An authenticator that keeps what it is offered."""

    def __call__(self, server, session, envelope, mechanism, offered):
        self.append(offered.password.decode())
        return AuthResult(success=self[-1] == PASSWORD, handled=False)


@pytest.mark.parametrize("raw", [RAW, b".\r\n" + (b"." * 900 + b"\r\n") * 1000])
async def test_relay_gets_the_exact_bytes(raw):
    async with Relay().running() as relay:
        assert statuses(await send(relay.url, raw=raw)) == ["sent"]
    assert [(one.mail_from, one.content) for one in relay.received] == [("ada@here.test", raw)]


async def test_each_recipient_has_an_outcome_of_its_own():
    refusals = {"b@x.test": "550 No such user", "c@x.test": "451 Later"}
    async with Relay(refusals=refusals).running() as relay:
        outcomes = await send(relay.url, "a@x.test", "b@x.test", "c@x.test")
    assert statuses(outcomes) == ["sent", "failed", "pending"]
    assert "550 No such user" in outcomes[1].detail
    assert relay.recipients == ["a@x.test"]


@pytest.mark.parametrize(("reply", "status"), [("554 Spam", "failed"), ("452 Full", "pending")])
async def test_refused_message_is_sent_to_nobody(reply, status):
    async with Relay(refusals={"DATA": reply, "b@x.test": "451 Later"}).running() as relay:
        assert statuses(await send(relay.url, "a@x.test", "b@x.test")) == [status, "pending"]


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ("552 5.5.3 Too many recipients", "pending"),
        ("552 Too many recipients", "pending"),
        ("552 5.2.2 Mailbox full", "failed"),
    ],
)
async def test_too_many_recipients_is_no_refusal(reply, status):
    async with Relay(refusals={"b@x.test": reply}).running() as relay:
        assert statuses(await send(relay.url, "a@x.test", "b@x.test")) == ["sent", status]
        relay.refusals = {"DATA": reply}
        assert statuses(await send(relay.url)) == ["failed"]


async def test_mail_waits_for_a_relay_that_is_down():
    assert statuses(await send(Relay().url)) == ["pending"]


async def test_eight_bit_text_needs_8bitmime():
    async with Relay().running(enable_SMTPUTF8=False, decode_data=True) as relay:
        [outcome] = await send(relay.url, raw="Subject: Hi\r\n\r\nGrüße\r\n".encode())
    assert (outcome.status, relay.received) == ("failed", [])
    assert "8BITMIME" in outcome.detail


@pytest.mark.parametrize(("smtputf8", "status"), [(True, "sent"), (False, "failed")])
async def test_international_address_needs_smtputf8(smtputf8, status):
    async with Relay().running(enable_SMTPUTF8=smtputf8) as relay:
        assert statuses(await send(relay.url, "δοκιμή@x.test", "a@x.test")) == [status, "sent"]
    assert relay.received[0].smtp_utf8 == smtputf8


@pytest.mark.parametrize("scheme", ["smtp", "smtp+starttls", "smtps"])
async def test_password_goes_over_verified_tls(authority, trusting, scheme):
    options = {"tls_context": certified(authority), "require_starttls": True}
    if scheme == "smtps":
        options = {"ssl": certified(authority), "auth_require_tls": False}
    passwords = Passwords()
    async with Relay().running(authenticator=passwords, **options) as relay:
        outcomes = await send(f"{scheme}://{SIGN_IN}127.0.0.1:{relay.port}{trusting}")
    assert (statuses(outcomes), passwords) == (["sent"], [PASSWORD])


@pytest.mark.parametrize("fault", ["unknown authority", "other name", "no STARTTLS"])
async def test_nothing_is_told_to_a_relay_that_cannot_be_verified(authority, trusting, fault):
    context = {
        "unknown authority": certified(trustme.CA()),
        "other name": certified(authority, "other.test"),
        "no STARTTLS": None,
    }[fault]
    passwords = Passwords()
    options = {"tls_context": context, "authenticator": passwords, "auth_require_tls": False}
    async with Relay().running(**options) as relay:
        outcomes = await send(f"smtp+starttls://{SIGN_IN}127.0.0.1:{relay.port}{trusting}")
    assert (statuses(outcomes), passwords, relay.received) == (["pending"], [], [])


async def test_wrong_password_keeps_the_mail_waiting_and_is_not_shown():
    async with Relay().running(authenticator=Passwords(), auth_require_tls=False) as relay:
        url = f"smtp://ada:mistyped@127.0.0.1:{relay.port}"
        [outcome] = await send(url)
    assert outcome.status == "pending"
    assert "password" in outcome.detail
    assert "mistyped" not in outcome.detail + repr(parse_relay(url))


def test_only_loopback_goes_without_tls():
    hosts = ["127.0.0.1", "[::1]", "localhost", "mail.example.test", "127.0.0.1.example.test"]
    security = [parse_relay(f"smtp://{host}").security for host in hosts]
    assert security == ["none", "none", "none", "starttls", "starttls"]


@pytest.mark.parametrize(
    "url",
    [
        "127.0.0.1:25",
        "http://ada:secret@127.0.0.1:25",
        "smtp://ada:secret",
        "smtp://ada:1/secret@127.0.0.1",
        "smtp://ada:1#secret@127.0.0.1",
        "smtp://ada:secret@127.0.0.1?verify=no",
        "smtp://ada:secret@127.0.0.1?tls_ca=/missing",
    ],
)
def test_mistyped_relay_is_refused_without_showing_the_password(url):
    with pytest.raises(InvalidRequest) as refusal:
        parse_relay(url)
    assert "secret" not in str(refusal.value)
