"""What the operator's webhook and those of accounts share: they follow Standard Webhooks."""

import hmac
import time
from base64 import b64encode

import orjson

from mailstore.accounts.model import Account
from mailstore.mail.model.summaries import rfc3339

SECRET_PREFIX = "whsec_"
PATIENCE = 3 * 86400  # for which a post is tried again


def secret_of(key: bytes) -> str:
    return SECRET_PREFIX + b64encode(key).decode()


def event_body(kind: str, at: int, account: Account, /, **fields: object) -> bytes:
    whose = {"id": account.id, "address": account.address}
    return orjson.dumps({"type": kind, "timestamp": rfc3339(at), "account": whose, **fields})


def signed_headers(key: bytes, event_id: str, body: bytes) -> dict[str, str]:
    now = str(int(time.time()))
    signed = b".".join([event_id.encode(), now.encode(), body])
    return {
        "content-type": "application/json",
        "webhook-id": event_id,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{b64encode(hmac.digest(key, signed, 'sha256')).decode()}",
    }
