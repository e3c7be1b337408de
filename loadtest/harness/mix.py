"""Mail in a mix of sizes like an office's, with a mean near 75 kB. docs/capacity.md states it.

Sizes are the quantiles of their distributions, not draws from them, so that a few thousand
messages have nearly the mean of a few million.
"""

import base64
import math
import quopri
from collections.abc import Iterator
from dataclasses import dataclass, replace
from random import Random
from statistics import NormalDist

from loadtest.harness.rig import FIVE_KB
from mailstore.demo.generator import Generated, generate
from mailstore.demo.vocabulary import filler

_BOUNDARY = b"=_mix"
_SIGNATURE_BYTES = 512  # as random as two signatures of 2,048 bits
_LAYOUT = (
    '<tr><td align="left" valign="top" style="padding:{pad}px 24px;font-family:Helvetica,Arial,'
    'sans-serif;font-size:{font}px;line-height:1.5;color:#333333"><table role="presentation" '
    'width="100%" border="0" cellpadding="0" cellspacing="0" style="border-collapse:collapse">'
    '<tr><td style="margin:0;text-align:left"><a href="https://example.org/c/{link}" '
    'target="_blank" style="color:#1a73e8;text-decoration:none">{text}</a></td></tr></table>'
    "</td></tr>\r\n"
)


@dataclass(frozen=True)
class Kind:
    """The share of messages that have such a part, and its log-normal size before encoding."""

    share: float
    median: int
    sigma: float

    def sizes(self, messages: int) -> list[int]:
        count = round(messages * self.share)
        logs = NormalDist(math.log(self.median), self.sigma)
        return [round(math.exp(logs.inv_cdf((n + 0.5) / count))) for n in range(count)]


NEWSLETTER = Kind(share=0.30, median=22_000, sigma=0.7)
TEXT_FILE = Kind(share=0.02, median=20_000, sigma=1.0)
BINARY_FILE = Kind(share=0.12, median=125_000, sigma=1.5)


def two_mailboxes(messages: int, repeated: float) -> tuple[list[Generated], list[Generated]]:
    """So many messages in all. The share `repeated` of the binary files are second copies."""
    rng = Random(0)
    added: tuple[list[bytes], list[bytes]] = ([], [])
    parts = [
        *(_newsletter(rng, size) for size in NEWSLETTER.sizes(messages)),
        *(_text_file(rng, size) for size in TEXT_FILE.sizes(messages)),
        *_binary_files(rng, BINARY_FILE.sizes(messages), repeated),
    ]
    for number, part in enumerate(parts):  # a file and its copy are neighbours, so they part here
        added[number % 2].append(part)
    return _mailbox(1, messages // 2, added[0]), _mailbox(2, messages - messages // 2, added[1])


def _mailbox(seed: int, count: int, parts: list[bytes]) -> list[Generated]:
    rng = Random(seed)
    parts = parts + [b""] * (count - len(parts))
    rng.shuffle(parts)
    return [
        replace(each, raw=_signature(rng) + _with_part(each.raw, part))
        for each, part in zip(generate(count, seed=seed, text_bytes=FIVE_KB), parts, strict=True)
    ]


def _signature(rng: Random) -> bytes:
    lines = base64.encodebytes(rng.randbytes(_SIGNATURE_BYTES)).splitlines()
    return b"DKIM-Signature: v=1; a=rsa-sha256; d=example.org; b=%b\r\n" % b"\r\n ".join(lines)


def _with_part(raw: bytes, part: bytes) -> bytes:
    if not part:
        return raw
    start = raw.index(b"Content-Type:")  # generated mail has its content's fields last
    header = b'Content-Type: multipart/mixed; boundary="%b"\r\n' % _BOUNDARY
    pieces = (raw[:start] + header, b"\r\n" + raw[start:], b"\r\n" + part, b"--\r\n")
    return (b"\r\n--" + _BOUNDARY).join(pieces)


def _newsletter(rng: Random, size: int) -> bytes:
    """Mostly layout, around a few words and a tracking link for each block."""
    html = ""
    while len(html) < size:
        text, link = " ".join(filler(rng, 100)), rng.randbytes(24).hex()
        html += _LAYOUT.format(
            pad=rng.randrange(32), font=rng.randint(12, 18), link=link, text=text
        )
    header = b"Content-Type: text/html\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n"
    return header + quopri.encodestring(f"<table>{html}</table>".encode())


def _text_file(rng: Random, size: int) -> bytes:
    return _file(b"text/plain", b"notes.txt", "\r\n".join(filler(rng, size)).encode())


def _binary_files(rng: Random, sizes: list[int], repeated: float) -> Iterator[bytes]:
    """Copies are spread evenly over the sizes. Each takes the place of its original's neighbour."""
    file = b""
    for number, size in enumerate(sizes):
        is_copy = round(number * repeated) < round((number + 1) * repeated)
        if not (is_copy and file):
            file = _file(b"application/octet-stream", b"file.bin", rng.randbytes(size))
        yield file


def _file(media_type: bytes, name: bytes, content: bytes) -> bytes:
    return (
        b'Content-Type: %b\r\nContent-Disposition: attachment; filename="%b"\r\n'
        b"Content-Transfer-Encoding: base64\r\n\r\n%b"
    ) % (media_type, name, base64.encodebytes(content).replace(b"\n", b"\r\n"))
