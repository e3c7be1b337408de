"""ENVELOPE, BODY and BODYSTRUCTURE (RFC 9051 section 7.5.2), from an outline."""

from collections.abc import Sequence

from mailstore.imap.syntax.strings import NIL, nstring, parenthesized, string
from mailstore.mime.content_fields import Content, Parameters
from mailstore.mime.envelopes import Mailbox
from mailstore.mime.parts import Part


def message_in(part: Part, *, rev2: bool) -> Part | None:
    """The message that is this part's body. To IMAP4rev1, message/global is any other file."""
    subtype = part.content.subtype
    is_entered = subtype == b"rfc822" or (rev2 and subtype == b"global")
    return part.children[0] if part.content.type == b"message" and is_entered else None


def envelope(message: Part) -> bytes:
    fields = message.envelope
    assert fields
    authors = _addresses(fields.from_)
    return b"(%b %b %b %b %b %b %b %b %b %b)" % (
        nstring(fields.date),
        nstring(fields.subject),
        authors,
        _addresses(fields.sender) if fields.sender else authors,
        _addresses(fields.reply_to) if fields.reply_to else authors,
        _addresses(fields.to),
        _addresses(fields.cc),
        _addresses(fields.bcc),
        nstring(fields.in_reply_to),
        nstring(fields.message_id),
    )


def body(part: Part, *, extended: bool, rev2: bool) -> bytes:
    """Every extension field is given, even if NIL: without them Gmail's apps garble images."""
    content = part.content
    if part.is_multipart:
        children = b"".join([body(each, extended=extended, rev2=rev2) for each in part.children])
        fields = [children, string(content.subtype)]
        if extended:
            fields += [_parameters(content.parameters), _extensions(content)]
        return parenthesized(fields)

    is_text, parameters = content.type == b"text", content.parameters
    if is_text and b"charset" not in dict(parameters):
        parameters += ((b"charset", b"us-ascii"),)  # RFC 2045 section 5.2
    fields = [
        string(content.type),
        string(content.subtype),
        _parameters(parameters),
        nstring(content.id),
        nstring(content.description),
        string(content.encoding),
        b"%d" % len(part.body),
    ]
    if message := message_in(part, rev2=rev2):
        fields += [envelope(message), body(message, extended=extended, rev2=rev2)]
    if message or is_text:
        fields.append(b"%d" % part.lines)
    if extended:
        fields += [nstring(content.md5), _extensions(content)]
    return parenthesized(fields)


def _addresses(mailboxes: Sequence[Mailbox]) -> bytes:
    return b"(%b)" % b"".join(map(_address, mailboxes)) if mailboxes else NIL


def _address(mailbox: Mailbox) -> bytes:
    return b"(%b %b %b %b)" % (
        nstring(mailbox.name),
        nstring(mailbox.route),
        nstring(mailbox.local_part),
        nstring(mailbox.domain),
    )


def _parameters(parameters: Parameters) -> bytes:
    return _strings([text for pair in parameters for text in pair])


def _extensions(content: Content) -> bytes:
    disposition = NIL
    if content.disposition:
        parameters = _parameters(content.disposition_parameters)
        disposition = b"(%b %b)" % (string(content.disposition), parameters)
    return b"%b %b %b" % (disposition, _strings(content.languages), nstring(content.location))


def _strings(texts: Sequence[bytes]) -> bytes:
    return parenthesized(map(string, texts)) if texts else NIL
