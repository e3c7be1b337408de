"""The codes of an authenticator app (RFC 6238): six digits, and a new one every 30 seconds."""

import time
from typing import NamedTuple

import pyotp
from msgspec import msgpack

from mailstore.accounts.model import Account

DIGITS = 6
_PERIOD = 30
_DRIFT = 1  # steps either way, for a slow typist and a phone's clock (RFC 6238 section 5.2)


class _State(NamedTuple):
    secret: str
    last_step: int  # no code of this step or an earlier one is taken again


def new() -> bytes:
    return msgpack.encode(_State(pyotp.random_base32(), 0))


def secret_in(data: bytes) -> str:
    return msgpack.decode(data, type=_State).secret


def uri_of(secret: str, account: Account) -> str:
    """What an app reads from a QR code."""
    return pyotp.TOTP(secret).provisioning_uri(account.address, issuer_name=account.domain)


def spend(code: str, data: bytes) -> bytes | None:
    """The data after the code has been used, or None if it is wrong or was used before."""
    secret, last_step = msgpack.decode(data, type=_State)
    # By its counter, since `pyotp.TOTP` goes through local time, which repeats an hour each autumn.
    codes, now = pyotp.HOTP(secret, digits=DIGITS), present_step()
    for step in range(now + _DRIFT, max(now - _DRIFT - 1, last_step), -1):
        if codes.verify(code, counter=step):
            return msgpack.encode(_State(secret, step))
    return None


def present_step() -> int:
    return int(time.time()) // _PERIOD
