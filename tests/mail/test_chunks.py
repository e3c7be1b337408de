from hashlib import sha256

import pytest
import zstandard

from mailstore.demo.generator import generate
from mailstore.mail.model import chunks
from mailstore.mime.line_ends import to_crlf

MAIL = [each.raw for each in generate(200)]


def test_the_dictionary_is_the_one_that_stored_mail_needs():
    digest = sha256(chunks.DICTIONARY.as_bytes()).hexdigest()

    assert digest == "5e99401656a930194e6ddff8cec7fc7706ec22dbd3406375413cca0d2f545ffd"


@pytest.mark.parametrize("raw", [b"", MAIL[0], b"".join(MAIL)], ids=["empty", "small", "large"])
def test_bodies_come_back_whether_stored_with_the_dictionary_or_without(raw):
    stored, plain = chunks.compress(raw), zstandard.compress(raw)

    assert chunks.decompress(stored) == raw
    assert b"".join(chunks.decompress([chunk]) for chunk in stored) == raw
    assert chunks.decompress([plain]) == chunks.decompress([plain[:9], plain[9:]]) == raw


def test_the_dictionary_saves_over_200_bytes_of_a_real_message(corpus):
    sample = [to_crlf(raw) for raw in corpus[::10]]

    saved = sum(len(zstandard.compress(raw)) - len(chunks.frame_of(raw)) for raw in sample)

    assert saved > 200 * len(sample)
