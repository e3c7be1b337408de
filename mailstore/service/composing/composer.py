"""From what someone has typed to the message that says it."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NoReturn

from mailstore.accounts.model import Account
from mailstore.errors import InvalidRequest, NotFound, TooLarge
from mailstore.mail.model.compositions import Composition, FileRef
from mailstore.mail.model.ids import missing
from mailstore.mail.model.preparing import PreparedMessage, prepare
from mailstore.mail.model.values import MAX_MESSAGE_BYTES, SENT, Head, MessageRecord
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import bodies
from mailstore.mail.storage.worker import AccountStore
from mailstore.mime import forwards, replies
from mailstore.mime.compose import compose, new_message_id
from mailstore.mime.custom_headers import checked, custom_in
from mailstore.mime.message import Address, Attachment, Mail
from mailstore.mime.parse import parse
from mailstore.mime.plain_part import plain_part
from mailstore.mime.unfinished import Unfinished, headers_for, unfinished_in
from mailstore.offloading import offload
from mailstore.service.composing import uploads
from mailstore.service.composing.own_addresses import own_addresses, require_own

_MAX_ATTACHED = MAX_MESSAGE_BYTES * 57 // 78  # base64 writes 57 bytes as a line of 78
_FIELD_BYTES = 200


@dataclass(frozen=True, slots=True)
class Written:
    raw: bytes
    mail: Mail  # as read back from `raw`
    prepared: PreparedMessage


async def mail_of(
    store: AccountStore, account: Account, composition: Composition, *, continues: str | None = None
) -> Mail:
    """`continues` is the id of an earlier version, which stands in for an original that is gone.

    It also keeps its Reply-To and headers from an editor that knows nothing of them.
    """
    if composition.reply_to_id and composition.forward_id:
        raise InvalidRequest("A message takes `reply_to_id` or `forward_id`, not both.")
    if composition.comment and not composition.forward_id:
        raise InvalidRequest("`comment` goes with `forward_id`.")
    if composition.derive_text and (composition.text or composition.html is None):
        raise InvalidRequest("`derive_text` goes with `html`, and in place of `text`.")
    headers = composition.headers and checked(composition.headers)
    earlier = await load_as_written(store, continues) if continues else None
    base = await _with_body(store, await _base(store, account, composition, earlier), composition)
    kept = earlier or Mail()
    addressed = composition.to is not None or composition.cc or composition.bcc
    return replace(
        base,
        sender=composition.sender or base.sender,
        to=(composition.to or ()) if addressed else base.to,
        cc=composition.cc,
        bcc=composition.bcc,
        subject=base.subject if composition.subject is None else composition.subject,
        reply_to=kept.reply_to if composition.reply_to is None else composition.reply_to,
        headers=(
            *(custom_in(kept) if headers is None else headers),
            *headers_for(composition.unfinished),
        ),
        attachments=base.attachments
        if composition.files is None
        else await _attachments(store, composition.files, base.html or ""),
    )


async def write_out(
    store: AccountStore, account: Account, mail: Mail, *, draft_id: str | None = None
) -> Written:
    """Gives the message its sender, date and id, and composes it off the event loop."""
    unfinished = unfinished_in(mail)
    if unfinished and draft_id is None:
        _refuse_unfinished(unfinished[0])
    sender = mail.sender or Address(None, account.address)
    await require_own(store.engine, account, sender.email)
    now = int(time.time())
    dated = replace(
        mail,
        sender=Address(sender.name or account.name or None, sender.email),
        sent_at=now,
        message_id=new_message_id(sender.email),
        headers=(*custom_in(mail), *headers_for(unfinished)),
    )

    def work() -> Written:
        raw = compose(dated)
        written = parse(raw)
        prepared = prepare(raw, written, received_at=now, draft_id=draft_id)
        return Written(raw, written.as_written, prepared)

    return await offload(store.account, _size(dated), work)


async def text_of(store: AccountStore, html: str) -> str:
    return await offload(store.account, len(html), partial(plain_part, html))


async def load_mail(store: AccountStore, message_id: str) -> Mail:
    _, mail, _ = await load_message(store, message_id)
    return mail


async def load_as_written(store: AccountStore, message_id: str) -> Mail:
    return (await load_mail(store, message_id)).as_written


async def load_message(store: AccountStore, message_id: str) -> tuple[MessageRecord, Mail, Head]:
    record, raw, head = await _load_raw(store, message_id)
    return record, await offload(store.account, len(raw), partial(parse, raw)), head


async def _load_raw(store: AccountStore, message_id: str) -> tuple[MessageRecord, bytes, Head]:
    record, head = await read(
        store, lambda snapshot: snapshot.record(snapshot.ids.message_number(message_id))
    )
    return record, await bodies.load(store, record.fixed.body), head


async def _base(
    store: AccountStore, account: Account, composition: Composition, earlier: Mail | None
) -> Mail:
    """What stands in the fields that the composition leaves out."""
    original_id = composition.forward_id or composition.reply_to_id
    if original_id:
        with suppress(*([NotFound] if earlier else [])):
            return await _response(store, account, composition, original_id)
    earlier = earlier or Mail()
    if composition.forward_id:
        return replace(earlier, to=())
    if composition.reply_to_id:
        return replace(earlier, text="", html=None, attachments=())
    # What a mail app's draft may have, and a composition has no field for.
    return Mail(in_reply_to=earlier.in_reply_to, references=earlier.references)


async def _response(
    store: AccountStore, account: Account, composition: Composition, original_id: str
) -> Mail:
    record, original, _ = await load_message(store, original_id)
    own = await own_addresses(store, account, original)
    in_sent = record.state.folder == SENT
    if composition.reply_to_id:
        return replies.reply_to(original, own, in_sent=in_sent)
    forward = await offload(store.account, _size(original), partial(forwards.forward_of, original))
    return replace(forward, sender=replies.sender_for(original, own, in_sent=in_sent))


async def _with_body(store: AccountStore, base: Mail, composition: Composition) -> Mail:
    if composition.text is not None or composition.html is not None:
        # A draft that is read and saved back has its comment in its text as well.
        if composition.comment and composition.comment not in (composition.text or ""):
            raise InvalidRequest("A forward takes `comment`, or `text` and `html`, not both.")
        text, html = composition.text or "", composition.html or None
        if html and composition.derive_text:
            text = await text_of(store, html)
        return replace(base, text=text, html=html)
    if composition.comment is None or not composition.forward_id:
        return base
    comment = partial(forwards.with_comment, base, composition.comment)
    commented = await offload(store.account, _size(base) + len(composition.comment), comment)
    if commented is None:
        raise NotFound("The message that this forwards is gone.")
    return commented


def _size(mail: Mail) -> int:
    """About that of its message."""
    fields = len(mail.to) + len(mail.cc) + len(mail.bcc) + len(mail.headers) + len(mail.attachments)
    files = sum(len(one.content) for one in mail.attachments)
    return _FIELD_BYTES * fields + len(mail.text) + len(mail.html or "") + files


def _refuse_unfinished(entry: Unfinished) -> NoReturn:
    fault = "was never attached" if entry.field == "attachments" else "is not an e-mail address"
    raise InvalidRequest(f"The message is unfinished: {entry.text[:100]!r} {fault}.")


async def _attachments(
    store: AccountStore, files: tuple[FileRef, ...], html: str
) -> tuple[Attachment, ...]:
    """Holds one source at a time, and stops as soon as the files cannot fit."""
    found: dict[int, Attachment] = {}
    source_id, source, size = None, Mail(), 0
    for index, file in sorted(enumerate(files), key=lambda pair: pair[1].source_id):
        if file.upload_id is not None:
            upload = await uploads.find(store, file.upload_id)
            content = await uploads.load(store, upload)
            attachment = Attachment("", upload.name, upload.content_type, None, False, content)
        elif not file.attachment_id:
            _, raw, _ = await _load_raw(store, file.source_id)
            attachment = await offload(
                store.account, len(raw), partial(forwards.as_attachment, raw)
            )
        else:
            if file.source_id != source_id:
                source_id, source = file.source_id, await load_mail(store, file.source_id)
            attachment = _attachment_of(source, file.attachment_id)
        size += len(attachment.content)
        if size > _MAX_ATTACHED:
            raise TooLarge(
                f"A message may have at most {MAX_MESSAGE_BYTES >> 20} MiB, "
                f"which leaves {_MAX_ATTACHED >> 20} MiB for its files."
            )
        found[index] = replace(
            attachment,
            name=file.name or attachment.name,
            cid=file.cid or attachment.cid,
            inline=attachment.inline or _is_made_inline(file, attachment, html),
        )
    return tuple(found[index] for index in range(len(files)))


def _is_made_inline(file: FileRef, attachment: Attachment, html: str) -> bool:
    """Some apps give every file a cid, so one that is only handed back says nothing by itself."""
    return bool(file.cid) and (file.cid != attachment.cid or f"cid:{file.cid}" in html)


def _attachment_of(mail: Mail, attachment_id: str) -> Attachment:
    if attachment := mail.attachment(attachment_id):
        return attachment
    raise missing("attachment", attachment_id)
