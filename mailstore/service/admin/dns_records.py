"""The DNS records that a hosted domain should publish."""

import asyncio
import re
from collections.abc import Sequence
from typing import NamedTuple

import idna

from mailstore.errors import InvalidRequest
from mailstore.service.admin import dkim
from mailstore.service.endpoints import SETTINGS_LABELS, Endpoint

_STRING = 255  # characters in one string of a TXT record (RFC 1035 section 3.3)


class Record(NamedTuple):
    name: str
    type: str
    value: str

    def __str__(self) -> str:
        """As a line of a zone file."""
        value = self.value
        if self.type == "TXT":
            value = " ".join(
                f'"{value[at : at + _STRING]}"' for at in range(0, len(value), _STRING)
            )
        return f"{self.name}. {self.type} {value}"


async def records_for(
    domain: str, host: str, endpoints: Sequence[Endpoint], dkim_keys: str | None
) -> list[Record]:
    """`host` takes the mail and serves the apps. The domain gets a DKIM key if it has none."""
    if re.fullmatch(r"[0-9.]+|.*:.*", host):
        raise InvalidRequest("An MX record needs a name in --public-host, and not an address.")
    name = idna.encode(domain).decode()
    records = [Record(name, "MX", f"10 {host}."), Record(name, "TXT", "v=spf1 mx -all")]
    if dkim_keys:
        key = await asyncio.to_thread(dkim.public_key, dkim.directory_at(dkim_keys), name)
        records.append(
            Record(f"{dkim.SELECTOR}._domainkey.{name}", "TXT", f"v=DKIM1; k=rsa; p={key}")
        )
    return [
        *records,
        Record(f"_dmarc.{name}", "TXT", "v=DMARC1; p=quarantine"),
        *(Record(f"{each}.{name}", "CNAME", f"{host}.") for each in SETTINGS_LABELS),
        *(Record(f"_{_service(e)}._tcp.{name}", "SRV", f"0 1 {e.port} {host}.") for e in endpoints),
        Record(f"_jmap._tcp.{name}", "SRV", f"0 1 443 {host}."),  # RFC 8620 section 2.2
    ]


def _service(endpoint: Endpoint) -> str:
    """RFC 6186, RFC 8314 section 5.1, and RFC 5804 section 1.8."""
    return f"{endpoint.protocol}s" if endpoint.security == "tls" else endpoint.protocol
