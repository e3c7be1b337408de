"""What only the embedded engine meets: its file, and other processes that use it."""

import asyncio
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from mailstore.engines.connect import open_engine
from mailstore.engines.port import Level, Put
from mailstore.engines.sqlite import database, writer
from mailstore.errors import InvalidRequest, Unavailable
from mailstore.schema.tables.mail import HEADS, THREAD_LINKS

Q = Level.QUORUM

COUNT_TO_25 = """
import asyncio, sys
from mailstore.engines.connect import open_engine
from mailstore.engines.port import Level
from mailstore.schema.tables.mail import HEADS

async def main():
    engine, level, done = await open_engine(sys.argv[1]), Level.QUORUM, 0
    await engine.compare_and_set(HEADS, "a", expected=None, values={"seq": 0}, level=level)
    while done < 25:
        (seq,) = await engine.get(HEADS, "a", level=level, columns=("seq",))
        done += await engine.compare_and_set(
            HEADS, "a", expected={"seq": seq}, values={"seq": seq + 1}, level=level
        )

asyncio.run(main())
"""


@pytest.fixture
def store_url(tmp_path):
    return str(tmp_path / "a store?#%")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "a store?#%" / database.FILE_NAME


def run_sql(file, statement):
    with closing(sqlite3.connect(file, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


async def test_files_are_private(engine, file):
    await engine.write("a", [Put(THREAD_LINKS, [(1, 1)])], level=Q)
    paths = [file.parent, *file.parent.iterdir()]
    assert len(paths) >= 4
    assert not any(path.stat().st_mode & 0o077 for path in paths)


async def test_missing_tables_and_columns_are_added(engine, store_url, file):
    await engine.write("a", [Put(HEADS, [(7,)], ("applied",))], level=Q)
    await engine.close()
    run_sql(file, "DROP TABLE thread_links")
    run_sql(file, "ALTER TABLE heads DROP COLUMN wanted")
    again = await open_engine(store_url)
    assert await again.slice(THREAD_LINKS, "a", level=Q) == []
    assert await again.get(HEADS, "a", level=Q, columns=("applied", "wanted")) == (7, None)
    await again.close()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (f"user_version = {database.FORMAT + 1}", "upgrade mailstore"),
        ("application_id = 1", "not a mailstore database"),
    ],
)
async def test_newer_or_foreign_file_is_refused_untouched(engine, store_url, file, change, message):
    await engine.close()
    run_sql(file, "DROP TABLE thread_links")
    run_sql(file, f"PRAGMA {change}")
    before = file.read_bytes()
    with pytest.raises(InvalidRequest, match=message):
        await open_engine(store_url)
    assert file.read_bytes() == before


async def test_damaged_file_and_file_in_place_of_a_directory_are_named(store_url, file):
    file.parent.mkdir()
    file.write_text("These are not the pages of a database.\n" * 10)
    with pytest.raises(Unavailable, match="not a database"):
        await open_engine(store_url)
    with pytest.raises(InvalidRequest, match="is not a directory"):
        await open_engine(str(file))


async def test_processes_that_make_and_share_a_store_lose_nothing(store_url):
    def count():
        subprocess.run([sys.executable, "-c", COUNT_TO_25, store_url], check=True)

    await asyncio.gather(*(asyncio.to_thread(count) for _ in range(3)))
    engine = await open_engine(store_url)
    assert await engine.get(HEADS, "a", level=Q, columns=("seq",)) == (75,)
    await engine.close()


async def test_locked_store_is_still_read_and_refuses_writes(store_url, file, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.05)
    engine = await open_engine(store_url)
    with closing(sqlite3.connect(file, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(Unavailable, match="locked"):
            await engine.write("a", [Put(THREAD_LINKS, [(1, 1)])], level=Q)
        assert await engine.slice(THREAD_LINKS, "a", level=Q) == []
    await engine.write("a", [Put(THREAD_LINKS, [(2, 2)])], level=Q)
    assert await engine.slice(THREAD_LINKS, "a", level=Q) == [(2, 2)]
    await engine.close()


async def test_expired_rows_are_swept_when_the_store_is_next_used(engine, store_url, file):
    puts = [Put(THREAD_LINKS, [(n, 0) for n in range(3 * writer.SWEEP_ROWS)], ttl=600)]
    await engine.write("a", [*puts, Put(THREAD_LINKS, [(-1, 0)])], level=Q)
    await engine.close()
    run_sql(file, "UPDATE thread_links SET _expires = link WHERE link > 0")
    again = await open_engine(store_url)
    async with asyncio.timeout(30):
        while (left := run_sql(file, "SELECT link FROM thread_links"))[2:]:  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    await again.close()
    assert sorted(left) == [(-1,), (0,)]
