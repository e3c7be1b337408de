"""Which bytes leave a message, and that all of them come back."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailstore.mail.model import chunks, recipes, splitting
from mailstore.mail.model.outlines import outline_of
from mailstore.mail.model.recipes import BLOCK_BYTES
from tests.support.api import letter
from tests.support.blobs import file_of, with_files


def split(raw):
    """The blobs of a message, which must give it back, and the bytes that stay in the store."""
    blobs = splitting.split(raw, outline_of(raw))
    data = {blob.digest: blob.data for blob in blobs}
    made = splitting.recipes_for(raw, blobs, {digest: digest for digest in data})
    stored = [made.get(number, frame) for number, frame in enumerate(chunks.compress(raw))]

    def read(chunk):
        if not recipes.is_recipe(chunk):
            return chunks.decompress([chunk])
        recipe = recipes.decode(chunk)
        return recipes.follow(recipe, {b: data[b.blob][b.start : b.stop] for b in recipe.blocks})

    assert b"".join(map(read, stored)) == raw
    return data, sum(map(len, stored))


@pytest.mark.parametrize("size", [57 * 200, BLOCK_BYTES, 2 * BLOCK_BYTES + 1, 500_000])
def test_a_file_is_one_blob_however_its_base64_is_laid_out(size):
    file = file_of(size)
    expected, _ = split(with_files(file))
    assert size < sum(map(len, expected.values())) < size + 200
    for width in (64, 72, 75, 76, 998, 10**6):
        for ending in (b"\r\n", b"\n"):
            blobs, left = split(with_files(file, subject=f"{width}", width=width, ending=ending))
            assert blobs.keys() == expected.keys()
            assert left < 1200


def test_a_file_in_a_forwarded_message_is_the_same_blob():
    inner = with_files(file_of(50_000))
    forward = letter("Fwd", body=inner.decode(), Content_Type="message/rfc822")
    assert split(forward)[0].keys() == split(inner)[0].keys()


def test_large_text_is_compressed_and_shared_by_its_recipients():
    html = "".join(f"<p>Offer {n * 7919 % 100_003}</p>\r\n" for n in range(20_000))
    (first, left), (second, _) = (
        split(letter(to=to, body=html, Content_Type="text/html")) for to in ("a@b.c", "dd@e.f")
    )
    assert first == second
    assert left < 600
    assert 0 < sum(map(len, first.values())) < len(html) / 3


def test_small_files_leave_together_and_small_mail_stays():
    blobs, left = split(with_files(*(file_of(3000, seed) for seed in range(20))))
    assert (len(blobs), left < 600) == (1, True)
    blobs, left = split(with_files(*(file_of(9000, seed) for seed in range(50))))
    assert len(blobs) == splitting.MAX_PARTS + 1
    assert split(with_files(file_of(5000), text="Words. " * 20_000))[0] == {}


@settings(max_examples=60)
@given(
    st.sampled_from([b"\r\n", b"\n"]),
    st.lists(
        st.tuples(
            st.integers(-60, 140_000),
            st.integers(0, 3),
            st.sampled_from([b"", b"=", b"==", b"\n", b"\r", b"\r\n", b" ", b"\0", b"\n--cut\n"]),
        ),
        max_size=3,
    ),
)
def test_damaged_mail_comes_back_byte_for_byte(ending, edits):
    raw = with_files(file_of(100_001), ending=ending)
    for at, length, new in edits:
        raw = raw[:at] + new + raw[at:][length:]
    split(raw)
