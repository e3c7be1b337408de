import bz2
import gzip
import lzma
import random
import tarfile
import zipfile

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.transfer.mailboxes import ENVELOPE, mail, mbox, read_file, tarred, zipped

MESSAGES = [mail(n, body=random.Random(n).randbytes(600).hex() + "\n") for n in range(40)]
ENTRIES = [mbox(message) for message in MESSAGES]
SINGLES = {f"{n}.eml": message for n, message in enumerate(MESSAGES)}
ARCHIVES = {
    "mbox.gz": gzip.compress(mbox(*MESSAGES)),
    "mbox.bz2": b"".join(map(bz2.compress, ENTRIES)),
    "mbox.xz": lzma.compress(mbox(*MESSAGES)),
    "mbox.zst": b"".join(map(zstandard.ZstdCompressor(write_checksum=True).compress, ENTRIES)),
    "singles.txz": tarred(SINGLES, "w:xz"),
    "mbox.tar": tarred({"Inbox": mbox(*MESSAGES)}),
    "singles.tar": tarred(SINGLES),
    "singles.tgz": tarred(SINGLES, "w:gz"),
    "singles.zip": zipped(SINGLES),
}


@pytest.mark.parametrize("name", ARCHIVES)
def test_an_archive_is_told_by_its_content(tmp_path, name):
    read = read_file(tmp_path, "download", ARCHIVES[name])
    assert (read.raws, read.skipped) == (MESSAGES, [])


@pytest.mark.parametrize("name", [name for name in ARCHIVES if name != "singles.zip"])
def test_a_truncated_archive_is_named_and_gives_the_whole_messages_before_the_cut(tmp_path, name):
    read = read_file(tmp_path, name, ARCHIVES[name][: len(ARCHIVES[name]) // 2])
    assert read.skipped == [f"{name} is truncated"]
    assert len(read.raws) > 15
    assert read.raws == MESSAGES[: len(read.raws)]


def test_a_tar_cut_between_two_files_is_truncated(tmp_path):
    read = read_file(tmp_path, "a.tar", ARCHIVES["singles.tar"][: 2048 * 3])
    assert (read.raws, read.skipped) == (MESSAGES[:3], ["a.tar is truncated"])


def test_a_tar_with_a_damaged_header_does_not_just_end(tmp_path):
    content = bytearray(ARCHIVES["singles.tar"])
    content[2048] ^= 1
    read = read_file(tmp_path, "a.tar", content)
    assert read.raws == MESSAGES[:1]
    assert read.skipped == ["a.tar is damaged: the header of a file in it is unreadable"]


def test_a_truncated_zip_is_named(tmp_path):
    [line] = read_file(tmp_path, "a.zip", ARCHIVES["singles.zip"][:9000]).skipped
    assert line.startswith("a.zip is truncated")


def test_a_damaged_file_in_a_zip_is_named_and_the_others_are_read(tmp_path):
    content = zipped({"a.eml": mail("aaa"), "b.eml": mail("b")}, zipfile.ZIP_STORED)
    read = read_file(tmp_path, "a.zip", content.replace(b"aaa", b"aab"))
    assert read.raws == [mail("b")]
    assert read.skipped == ["a.zip/a.eml is damaged: Bad CRC-32 for file 'a.eml'"]


@pytest.mark.slow
@pytest.mark.parametrize("pack", [lambda bomb: bomb, lambda bomb: zipped({"Inbox.gz": bomb})])
def test_an_archive_that_expands_without_bound_is_refused_by_name(tmp_path, pack):
    start = gzip.compress(mbox(mail("one")) + ENVELOPE + mail("endless"))
    read = read_file(tmp_path, "bomb", pack(start + gzip.compress(b"x" * 2**24) * 100))
    assert read.raws == [mail("one")]
    assert read.skipped == [
        "bomb expands to over 100 times its size; if it is all mail, unpack it first"
    ]


@pytest.mark.parametrize("compress", [bz2.compress, lzma.compress, zstandard.compress])
def test_a_damaged_frame_is_not_taken_for_the_end(tmp_path, compress):
    content = compress(mbox(*MESSAGES[:2])) + b"?" + compress(ENTRIES[2])[1:]
    read = read_file(tmp_path, "mail", content)
    assert read.raws == MESSAGES[:1]
    assert [line.partition(":")[0] for line in read.skipped] == ["mail is damaged"]


def test_a_compressed_mbox_names_its_folder_without_the_suffix(tmp_path):
    files = {f"Work.{name}": content for name, content in ARCHIVES.items() if "mbox" in name}
    del files["Work.mbox.tar"]
    assert read_file(tmp_path, "a.tar", tarred(files)).folders == {("Work",)}


def test_archives_nest_only_so_deep(tmp_path):
    content = mail("one")
    for _ in range(9):
        content = gzip.compress(content)
    assert read_file(tmp_path, "a.gz", content).skipped == ["a.gz has archives nested too deeply"]


def test_a_tar_header_of_any_claimed_length_is_not_read_into_memory(tmp_path):
    entry = tarfile.TarInfo("name")
    entry.type, entry.size = tarfile.GNUTYPE_LONGNAME, 2**32
    assert read_file(tmp_path, "a.tar", entry.tobuf()).skipped == [
        "a.tar is damaged: a header in it is too long"
    ]


def test_a_link_in_a_tar_is_not_followed(tmp_path):
    (tmp_path / "secret.eml").write_bytes(mail("secret"))
    entry = tarfile.TarInfo("link.eml")
    entry.type, entry.linkname = tarfile.SYMTYPE, str(tmp_path / "secret.eml")
    read = read_file(tmp_path, "a.tar", entry.tobuf() + bytes(1024))
    assert read.raws == []
    assert read.skipped == ["a.tar/link.eml is a link or a special file; unpack the archive first"]


def test_a_zips_names_may_be_utf8_without_saying_so(tmp_path):
    content = zipped({"B??ro": mbox(mail("a"))}).replace(b"B??ro", "Büro".encode())
    assert read_file(tmp_path, "a.zip", content).places == {"a": "Büro"}


@settings(max_examples=150)
@given(
    name=st.sampled_from(sorted(ARCHIVES)),
    at=st.integers(-400, 600),
    damage=st.binary(min_size=1, max_size=4),
)
def test_damage_to_an_archive_loses_no_mail_silently(tmp_path_factory, name, at, damage):
    content = bytearray(ARCHIVES[name])
    at %= len(content)
    content[at : at + len(damage)] = damage
    read = read_file(tmp_path_factory.getbasetemp(), "damaged", content)
    assert read.skipped or len(read.raws) == len(MESSAGES)
