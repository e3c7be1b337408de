"""From a parsed message to what a client shows."""

import html
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import orjson

from mailstore.api import mailbox_choice
from mailstore.mail.model.ids import missing
from mailstore.mail.model.values import MessageRecord
from mailstore.mime.authentication import authentication_of
from mailstore.mime.file_types import download_name
from mailstore.mime.invitations import invitation_of
from mailstore.mime.message import Address, Mail
from mailstore.mime.previewing import preview_kind
from mailstore.mime.sanitise import Sanitised, sanitise
from mailstore.mime.unsubscribing import unsubscribe_of
from mailstore.service.access import Access

_DOCUMENT = (
    '<!doctype html><html><head><meta charset="utf-8"><style>'
    "body{{margin:0;font:15px/1.5 system-ui,sans-serif;overflow-wrap:break-word}}"
    "img{{max-width:100%;height:auto}}pre{{white-space:pre-wrap}}"
    '</style></head><body dir="auto">{}</body></html>'
)


FileUrl = Callable[[str], str]  # of a message's attachment, from its id


def file_url(access: Access, id: str) -> FileUrl:
    query = f"?{mailbox_choice.PARAMETER}={access.account.id}" if access.share else ""
    return lambda file: f"/v1/messages/{id}/attachments/{file}{query}"


def full_fields(record: MessageRecord, mail: Mail, *, url: FileUrl, remote: bool) -> bytes:
    """What a full message adds to its summary, as a JSON object."""
    clean = _sanitised(mail, url, remote)
    return orjson.dumps(
        {
            **header_fields(mail),
            "headers": [{"name": name, "value": value} for name, value in mail.headers],
            "text": mail.text,
            "html": clean and clean.html,
            "has_remote_images": bool(clean and clean.has_remote_images),
            "invitation": invitation_of(mail),
            "unsubscribe": unsubscribe_of(mail),
            "authentication": authentication_of(mail) if record.fixed.is_checked else None,
            "is_encrypted": mail.is_encrypted,
            "attachments": _attachments(mail),
        }
    )


def header_fields(mail: Mail) -> dict[str, Any]:
    return {
        "to": _addresses(mail.to),
        "cc": _addresses(mail.cc),
        "bcc": _addresses(mail.bcc),
        "reply_to": _addresses(mail.reply_to),
        "message_id": mail.message_id,
        "in_reply_to": mail.in_reply_to,
        "references": mail.references,
    }


def full_json(summary: bytes, fields: bytes) -> bytes:
    shared = orjson.loads(summary)
    del shared["to"]
    return b",".join((orjson.dumps(shared)[:-1], memoryview(fields)[1:]))


def message_in(mail: Mail, attachment_id: str | None) -> Mail:
    """The attached message with that id, or without one `mail` itself."""
    if attachment_id is None:
        return mail
    attached = mail.attachment(attachment_id)
    if attached is None or attached.message is None:
        raise missing("attached message", attachment_id)
    return attached.message


def document(mail: Mail, *, url: FileUrl, remote: bool, attachment_id: str | None = None) -> bytes:
    mail = message_in(mail, attachment_id)
    clean = _sanitised(mail, url, remote)
    return _DOCUMENT.format(
        clean.html if clean else f"<pre>{html.escape(mail.text)}</pre>"
    ).encode()


def _sanitised(mail: Mail, url: FileUrl, remote: bool) -> Sanitised | None:
    if mail.html is None:
        return None
    urls = {a.cid: url(a.id) for a in mail.attachments if a.cid}
    return sanitise(mail.html, cid_urls=urls, remote=remote)


def _attachments(mail: Mail) -> list[dict[str, Any]]:
    return [
        {
            "id": attachment.id,
            "name": attachment.name,
            "download_name": download_name(attachment),
            "content_type": attachment.content_type,
            "size": len(attachment.content),
            "cid": attachment.cid,
            "inline": attachment.inline,
            "preview": preview_kind(attachment),
            "message": attachment.message and _attached_message(attachment.message),
        }
        for attachment in mail.attachments
    ]


def _attached_message(mail: Mail) -> dict[str, Any]:
    """Its HTML is asked for apart, or a digest would have a thousand documents sanitised."""
    sent_at = None if mail.sent_at is None else datetime.fromtimestamp(mail.sent_at, UTC)
    return {
        "subject": mail.subject,
        "from": _addresses((mail.sender,))[0] if mail.sender else None,
        "to": _addresses(mail.to),
        "cc": _addresses(mail.cc),
        "sent_at": sent_at and f"{sent_at:%Y-%m-%dT%H:%M:%SZ}",
        "text": mail.text,
        "has_html": mail.html is not None,
        "attachments": _attachments(mail),
    }


def _addresses(addresses: tuple[Address, ...]) -> list[dict[str, Any]]:
    return [{"name": address.name or None, "email": address.email} for address in addresses]
