"""Writing the next message of a thread, directly as bytes."""

import base64
import time
from functools import lru_cache
from random import Random

from mailstore.demo.files import attached, landscape
from mailstore.demo.notices import BANNER_CID, notice_html
from mailstore.demo.people import Person, encoded
from mailstore.demo.threads import DemoThread, Turn
from mailstore.demo.vocabulary import filler

_DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_TEXT = "Content-Type: text/{}; charset=utf-8\r\nContent-Transfer-Encoding: 8bit\r\n\r\n"


def write(
    thread: DemoThread, owner: Person, *, token: str, moment: int, filler_bytes: int, rng: Random
) -> tuple[bytes, Person]:
    """The message and its sender. `token` makes its id, and `moment` is when it arrives."""
    turn = len(thread.turns)
    everyone = [owner, *thread.people]
    sender = owner if turn % 2 else thread.people[turn // 2 % len(thread.people)]
    to, *cc = (each.header for each in everyone if each is not sender)
    domain = sender.email.partition("@")[2]
    this = Turn(f"<{token}@{domain}>", sender, _date(moment - 2), thread.lines[turn])
    header = (
        f"Received: from mail.{domain} by mx.example.com with ESMTPS\r\n"
        f"\tid {token}; {_date(moment)}\r\n"
        f"From: {sender.header}\r\nTo: {to}\r\n"
        f"Subject: {encoded('Re: ' * bool(turn) + thread.subject)}\r\n"
        f"Date: {this.date}\r\nMessage-ID: {this.message_id}\r\nMIME-Version: 1.0\r\n"
    )
    if cc:
        header += "Cc: " + ",\r\n ".join(cc) + "\r\n"
    if turn:
        references = "\r\n ".join(earlier.message_id for earlier in thread.turns)
        header += f"In-Reply-To: {thread.turns[-1].message_id}\r\nReferences: {references}\r\n"
    paragraphs = filler(rng, filler_bytes)
    body = (_notice if thread.story.colour else _letter)(thread, this, paragraphs)
    if thread.attachment and not turn:
        media_type, content = attached(thread.attachment, thread.subject, moment, rng)
        disposition = f'Content-Disposition: attachment; filename="{thread.attachment}"'
        body = _multipart("mixed", body, _file(media_type, disposition, content))
    thread.turns.append(this)
    return (header + body).encode(), sender


def _letter(thread: DemoThread, this: Turn, paragraphs: list[str]) -> str:
    # The filler stands under the signature, where no preview reaches.
    blocks = [this.words, f"-- \r\n{this.sender.name}", *paragraphs]
    if thread.turns:
        last = thread.turns[-1]
        blocks.append(f"On {last.date[:16]}, {last.sender.name} wrote:\r\n> {last.words}")
    return _TEXT.format("plain") + "\r\n\r\n".join(blocks) + "\r\n"


def _notice(thread: DemoThread, this: Turn, paragraphs: list[str]) -> str:
    story = thread.story
    details = [f"{title}: {text}" for title, text in story.articles + story.rows]
    blocks = [this.words, *details, f"-- \r\n{this.sender.name}", *paragraphs]
    html = _TEXT.format("html") + notice_html(
        story, this.sender, thread.subject, this.words, paragraphs
    )
    if story.articles:
        html = _multipart("related", html, _banner(len(thread.subject) % 12))
    return _multipart("alternative", _TEXT.format("plain") + "\r\n\r\n".join(blocks), html)


@lru_cache
def _banner(variant: int) -> str:
    fields = f"Content-Disposition: inline\r\nContent-ID: <{BANNER_CID}>"
    return _file("image/png", fields, landscape(variant, 1200, 300))


def _file(media_type: str, fields: str, content: bytes) -> str:
    lines = base64.encodebytes(content).decode().replace("\n", "\r\n")
    header = f"Content-Type: {media_type}\r\n{fields}\r\nContent-Transfer-Encoding: base64\r\n"
    return f"{header}\r\n{lines}"


def _multipart(subtype: str, first: str, second: str) -> str:
    boundary = f"=_{subtype}"
    return (
        f'Content-Type: multipart/{subtype}; boundary="{boundary}"\r\n\r\n'
        f"--{boundary}\r\n{first}\r\n--{boundary}\r\n{second}\r\n--{boundary}--\r\n"
    )


def _date(moment: int) -> str:
    year, month, day, hour, minute, second, weekday, *_ = time.gmtime(moment)
    return (
        f"{_DAYS[weekday]}, {day:02} {_MONTHS[month - 1]} {year} "
        f"{hour:02}:{minute:02}:{second:02} +0000"
    )
