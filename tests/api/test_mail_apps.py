"""What apps are told about connecting."""

import plistlib
from xml.etree import ElementTree

import pytest

from tests.support.api import problem_of, running_site
from tests.support.stores import embedded_only

pytestmark = embedded_only

HOST = "mail.example.com"
ODD = "o'hara&co+x@bücher.example"
SCHEMAS = "http://schemas.microsoft.com/exchange/autodiscover"


@pytest.fixture
async def site(engine):
    ports = "submission=587,imap=143,imaps=993,submissions=465,pop3s=995"
    async with running_site(engine, public_host=HOST, public_ports=ports) as site:
        yield site


def outlooks_request(address, schema="outlook/responseschema/2006a"):
    return f"""<Autodiscover xmlns="{SCHEMAS}/outlook/requestschema/2006"><Request>
      <EMailAddress>{address}</EMailAddress>
      <AcceptableResponseSchema>{SCHEMAS}/{schema}</AcceptableResponseSchema>
    </Request></Autodiscover>"""


def fields(elements, *names):
    return [tuple(each.findtext(f"{{*}}{name}") for name in names) for each in elements]


@pytest.mark.parametrize("prefix", ["", "/.well-known/autoconfig"])
@pytest.mark.parametrize(
    ("query", "domain"), [({}, HOST), ({"emailaddress": ODD, "x": 1}, "xn--bcher-kva.example")]
)
async def test_thunderbird_is_offered_tls_from_the_start_first(site, prefix, query, domain):
    answer = await site.client().get(f"{prefix}/mail/config-v1.1.xml", params=query)
    [provider] = ElementTree.fromstring(answer.content)
    assert provider.findtext("domain") == domain
    servers = provider.findall("*[@type]")
    assert [(s.tag, s.get("type"), *fields([s], "port", "socketType")[0]) for s in servers] == [
        ("incomingServer", "imap", "993", "SSL"),
        ("incomingServer", "imap", "143", "STARTTLS"),
        ("incomingServer", "pop3", "995", "SSL"),
        ("outgoingServer", "smtp", "465", "SSL"),
        ("outgoingServer", "smtp", "587", "STARTTLS"),
    ]
    assert set(fields(servers, "hostname", "username")) == {(HOST, "%EMAILADDRESS%")}


async def test_outlook_is_led_from_json_to_xml_and_its_address_stays_text(site):
    client = site.client()
    query = {"Email": ODD, "Protocol": "AutodiscoverV1"}
    url = (await client.get("/autodiscover/autodiscover.json", params=query)).json()["Url"]
    for path in (url, "/Autodiscover/AutoDiscover.xml"):
        answer = await client.post(path, content=outlooks_request(ODD.replace("&", "&amp;")))
        servers = ElementTree.fromstring(answer.content).findall(".//{*}Protocol")
        assert fields(servers, "Type", "Server", "Port", "Encryption", "LoginName") == [
            ("IMAP", HOST, "993", "SSL", ODD),
            ("SMTP", HOST, "465", "SSL", ODD),
            ("POP3", HOST, "995", "SSL", ODD),
        ]
    other = await client.get("/autodiscover/autodiscover.json/v1.0/a@b.example?Protocol=ActiveSync")
    assert (other.status_code, other.json()["ErrorCode"]) == (400, "InvalidProtocol")


@pytest.mark.parametrize(
    "body",
    [
        "",
        "<a>",
        '<?xml version="1.0" encoding="none"?><a/>',
        outlooks_request("&lt;b&gt;\x7f@example.com"),
        outlooks_request("ada@example.com", "mobilesync/responseschema/2006"),
        '<!DOCTYPE a [<!ENTITY e "ada">]>' + outlooks_request("&e;@example.com"),
        outlooks_request("ada@example.com") + " " * 20_000,
    ],
    ids=range(7),
)
async def test_outlook_gets_an_error_in_its_own_form(site, body):
    answer = await site.client().post("/autodiscover/autodiscover.xml", content=body)
    assert ElementTree.fromstring(answer.content).findtext(".//{*}ErrorCode") == "600"


async def test_apples_profile_keeps_a_name_as_text_and_replaces_its_earlier_self(site):
    name = "</string><key>x</key> & Co"
    query = {"emailaddress": ODD, "name": f"{name}\0\uffff"}
    first, again = [await site.client().get("/mail.mobileconfig", params=query) for _ in "12"]
    assert first.content == again.content
    [account] = plistlib.loads(first.content)["PayloadContent"]
    assert account.items() >= {
        ("EmailAccountName", name),
        ("IncomingMailServerUsername", ODD),
        ("IncomingMailServerPortNumber", 993),
        ("OutgoingMailServerPortNumber", 465),
        ("OutgoingMailServerUseSSL", True),
    }
    [blank] = plistlib.loads((await site.client().get("/mail.mobileconfig")).content)[
        "PayloadContent"
    ]
    assert "EmailAddress" not in blank


async def test_what_is_no_address_is_refused(site):
    for path in ("/mail/config-v1.1.xml", "/mail.mobileconfig"):
        answer = await site.client().get(path, params={"emailaddress": "<b>@example.com"})
        assert problem_of(answer) == (422, "invalid_request")


async def test_without_a_public_host_nothing_is_told(engine):
    async with running_site(engine) as site:
        assert (await (await site.person()).get("/v1/mail-apps"))["servers"] == []
        assert problem_of(await site.client().get("/mail/config-v1.1.xml")) == (404, "not_found")
