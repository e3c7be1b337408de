"""Final delivery: mail from the mail server, or from an account here, into a mailbox."""

import re
import time
from contextlib import suppress
from functools import partial
from hashlib import blake2b

from mailstore.accounts.model import Account
from mailstore.engines.port import Level
from mailstore.errors import TryLater
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.preparing import PreparedMessage, prepare
from mailstore.mail.model.values import INBOX, MAX_MESSAGE_BYTES, SPAM, MessageState
from mailstore.mail.storage import heads, levels
from mailstore.mail.storage.worker import Worker
from mailstore.mime.authentication import is_checked_by
from mailstore.mime.compose_fields import one_line
from mailstore.mime.message import Mail
from mailstore.mime.parse import parse
from mailstore.offloading import offload
from mailstore.service.deferred import accepting

_STARTS_WITH_A_FIELD = re.compile(rb"[!-9;-~]{1,200}:|\r?\n|\Z")
_SPAM_FIELDS = ("x-spam", "x-spam-flag", "x-spam-status")
_YES = re.compile(r"\s*yes\b", re.IGNORECASE)  # SpamAssassin and Rspamd follow it with a score
_USUAL_BYTES = 64 * 1024


async def has_room(worker: Worker, account: Account, size: int, level: Level) -> bool:
    """A forecast, for the mail server to refuse mail by while its sender is still connected.

    No mailbox fills to the last byte, and a mail server's probe does not give the size of the
    mail that it asks for. So a mailbox is full once it has no room for a message of usual size.
    """
    if account.quota is not None:
        with suppress(TryLater):  # the delivery will tell
            head = await heads.current(levels.to_read(worker, account.id, level))
            usual = min(_USUAL_BYTES, account.quota // 100)
            return head.usage + max(size, usual, 1) <= account.quota
    return True


async def deliver(
    worker: Worker,
    account: Account,
    raw: bytes,
    *,
    sender: str,
    recipient: str | None = None,
    over_quota: bool = False,
    level: Level = Level.QUORUM,
    authserv_id: str | None = None,
) -> None:
    """Returns once it is committed or deferred. The same `raw` within a day is stored once.

    `authserv_id` names the mail server that it comes straight from, if that is to be believed.
    """
    trace = f"Return-Path: <{one_line(sender)}>\r\n"
    trace += f"Delivered-To: {one_line(recipient or account.address)}\r\n"
    prefix = trace.encode(errors="replace")
    work = partial(_prepare, prefix, raw, authserv_id)
    prepared, folder, digest, is_checked = await offload(account.id, len(raw), work)
    store = levels.to_write(worker, account.id, level, None if over_quota else account.quota)
    once = IdempotencyKey(f"delivery:{digest}", b"", None)
    await accepting.add(
        store, prepared, MessageState(folder), once, gives_record=False, is_checked=is_checked
    )


def _prepare(
    trace: bytes, raw: bytes, authserv_id: str | None
) -> tuple[PreparedMessage, int, str, bool]:
    digest = blake2b(raw, digest_size=16).hexdigest()
    # The trace must neither change how the message reads nor take it past the limit.
    if _STARTS_WITH_A_FIELD.match(raw) and len(trace) + len(raw) <= MAX_MESSAGE_BYTES:
        raw = trace + raw
    mail = parse(raw)
    prepared = prepare(raw, mail, received_at=int(time.time()))
    is_checked = authserv_id is not None and is_checked_by(mail, authserv_id)
    return prepared, SPAM if _is_spam(mail) else INBOX, digest, is_checked


def _is_spam(mail: Mail) -> bool:
    return any(name.lower() in _SPAM_FIELDS and _YES.match(value) for name, value in mail.headers)
