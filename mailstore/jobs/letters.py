"""From what someone has typed to the message that says it."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NoReturn

from mailstore.accounts import directory
from mailstore.accounts.model import Account
from mailstore.errors import Forbidden, InvalidRequest, NotFound, TooLarge
from mailstore.jobs import uploads
from mailstore.jobs.own_addresses import own_addresses
from mailstore.mailbox import bodies
from mailstore.mailbox.arrivals import ON_THE_LOOP_BYTES, Arrival, prepare
from mailstore.mailbox.model import MAX_MESSAGE_BYTES, SENT, Head, Header
from mailstore.mailbox.reading import read
from mailstore.mailbox.worker import Mailbox
from mailstore.mime import forwards, replies
from mailstore.mime.compose import compose, new_message_id
from mailstore.mime.compose_fields import wire_address
from mailstore.mime.message import Address, Attachment, Mail
from mailstore.mime.parse import parse
from mailstore.mime.unfinished import Unfinished, headers_for, unfinished_in

_MAX_ATTACHED = MAX_MESSAGE_BYTES * 57 // 78  # base64 writes 57 bytes as a line of 78


@dataclass(frozen=True, slots=True, kw_only=True)
class File:
    """An upload, or an attachment of a message."""

    upload_id: str | None = None
    source_id: str = ""
    attachment_id: str = ""
    name: str | None = None  # in place of its own
    cid: str | None = None  # makes it an image that the HTML shows


@dataclass(frozen=True, slots=True, kw_only=True)
class Letter:
    """None is a field left out, which a reply or a forward fills in."""

    sender: Address | None = None
    to: tuple[Address, ...] | None = None
    cc: tuple[Address, ...] = ()
    bcc: tuple[Address, ...] = ()
    subject: str | None = None
    text: str | None = None
    html: str | None = None
    comment: str | None = None  # above the original, in a forward that leaves its body out
    reply_to_id: str | None = None
    forward_id: str | None = None
    files: tuple[File, ...] | None = None
    unfinished: tuple[Unfinished, ...] = ()


@dataclass(frozen=True, slots=True)
class Written:
    raw: bytes
    mail: Mail  # as read back from `raw`
    arrival: Arrival


async def mail_of(
    mailbox: Mailbox, account: Account, letter: Letter, *, continues: str | None = None
) -> Mail:
    """`continues` is the id of an earlier version, which stands in for an original that is gone."""
    if letter.reply_to_id and letter.forward_id:
        raise InvalidRequest("A message takes `reply_to_id` or `forward_id`, not both.")
    if letter.comment and not letter.forward_id:
        raise InvalidRequest("`comment` goes with `forward_id`.")
    base = await _with_body(await _base(mailbox, account, letter, continues), letter)
    addressed = letter.to is not None or letter.cc or letter.bcc
    return replace(
        base,
        sender=letter.sender or base.sender,
        to=(letter.to or ()) if addressed else base.to,
        cc=letter.cc,
        bcc=letter.bcc,
        subject=base.subject if letter.subject is None else letter.subject,
        headers=headers_for(letter.unfinished),
        attachments=base.attachments
        if letter.files is None
        else await _attachments(mailbox, letter.files),
    )


async def write_out(
    mailbox: Mailbox, account: Account, mail: Mail, *, draft_id: str | None = None
) -> Written:
    """Gives the message its sender, date and id, and composes it off the event loop."""
    unfinished = unfinished_in(mail)
    if unfinished and draft_id is None:
        _refuse_unfinished(unfinished[0])
    sender = mail.sender or Address(None, account.address)
    wire_address(sender.email)
    if not await directory.may_send_as(mailbox.engine, account, sender.email):
        raise Forbidden(f"{sender.email} is not this account's address or one of its aliases.")
    now = int(time.time())
    dated = replace(
        mail,
        sender=Address(sender.name or account.name or None, sender.email),
        sent_at=now,
        message_id=new_message_id(sender.email),
        headers=headers_for(unfinished),
    )

    def work() -> Written:
        raw = compose(dated)
        written = parse(raw)
        return Written(raw, written, prepare(raw, written, received_at=now, draft_id=draft_id))

    return await asyncio.to_thread(work)


async def load_mail(mailbox: Mailbox, message_id: str) -> Mail:
    _, mail, _ = await load_message(mailbox, message_id)
    return mail


async def load_message(mailbox: Mailbox, message_id: str) -> tuple[Header, Mail, Head]:
    number = mailbox.ids.message_number(message_id)
    header, head = await read(mailbox, lambda snapshot: snapshot.header(number))
    raw = await bodies.load(mailbox, header.traits.body)
    mail = parse(raw) if len(raw) <= ON_THE_LOOP_BYTES else await asyncio.to_thread(parse, raw)
    return header, mail, head


async def _base(mailbox: Mailbox, account: Account, letter: Letter, continues: str | None) -> Mail:
    """What stands in the fields that the letter leaves out."""
    original_id = letter.forward_id or letter.reply_to_id
    if original_id:
        with suppress(*([NotFound] if continues else [])):
            return await _response(mailbox, account, letter, original_id)
    earlier = await load_mail(mailbox, continues) if continues else Mail()
    if letter.forward_id:
        return replace(earlier, to=())
    if letter.reply_to_id:
        return replace(earlier, text="", html=None, attachments=())
    return Mail(in_reply_to=earlier.in_reply_to, references=earlier.references)


async def _response(mailbox: Mailbox, account: Account, letter: Letter, original_id: str) -> Mail:
    header, original, _ = await load_message(mailbox, original_id)
    own = await own_addresses(mailbox.engine, account, original)
    in_sent = header.filing.folder == SENT
    if letter.reply_to_id:
        return replies.reply_to(original, own, in_sent=in_sent)
    forward = await asyncio.to_thread(forwards.forward_of, original)
    return replace(forward, sender=replies.sender_for(original, own, in_sent=in_sent))


async def _with_body(base: Mail, letter: Letter) -> Mail:
    if letter.text is not None or letter.html is not None:
        # A draft that is read and saved back has its comment in its text as well.
        if letter.comment and letter.comment not in (letter.text or ""):
            raise InvalidRequest("A forward takes `comment`, or `text` and `html`, not both.")
        return replace(base, text=letter.text or "", html=letter.html or None)
    if letter.comment is None or not letter.forward_id:
        return base
    commented = await asyncio.to_thread(forwards.with_comment, base, letter.comment)
    if commented is None:
        raise NotFound("The message that this forwards is gone.")
    return commented


def _refuse_unfinished(entry: Unfinished) -> NoReturn:
    fault = "was never attached" if entry.field == "attachments" else "is not an e-mail address"
    raise InvalidRequest(f"The message is unfinished: {entry.text[:100]!r} {fault}.")


async def _attachments(mailbox: Mailbox, files: tuple[File, ...]) -> tuple[Attachment, ...]:
    """Holds one source at a time, and stops as soon as the files cannot fit."""
    found: dict[int, Attachment] = {}
    source_id, source, size = None, Mail(), 0
    for index, file in sorted(enumerate(files), key=lambda pair: pair[1].source_id):
        if file.upload_id is not None:
            upload = await uploads.find(mailbox, file.upload_id)
            content = await uploads.load(mailbox, upload)
            attachment = Attachment("", upload.name, upload.content_type, None, False, content)
        else:
            if file.source_id != source_id:
                source_id, source = file.source_id, await load_mail(mailbox, file.source_id)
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
            inline=bool(file.cid) or attachment.inline,
        )
    return tuple(found[index] for index in range(len(files)))


def _attachment_of(mail: Mail, attachment_id: str) -> Attachment:
    for attachment in mail.attachments:
        if attachment.id == attachment_id:
            return attachment
    raise NotFound(f"There is no attachment {attachment_id[:64]!r}.")
