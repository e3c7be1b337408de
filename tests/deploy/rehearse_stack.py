"""All of compose.yaml at work, as the internet meets it. The last test leaves one node.

It takes minutes and needs root, so it runs only when named.
"""

import os
import secrets
import signal
import smtplib
import socket
import ssl
from contextlib import ExitStack, suppress
from email.utils import formatdate

import httpx
import pytest

from tests.deploy.apps import POP3S_PORT, Apps, Jmap
from tests.deploy.conftest import DOMAIN, HOST, set_up
from tests.deploy.containers import Containers, wait
from tests.deploy.internet import (
    FAR_DOMAIN,
    FAR_SERVER,
    OWN_ADDRESS,
    STRANGER,
    VISITOR,
    running_internet,
)
from tests.support.api import letter, problem_of
from tests.support.programs import need
from tests.support.servers import PATIENCE

pytestmark = [pytest.mark.cassandra, pytest.mark.slow]

NODES = ("cassandra1", "cassandra2", "cassandra3")
AUTHORITY = "caddy.volume/pki/authorities/local/root.crt"
ADA = {"address": f"ada@{DOMAIN}", "password": secrets.token_hex(8)}
BOB = f"bob@{FAR_DOMAIN}"


def succeed(done):
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def containers(deploy):
    if os.geteuid():
        pytest.skip("only root can make namespaces")
    for program in ("caddy", "postfix", "rspamd"):
        need(program, f"apt-get install {program}")
    containers = Containers(deploy)
    try:
        containers.wire()
        yield containers
    finally:
        containers.remove()


@pytest.fixture(scope="module")
def far_server(containers):
    with running_internet(containers, set_up(containers.directory, DOMAIN, HOST).stdout) as server:
        yield server


@pytest.fixture(scope="module")
def stack(containers, far_server):
    """As `docker compose up`, with POP3 added as the manual says, and an account."""
    with (containers.directory / "rspamd/override.d/options.inc").open("a") as options:
        options.write("disable_hyperscan = true;\n")  # compiling its patterns takes half a minute
    # Caddy 2.6 would leave a name that is not public to the on-demand rule, which refuses it.
    caddyfile, site = containers.directory / "Caddyfile", "{$MAIL_HOST} {\n"
    caddyfile.write_text(caddyfile.read_text().replace(site, f"{site}\ttls internal\n"))
    for name in (*NODES, "valkey", "rspamd", "postfix", "caddy", "certificate"):
        containers.start(name)
    wait(lambda: all(map(containers.is_healthy, NODES)))
    succeed(containers.run("roles"))
    succeed(containers.run("migrate"))
    containers.start("mailstore", MAILSTORE_POP3S=f"{containers.address('mailstore')}:{POP3S_PORT}")
    add = ("account", "add", ADA["address"], "--password-stdin")
    succeed(containers.run("migrate", *add, input=ADA["password"]))
    wait(lambda: containers.is_healthy("mailstore"))
    wait(lambda: "(rspamd_proxy)" in containers.log("rspamd"))
    return containers


@pytest.fixture
def browser(stack):
    """Makes clients that reach Caddy from some address."""
    authority = stack.directory / AUTHORITY

    def name_the_site(request):
        request.extensions["sni_hostname"] = HOST

    def from_address(address):
        trust = ssl.create_default_context(cafile=authority)
        client = httpx.Client(
            base_url=f"https://{stack.address('caddy')}",
            headers={"Host": HOST},
            transport=httpx.HTTPTransport(verify=trust, local_address=address),
            event_hooks={"request": [name_the_site]},
            timeout=PATIENCE,
        )
        return clients.enter_context(client)

    with stack.on_the_internet(), ExitStack() as clients:
        yield from_address


@pytest.fixture
def ada(browser):
    client = browser(VISITOR)
    client.headers["Authorization"] = (
        f"Bearer {client.post('/v1/sessions', json=ADA).json()['token']}"
    )
    return client


@pytest.fixture
def apps(stack, browser):
    """Once the server shows Caddy's certificate."""
    trust = ssl.create_default_context(cafile=stack.directory / AUTHORITY)
    trust.check_hostname = False  # it is reached by its address
    apps = Apps(stack.address("mailstore"), trust, **ADA)

    def signs_in():
        with suppress(ssl.SSLCertVerificationError), apps.imap():
            return True

    wait(signs_in)
    return apps


@pytest.fixture(scope="module")
def one_node_dead(stack):
    stack.stop(NODES[2], signal.SIGKILL)


def send_in(stack, raw, *, source, sender, to=ADA["address"]):
    name = HOST if source == OWN_ADDRESS else f"mx.{FAR_DOMAIN}"
    with smtplib.SMTP(stack.address("postfix"), 25, name, PATIENCE, (source, 0)) as smtp:
        smtp.sendmail(sender, [to], raw)


def proper_letter(subject, sender):
    id = f"<{secrets.token_hex(8)}@{FAR_DOMAIN}>"
    return letter(subject, sender=sender, to=ADA["address"], Date=formatdate(), Message_ID=id)


def prepared(client, subject):
    """The full message, and its headers by name."""
    query = {"q": f'in:anywhere -in:sent subject:"{subject}"'}
    [found] = wait(lambda: client.get("/v1/messages", params=query).json()["items"])
    message = client.get(f"/v1/messages/{found['id']}").json()
    return message, {header["name"]: header["value"] for header in message["headers"]}


def test_mail_from_outside_reaches_the_inbox_and_an_event_stream(stack, ada):
    with ada.stream("GET", "/v1/events") as stream:
        states = (line for line in stream.iter_lines() if line.startswith("id:"))
        before = next(states)
        send_in(stack, proper_letter("Lunch", BOB), source=FAR_SERVER, sender=BOB)
        assert next(states) != before
    message, headers = prepared(ada, "Lunch")
    assert message["folder"] == "inbox"
    assert "spf=pass" in headers["Authentication-Results"]
    assert message["authentication"]["spf"]["result"] == "pass"


def test_forged_mail_goes_to_spam_unsigned_even_from_the_gateway(stack, ada):
    boss = f"boss@{DOMAIN}"
    send_in(stack, proper_letter("Pay", boss), source=str(stack.name_server), sender=boss)
    message, headers = prepared(ada, "Pay")
    assert message["folder"] == "spam"
    assert "DKIM-Signature" not in headers


@pytest.mark.parametrize(("to", "code"), [(f"nobody@{DOMAIN}", 550), (BOB, 554)])
@pytest.mark.usefixtures("browser")
def test_strangers_can_neither_relay_nor_write_to_nobody(stack, to, code):
    def verdict():
        with pytest.raises(smtplib.SMTPRecipientsRefused) as refusal:
            send_in(stack, letter(), source=str(stack.name_server), sender=BOB, to=to)
        return refusal.value.recipients[to][0]

    wait(lambda: verdict() != 450)
    assert verdict() == code


def test_users_of_the_host_cannot_deliver_sign_or_pose_as_a_node(stack):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.maximum_version = ssl.TLSVersion.TLSv1_2  # in 1.3 a refusal follows the handshake
    with stack.on_the_internet():  # which has the gateways' addresses, as the host does
        with smtplib.LMTP(stack.address("mailstore"), 2424, "host") as lmtp:
            lmtp.ehlo()
            lmtp.mail(BOB)
            assert lmtp.rcpt(ADA["address"])[0] == 451
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection((stack.address("rspamd"), 11332))
        with (
            socket.create_connection((stack.address("cassandra1", "back"), 7000)) as plain,
            pytest.raises((ssl.SSLError, ConnectionError)),
        ):
            context.wrap_socket(plain)


def test_sent_mail_has_a_signature_that_the_dns_records_bear_out(stack, ada, far_server):
    ada.post("/v1/send", json={"to": [{"email": BOB}], "subject": "Signed", "text": "Hello."})
    [sent] = wait(lambda: far_server.received)
    assert sent.rcpt_tos == [BOB]
    send_in(stack, sent.content, source=OWN_ADDRESS, sender=ADA["address"])  # for Rspamd to verify
    results = prepared(ada, "Signed")[1]["Authentication-Results"]
    assert all(f"{check}=pass" in results for check in ("dkim", "spf", "dmarc")), results


def use_every_protocol(stack, ada, apps, far_server, word):
    jmap = Jmap(ada, f"https://{HOST}")
    with jmap.events() as stream:
        send_in(stack, proper_letter(word, BOB), source=FAR_SERVER, sender=BOB)
        assert any("StateChange" in line for line in stream.iter_lines())
    raw = ada.get(f"/v1/messages/{prepared(ada, word)[0]['id']}/raw").content
    assert apps.found_by_imap(word) == raw
    assert apps.latest_by_pop3() == raw
    assert jmap.found(word) == raw
    assert jmap.download(jmap.upload(word.encode())) == word.encode()

    apps.put_script(word)
    assert word in [script["name"] for script in ada.get("/v1/scripts").json()["items"]]

    before = len(far_server.received)
    for starttls in (False, True):
        apps.submit(letter(f"Sent {starttls}", sender=apps.address, to=BOB), BOB, starttls=starttls)
    wait(lambda: len(far_server.received) == before + 2)
    assert all(b"DKIM-Signature:" in sent.content for sent in far_server.received[before:])


def test_every_protocol_is_served_under_caddys_certificate(stack, ada, apps, far_server):
    use_every_protocol(stack, ada, apps, far_server, "Picnic")


def test_mail_apps_are_told_the_published_ports(browser):
    assert "<port>993</port>" in browser(VISITOR).get("/mail/config-v1.1.xml").text


def test_behind_the_proxy_the_cookie_is_secure_and_other_sites_are_refused(browser):
    client = browser(VISITOR)
    ours = client.post("/v1/sessions", json=ADA, headers={"Origin": f"https://{HOST}"})
    assert "Secure" in ours.headers["Set-Cookie"]
    theirs = client.post("/v1/sessions", json=ADA, headers={"Origin": f"https://{FAR_DOMAIN}"})
    assert problem_of(theirs) == (403, "forbidden")


def test_behind_the_proxy_each_client_has_its_own_sign_in_limit(browser):
    stranger, guess = browser(STRANGER), ADA | {"password": "wrong"}
    answers = [
        stranger.post("/v1/sessions", json=guess, headers={"X-Forwarded-For": f"192.0.2.{n}"})
        for n in range(11)
    ]
    assert [answer.status_code for answer in answers] == [401] * 10 + [429]
    assert browser(VISITOR).post("/v1/sessions", json=ADA).status_code == 201


@pytest.mark.parametrize(
    ("credentials", "options", "problem"),
    [
        ("mailstore:hunter2@", "?tls_ca=/run/secrets/ca.pem", "password are missing or wrong"),
        ("", "?tls_ca=/run/secrets/ca.pem", "password are missing or wrong"),
        ("cassandra:cassandra@", "?tls_ca=/run/secrets/ca.pem", "password are missing or wrong"),
        ("mailstore:{STORE_PASSWORD}@", "", "cannot connect"),
    ],
)
def test_the_nodes_demand_a_password_and_tls(stack, credentials, options, problem):
    node = stack.address("cassandra1", "back")
    url = f"cassandra://{credentials.format(**stack.variables)}{node}/mailstore{options}"
    [line] = stack.run("migrate", "check", MAILSTORE_STORE=url).stderr.splitlines()
    assert problem in line
    assert "hunter2" not in line
    assert stack.variables["STORE_PASSWORD"] not in line


def test_a_second_start_finds_the_roles_made_and_the_cache_was_used(stack):
    succeed(stack.run("roles"))
    cli = ("redis-cli", "-h", stack.address("valkey", "back"), "pubsub", "channels")
    assert "NOAUTH" in stack.run("valkey", *cli).stdout
    channels = stack.run("valkey", *cli, REDISCLI_AUTH=stack.variables["CACHE_PASSWORD"]).stdout
    assert "mailstore:changed" in channels


@pytest.mark.usefixtures("one_node_dead")
def test_with_one_node_dead_every_protocol_goes_on(stack, ada, apps, far_server):
    use_every_protocol(stack, ada, apps, far_server, "Outage")
    succeed(stack.run("migrate", "check"))


@pytest.mark.usefixtures("one_node_dead")
def test_with_two_nodes_dead_it_is_unready_until_restarted_at_the_level_one(stack, ada):
    stack.stop(NODES[1], signal.SIGKILL)
    wait(lambda: not stack.is_healthy("mailstore"))
    assert stack.stop("mailstore", signal.SIGTERM) == 0
    stack.start("mailstore", MAILSTORE_READ_LEVEL="one", MAILSTORE_WRITE_LEVEL="one")
    wait(lambda: stack.is_healthy("mailstore"))
    assert ada.get("/v1/messages").status_code == 200
    assert ada.post("/v1/messages", content=letter()).status_code == 202
    assert stack.variables["STORE_PASSWORD"] not in stack.log("mailstore")
