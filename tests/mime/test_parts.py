"""Any bytes have parts that lie in order within them, and no message has too many."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailstore.mime import binary
from mailstore.mime.header_lines import select_fields
from mailstore.mime.line_ends import Window, crlf_size, to_crlf
from mailstore.mime.parts import read_parts
from mailstore.mime.structure import MAX_LEVELS, MAX_PARTS

PIECES = [
    *(b"Content-Type: multipart/%b\n" % rest for rest in (b"mixed; boundary=a", b"x;boundary=ab")),
    *(b"Content-Type: multipart/digest; boundary=a\n\n--a\n", b"Content-Type: message/rfc822\n"),
    *(b"Content-Transfer-Encoding: %b\n" % name for name in (b"binary", b"base64")),
    *(b"--a", b"--ab", b"--a\n", b"--ab\n", b"--a--\n", b"--", b"\n", b"\n\n", b"\r\n", b"\r"),
    *(b"To: ", b"; n*0*=", b"x", b" ", b"\0", b"\xff", *(bytes([mark]) for mark in b'"(<>),;:@\\')),
]
messages = st.lists(st.sampled_from(PIECES), max_size=40).map(b"".join)


def walk(part, depth=0):
    yield part, depth
    for child in part.children:
        yield from walk(child, depth + 1)


@settings(max_examples=400)
@given(messages)
def test_parts_lie_in_order_within_their_parent(raw):
    text = to_crlf(raw)
    root, window = read_parts(text), Window(raw, len(text))
    assert (root.start, root.end) == (0, len(text)) == (0, crlf_size(raw, 0, len(raw)))
    for part, _ in walk(root):
        inner = [offset for child in part.children for offset in (child.start, child.end)]
        offsets = [part.start, part.body_start, *inner, part.end]
        assert offsets == sorted(offsets)
        assert to_crlf(window.stored(part.body)) == window.crlf(part.body)
        header = window.crlf(part.header)
        assert select_fields(header, (), wanted=False) == header
    assert len(binary.whole_part(root, window)) > 0 or not raw
    assert binary.as_text(raw) == raw or b"binary" in raw


@pytest.mark.parametrize(
    "text",
    [
        b"Content-Type: message/rfc822\r\n\r\n" * 5000,
        b"Content-Type: multipart/mixed; boundary=a\r\n\r\n--a\r\n" * 5000,
        b"Content-Type: multipart/digest; boundary=a\r\n\r\n" + b"--a\r\n" * 50_000,
    ],
    ids=["messages", "multiparts", "siblings"],
)
def test_past_the_limits_the_rest_is_one_part(text):
    found = list(walk(read_parts(text)))
    assert len(found) <= MAX_PARTS + 2
    assert max(depth for _, depth in found) <= MAX_LEVELS
    assert found[0][0].end == len(text)
