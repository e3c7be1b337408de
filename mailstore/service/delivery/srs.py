"""The Sender Rewriting Scheme, under which forwarded mail passes SPF and can still bounce.

What `ann@a.example` wrote leaves `b.example` from `SRS0=HASH=DAY=a.example=ann@b.example`. A second
forwarder does not wrap that again, but sends from `SRS1=HASH=b.example==HASH=DAY=a.example=ann@…`,
whose bounces go to the first. The hash keeps strangers from making such an address, and so from
relaying through it. Some hosts change the case of an address, so case counts for nothing.
"""

import hmac
import re
import secrets
import time
from base64 import b32encode

from mailstore.engines.port import Engine, Level
from mailstore.errors import InvalidRequest
from mailstore.mime.compose_fields import wire_address
from mailstore.schema.tables.secrets import SECRETS

DAYS = 21  # for which a bounce is taken

_NAME = "srs"
_BASE32 = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
_CYCLE = len(_BASE32) ** 2  # days, after which the two characters repeat
_FLAGS = re.IGNORECASE | re.ASCII
_ANY_FIRST = re.compile(r"SRS0([=+-].+)", _FLAGS)
_ANY_SECOND = re.compile(r"SRS1[=+-][^=]+=([^=]+=[=+-].+)", _FLAGS)
_OUR_FIRST = re.compile(r"SRS0=([a-z2-7]+)=(([a-z2-7]{2})=([^=]+)=(.+))", _FLAGS)
_OUR_SECOND = re.compile(r"SRS1=([a-z2-7]+)=(([^=]+)=(.+))", _FLAGS)


def is_rewritten(address: str) -> bool:
    return address[:5].upper() in ("SRS0=", "SRS1=")


async def rewrite(engine: Engine, sender: str, forwarder: str) -> str:
    """The sender under the domain of `forwarder`. It is empty if no bounce could find it."""
    domain = wire_address(forwarder).rpartition("@")[2]
    try:
        local, _, host = wire_address(sender).rpartition("@")
        if first := _ANY_FIRST.fullmatch(local):
            tag, signed = "SRS1", f"{host}={first[1]}"
        elif second := _ANY_SECOND.fullmatch(local):
            tag, signed = "SRS1", second[1]
        else:
            tag, signed = "SRS0", f"{_stamp(_today())}={host}={local}"
        return wire_address(f"{tag}={_hash(await _secret(engine), tag, signed)}={signed}@{domain}")
    except InvalidRequest:
        return ""


async def original_of(engine: Engine, address: str) -> str | None:
    """Where a bounce to `address` belongs. None if that is forged or has expired."""
    local = address.rpartition("@")[0]
    if found := _OUR_FIRST.fullmatch(local):
        original = f"{found[5]}@{found[4]}"
        # Another worker's clock may have reached tomorrow.
        if found[3].upper() not in map(_stamp, range(_today() - DAYS, _today() + 2)):
            return None
    elif found := _OUR_SECOND.fullmatch(local):
        original = f"SRS0{found[4]}@{found[3]}"
    else:
        return None
    row = await engine.get(SECRETS, _NAME, level=Level.QUORUM)
    is_ours = row and hmac.compare_digest(_hash(row[0], local[:4], found[2]), found[1].upper())
    return original if is_ours else None


def _today() -> int:
    return int(time.time()) // 86400


def _stamp(day: int) -> str:
    return "".join(_BASE32[digit] for digit in divmod(day % _CYCLE, len(_BASE32)))


def _hash(secret: bytes, tag: str, signed: str) -> str:
    text = f"{tag}={signed}".lower().encode(errors="replace")
    return b32encode(hmac.digest(secret, text, "sha256")[:5]).decode()


async def _secret(engine: Engine) -> bytes:
    level = Level.QUORUM
    while not (row := await engine.get(SECRETS, _NAME, level=level)):
        new = {"secret": secrets.token_bytes(32)}
        await engine.compare_and_set(SECRETS, _NAME, expected=None, values=new, level=Level.QUORUM)
        level = Level.SERIAL
    return bytes(row[0])
