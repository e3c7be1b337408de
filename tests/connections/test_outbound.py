"""Requests go only to servers that these tests start. Other addresses are only classified."""

import socket
import ssl
from contextlib import asynccontextmanager
from ipaddress import ip_address, ip_network

import pytest
import trustme

from mailstore.connections import outbound
from mailstore.connections.outbound import Guard, Unreachable, checked_url, is_public, may_reach
from mailstore.errors import InvalidRequest
from tests.support.receivers import answering, receiving

ALLOWED = [ip_network("127.0.0.1/32")]
NOT_PUBLIC_4 = """0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.0 100.127.255.255 127.0.0.1 127.255.0.1
    168.63.129.16 169.254.169.254 172.16.0.0 172.31.255.255 192.0.0.170 192.168.1.1 198.19.0.1
    203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255"""
PUBLIC_4 = "1.2.3.4 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255"
NOT_PUBLIC_6 = """:: ::1 ::7f00:1 ::ffff:0:7f00:1 64:ff9b:1::102:304 100::1 2001::1 2001:db8::1
    2002:7f00:1:: fc00::1 fd00:ec2::254 fe80::1 fec0::1 ff02::1"""


def in_every_form(addresses):
    return [prefix + one for one in addresses.split() for prefix in ("", "::ffff:", "64:ff9b::")]


def test_addresses_are_classified_in_all_their_forms():
    private = [*in_every_form(NOT_PUBLIC_4), *NOT_PUBLIC_6.split()]
    public = [*in_every_form(PUBLIC_4), "2600::1", "2a00:1::1"]
    assert [one for one in private + public if is_public(ip_address(one))] == public


def test_an_allowed_network_opens_nothing_else_and_only_it_takes_plain_http():
    def reached(scheme):
        some = ("127.0.0.1", "::ffff:127.0.0.1", "64:ff9b::127.0.0.1", "127.0.0.2", "1.2.3.4")
        return [one for one in some if may_reach(ip_address(one), scheme, ALLOWED)]

    assert reached("http") == ["127.0.0.1", "::ffff:127.0.0.1"]
    assert reached("https") == ["127.0.0.1", "::ffff:127.0.0.1", "1.2.3.4"]


@pytest.mark.parametrize(
    "url",
    [
        *(f"https://{host}/" for host in ("127.0.0.1", "[::1]", "[::ffff:7f00:1]", "[fe80::1%lo]")),
        *(f"https://{host}/" for host in ("127.1", "2130706433", "0x7f000001", "0177.0.0.1", "0")),
        *(f"https://{host}/" for host in ("0X7F.0.0.1", "127.0.0.1.", "127。0。0。1", "%31.1")),
        *(f"https://{host}/" for host in ("", "a..test", "a b", "xn--", "a" * 64, "\ud800")),
        *("https://a:b@hook.test/", "https://hook.test:99999/", "https://hook.test/\r\nX: y"),
        *("http://hook.test/", "ftp://hook.test/", "hook.test", "https://a.test/" + "a" * 2000),
    ],
    ids=lambda url: ascii(url[:30]),
)
def test_a_url_that_could_never_be_posted_to_is_refused(url):
    with pytest.raises(InvalidRequest):
        checked_url(url, [])


def test_usual_urls_are_taken():
    for host in ("hook.test", "Hook.test.:8443", "1.2.3.4", "[2600::1]", "bücher.test", "1a.b2"):
        assert checked_url(f"https://{host}/a?b=c", []).raw_path == b"/a?b=c"


@asynccontextmanager
async def guarding(allowed):
    guard = Guard(allowed, at_once=2)
    try:
        yield guard
    finally:
        await guard.close()


async def post(url, allowed=ALLOWED):
    async with guarding(allowed) as guard:
        return await guard.post(url, {}, b"{}")


@pytest.fixture
def answers(monkeypatch):
    """What the resolver says of any name: a list of addresses for each look-up in turn."""
    answers = []

    def look_up(host, port, **options):
        if not answers:
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (one, 0)) for one in answers.pop(0)]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return answers


async def test_loopback_is_refused_by_default_and_reached_when_allowed():
    async with receiving() as receiver:
        for start in (
            "http://127.0.0.1",
            "https://127.0.0.1",
            "https://localhost",
            "https://127.1",
        ):
            with pytest.raises(Unreachable):
                await post(f"{start}:{receiver.port}/", allowed=[])
        assert receiver.connections == 0
        assert await post(receiver.url) == 204


async def test_a_name_is_looked_up_once_for_each_post_and_all_its_addresses_count(answers):
    answers += [["127.0.0.1"], ["127.0.0.1", "127.0.0.2"]]
    async with receiving() as receiver, guarding(ALLOWED) as guard:
        url = f"http://hook.test:{receiver.port}/"
        assert await guard.post(url, {}, b"{}") == 204
        with pytest.raises(Unreachable) as private:
            await guard.post(url, {}, b"{}")
        with pytest.raises(Unreachable) as unknown:
            await guard.post(url, {}, b"{}")
    assert str(private.value) == str(unknown.value)
    assert [headers["host"] for headers, _ in receiver.requests] == [f"hook.test:{receiver.port}"]


async def test_a_certificate_is_verified_against_the_name(answers, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("hook.test").configure_cert(tls)
    authority.cert_pem.write_to_path(trusted := tmp_path / "ca.pem")
    answers += [["127.0.0.1"]] * 3
    async with receiving(tls=tls) as receiver:
        with pytest.raises(Unreachable, match="certificate"):
            await post(f"https://hook.test:{receiver.port}/")
        monkeypatch.setenv("SSL_CERT_FILE", str(trusted))
        async with guarding(ALLOWED) as guard:
            assert await guard.post(f"https://hook.test:{receiver.port}/", {}, b"{}") == 204
            with pytest.raises(Unreachable, match="certificate"):
                await guard.post(f"https://other.test:{receiver.port}/", {}, b"{}")
    assert len(receiver.requests) == 1


async def test_neither_a_redirect_nor_a_proxy_is_followed(monkeypatch):
    async with receiving() as other, receiving(answering(307, f"Location: {other.url}")) as first:
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{other.port}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert await post(first.url) == 307
    assert other.connections == 0


async def test_an_endless_body_is_not_waited_for():
    async with receiving(answering(200, f"Content-Length: {10**12}") + b"more") as receiver:
        assert await post(receiver.url) == 200


@pytest.mark.parametrize(
    "answer", [b"classified\r\n\r\n", answering(200, "X: " + "classified" * 50_000)], ids=len
)
async def test_an_answer_that_is_not_http_or_too_large_is_not_shown(answer):
    async with receiving(answer) as receiver:
        with pytest.raises(Unreachable, match=r"^The answer was cut short, or was not HTTP\.$"):
            await post(receiver.url)


async def test_a_silent_server_is_given_up(monkeypatch):
    monkeypatch.setattr(outbound, "TIMEOUT", 0.2)
    async with receiving(None) as receiver:
        with pytest.raises(Unreachable, match="no answer"):
            await post(receiver.url)
