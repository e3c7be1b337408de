"""The report that tells a sender that a recipient's filter refused a message (RFC 5429)."""

import secrets
from dataclasses import replace

from mailstore.mime.compose import compose
from mailstore.mime.compose_fields import id_field, wire_address
from mailstore.mime.message import Mail
from mailstore.mime.submitted import read_submitted

_ENTITY_FIELDS = ("content-type", "content-transfer-encoding")
_QUOTED_HEADER = 16 << 10


def compose_rejection(mail: Mail, recipient: str, original: bytes, *, is_bounce: bool) -> bytes:
    """`mail` as a disposition notification (RFC 8098), or else as a bounce (RFC 3464).

    It quotes only the header of `original`, whose lines end in CRLF. So nobody can use it to have
    a message sent to a third party.
    """
    address = wire_address(recipient)
    host, final = address.rpartition("@")[2], f"Final-Recipient: rfc822; {address}\r\n"
    if is_bounce:
        kind = "delivery-status"
        status = f"Reporting-MTA: dns; {host}\r\n\r\n{final}Action: failed\r\nStatus: 5.7.1\r\n"
    else:
        kind = "disposition-notification"
        status = (
            f"Reporting-UA: {host}; mailstore\r\n{final}"
            f"{id_field('Original-Message-ID', mail.in_reply_to)}"
            "Disposition: automatic-action/MDN-sent-automatically; deleted\r\n"
        )
    header = original[:_QUOTED_HEADER].partition(b"\r\n\r\n")[0].decode(errors="replace")
    parts = [
        _part(mail.text),
        f"Content-Type: message/{kind}\r\n\r\n{status}".encode(),
        _part(f"{header}\n").replace(b"text/plain", b"text/rfc822-headers", 1),
    ]
    boundary = f"=_{secrets.token_hex(12)}"
    top = f'Content-Type: multipart/report; report-type={kind};\r\n boundary="{boundary}"\r\n'
    return b"".join(
        [
            read_submitted(compose(replace(mail, text=""))).header(without=_ENTITY_FIELDS),
            top.encode(),
            *(f"\r\n--{boundary}\r\n".encode() + part for part in parts),
            f"\r\n--{boundary}--\r\n".encode(),
        ]
    )


def _part(text: str) -> bytes:
    return compose(Mail(text=text)).partition(b"MIME-Version: 1.0\r\n")[2]
