"""Which of a source's times becomes `received_at`."""

import os
import struct
import zipfile

from tests.transfer.accounts import import_paths, summaries
from tests.transfer.mailboxes import Read, mail, mbox, tree

FIRST_OF_MARCH, DAY = 1709283600, 86400
DATE = "Date: Tue, 05 Mar 2024 09:00:00 +0000"
FUTURE = "Date: Sun, 01 Jan 2090 09:00:00 +0000"


async def days(site, me, top, times):
    for name, day in times.items():
        os.utime(top / name, (0, FIRST_OF_MARCH + (day - 1) * DAY))
    await import_paths(site, me, top)
    return {
        m["subject"]: m["received_at"].removeprefix("2024-03-")[:2] for m in await summaries(me)
    }


async def test_a_maildir_files_time_is_its_date_unless_a_copy_set_it(site, me, tmp_path):
    files = {
        "cur/late:2,": mail("late", DATE),
        "cur/future:2,": mail("future", FUTURE),
        "cur/ahead:2,": mail("ahead", DATE),
        "cur/copied:2,": mail("copied", DATE),
        f"cur/{FIRST_OF_MARCH}.M1.host:2,": mail("copied too", FUTURE),
    }
    times = dict(zip(files, (9, 2, 30_000, 20, 20), strict=True))
    assert await days(site, me, tree(tmp_path / "mail", files), times) == {
        "late": "09",
        "future": "02",
        "ahead": "05",
        "copied": "05",
        "copied too": "01",
    }


async def test_a_date_in_the_future_is_passed_over_in_every_format(site, me, tmp_path):
    files = {
        "a.eml": mail("a", FUTURE),
        "b.eml": mail("b", "Received: by mx.example.com; 1 Jan 2090 09:00:00 +0000", DATE),
        "c.mbox": mbox(mail("c", FUTURE)),
        "d.mbox": mbox(mail("d", FUTURE)).replace(b"2024", b"2090"),
    }
    found = await days(site, me, tree(tmp_path / "mail", files), dict.fromkeys(files, 8))
    assert found == {"a": "08", "b": "05", "c": "04", "d": "08"}


def test_a_zip_gives_its_time_in_utc_where_it_has_one(tmp_path):
    entry = zipfile.ZipInfo("cur/1:2,", (2024, 3, 1, 18, 0, 0))
    entry.extra = struct.pack("<2sHBI", b"UT", 5, 1, FIRST_OF_MARCH)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(entry, mail("a", DATE))
    assert [found.received_at for found in Read(tmp_path / "a.zip").found] == [FIRST_OF_MARCH]
