"""The documents from which mail apps set themselves up, each in its maker's own format.

They are built as trees, never as text, so whatever a user's address or name holds stays text.
"""

import plistlib
import re
import uuid
from collections.abc import Sequence
from typing import Any, NoReturn
from xml.etree.ElementTree import Element, ParseError, SubElement, TreeBuilder, XMLParser, tostring

import idna

from mailstore.errors import InvalidRequest, NotFound
from mailstore.service.endpoints import Endpoint, Protocol

_SCHEMAS = "http://schemas.microsoft.com/exchange/autodiscover"
_OUTLOOK = f"{_SCHEMAS}/outlook/responseschema/2006a"
_NOT_IN_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def autoconfig(endpoints: Sequence[Endpoint], address: str | None) -> bytes:
    """Thunderbird's, which K-9 and others read too."""
    domain = idna.encode(address.rpartition("@")[2]).decode() if address else endpoints[0].host
    root = Element("clientConfig", version="1.1")
    provider = SubElement(root, "emailProvider", id=domain)
    _add(provider, domain=domain, displayName=domain, displayShortName=domain)
    for protocol, host, port, security in sorted(endpoints, key=_is_outgoing):
        if protocol == "submission":
            server = SubElement(provider, "outgoingServer", type="smtp")
        else:
            server = SubElement(provider, "incomingServer", type=protocol)
        _add(
            server,
            hostname=host,
            port=str(port),
            socketType={"tls": "SSL", "starttls": "STARTTLS", "none": "plain"}[security],
            authentication="password-cleartext",
            username="%EMAILADDRESS%",
        )
    return _written(root)


def address_in_autodiscover(request: bytes) -> str:
    parser = XMLParser(target=_WithoutEntities())
    try:
        parser.feed(request)
        root = parser.close()
    except (ParseError, LookupError, ValueError):
        raise InvalidRequest("The request is not XML.") from None
    if (root.findtext(".//{*}AcceptableResponseSchema") or _OUTLOOK).strip() != _OUTLOOK:
        raise InvalidRequest("This server has IMAP, POP3 and SMTP, and no ActiveSync.")
    return str(root.findtext(".//{*}EMailAddress", "")).strip()


def autodiscover(endpoints: Sequence[Endpoint], address: str) -> bytes:
    """Outlook's, which takes one server of each kind."""
    root = Element("Autodiscover", xmlns=f"{_SCHEMAS}/responseschema/2006")
    account = SubElement(SubElement(root, "Response", xmlns=_OUTLOOK), "Account")
    _add(account, AccountType="email", Action="settings")
    for protocol, host, port, security in _best(endpoints).values():
        _add(
            SubElement(account, "Protocol"),
            Type="SMTP" if protocol == "submission" else protocol.upper(),
            Server=host,
            Port=str(port),
            LoginName=address,
            DomainRequired="off",
            SPA="off",
            SSL="off" if security == "none" else "on",
            Encryption={"tls": "SSL", "starttls": "TLS", "none": "None"}[security],
            AuthRequired="on",
        )
    return _written(root)


def autodiscover_error(reason: str) -> bytes:
    root = Element("Autodiscover", xmlns=f"{_SCHEMAS}/responseschema/2006")
    _add(SubElement(SubElement(root, "Response"), "Error"), ErrorCode="600", Message=reason)
    return _written(root)


def apple_profile(endpoints: Sequence[Endpoint], address: str | None, name: str) -> bytes:
    """The device asks for what is left out, which the password always is."""
    best = _best(endpoints)
    incoming, outgoing = best.get("imap") or best.get("pop3"), best.get("submission")
    if not (incoming and outgoing):
        raise NotFound("Apple Mail needs both IMAP or POP3, and submission.")
    title = address or incoming.host
    account: dict[str, Any] = {
        "EmailAccountDescription": title,
        "EmailAccountName": _NOT_IN_XML.sub("", name),
        "EmailAccountType": "EmailTypeIMAP" if incoming.protocol == "imap" else "EmailTypePOP",
        "EmailAddress": address,
        "OutgoingPasswordSameAsIncomingPassword": True,
    }
    for side, endpoint in (("Incoming", incoming), ("Outgoing", outgoing)):
        account |= {
            f"{side}MailServerAuthentication": "EmailAuthPassword",
            f"{side}MailServerHostName": endpoint.host,
            f"{side}MailServerPortNumber": endpoint.port,
            f"{side}MailServerUseSSL": endpoint.security != "none",
            f"{side}MailServerUsername": address,
        }
    account = {key: value for key, value in account.items() if value not in (None, "")}
    content = [account | _payload("com.apple.mail.managed", incoming.host, title)]
    profile = _payload("Configuration", incoming.host, title) | {"PayloadContent": content}
    return plistlib.dumps(profile)


def _payload(kind: str, host: str, title: str) -> dict[str, Any]:
    """Its identifier is always the same, so a second download replaces the first."""
    id = uuid.uuid5(uuid.NAMESPACE_DNS, f"{kind} {title} {host}")
    return {
        "PayloadType": kind,
        "PayloadVersion": 1,
        "PayloadUUID": str(id).upper(),
        "PayloadIdentifier": ".".join([*reversed(host.split(".")), id.hex]),
        "PayloadDisplayName": title,
    }


class _WithoutEntities(TreeBuilder):
    def doctype(self, *_: str | None) -> NoReturn:
        raise InvalidRequest("The request may not have a document type.")


def _is_outgoing(endpoint: Endpoint) -> bool:
    return endpoint.protocol == "submission"


def _best(endpoints: Sequence[Endpoint]) -> dict[Protocol, Endpoint]:
    best: dict[Protocol, Endpoint] = {}
    for endpoint in endpoints:
        best.setdefault(endpoint.protocol, endpoint)
    return best


def _add(parent: Element, **children: str) -> None:
    for tag, text in children.items():
        SubElement(parent, tag).text = text


def _written(root: Element) -> bytes:
    document: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return document
