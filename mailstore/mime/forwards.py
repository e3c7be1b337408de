"""A forward: the sender's comment, and under it the original as a reader here is shown it.

The comment is marked in the HTML, so a saved forward can take another when its original is gone.
"""

import html
import re
from dataclasses import replace
from urllib.parse import quote

from mailstore.mime.fields import read_fields
from mailstore.mime.file_types import download_name
from mailstore.mime.header_lines import select_fields
from mailstore.mime.html_text import text_from_html
from mailstore.mime.message import Attachment, Mail
from mailstore.mime.parse import parse
from mailstore.mime.replies import prefixed, references
from mailstore.mime.sanitise import sanitise

_BLIND = (b"bcc", b"resent-bcc", b"x-unfinished-bcc")
_RULE = "---------- Forwarded message ----------"
_HEAD = '<!doctype html><html><head><meta charset="utf-8">'
_BODY = '</head><body><div class="mailstore-comment" dir="auto" style="white-space:pre-wrap">'
_COMMENT = re.compile(
    rf"{re.escape(_HEAD)}(?:<style>[^<]*+</style>)?{re.escape(_BODY)}((?>[^<]++|<br>)*+)</div>"
)


def forward_of(original: Mail) -> Mail:
    heading = f"{_RULE}\n{original.heading}"
    return Mail(
        subject=prefixed("Fwd:", original.subject),
        references=references(original),
        text=f"{heading}\n{_whole_text(original)}",
        html=_document(heading, original),
        attachments=original.attachments,
    )


def as_attachment(raw: bytes) -> Attachment:
    """The message itself, but for the blind copies that its sender's own copy names."""
    _, body_start = read_fields(raw, 0, len(raw))
    header = select_fields(raw[:body_start], _BLIND, wanted=False)
    file = Attachment("", None, "message/rfc822", None, False, header + raw[body_start:])
    return replace(file, name=download_name(replace(file, message=parse(header))))


def comment_of(mail: Mail) -> str | None:
    """None unless `mail` is a forward of HTML that was made here."""
    marked = _COMMENT.match(mail.html or "")
    return html.unescape(marked[1].replace("<br>", "\n")) if marked else None


def with_comment(forward: Mail, comment: str) -> Mail | None:
    """In place of the comment that it had. None if nothing in it is forwarded."""
    comment = comment.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")
    start = forward.text.find(_RULE, len(comment_of(forward) or ""))
    marked = _COMMENT.match(forward.html or "")
    if start < 0 or (forward.html and not marked):
        return None
    return replace(
        forward,
        text=(comment and f"{comment}\n\n") + forward.text[start:],
        html=marked
        and marked.string[: marked.start(1)] + _lines(comment) + marked.string[marked.end(1) :],
    )


def _whole_text(original: Mail) -> str:
    """Some senders' plain part only says that the message is in HTML."""
    shown = text_from_html(original.html or "")
    return shown if len(shown.split()) > 2 * len(original.text.split()) else original.text


def _document(heading: str, original: Mail) -> str | None:
    if original.html is None:
        return None
    cids = [one.cid for one in original.attachments if one.cid]
    urls = {cid: f"cid:{quote(cid, safe='@')}" for cid in cids}
    body, style = sanitise(original.html, cid_urls=urls, remote=True).html, ""
    if body.startswith("<style>"):
        sheet, end, body = body.partition("</style>")
        style = sheet + end
    return f"{_HEAD}{style}{_BODY}</div><p>{_lines(heading.rstrip())}</p>{body}</body></html>"


def _lines(text: str) -> str:
    return html.escape(text, quote=False).replace("\n", "<br>")
