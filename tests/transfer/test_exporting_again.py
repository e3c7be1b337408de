"""An export into the place of an earlier one."""

from collections import Counter
from types import SimpleNamespace

import pytest

from mailstore.errors import Conflict, Unavailable
from mailstore.mail.storage import bodies
from mailstore.transfer.formats.manifest import Origin
from mailstore.transfer.outbound.export_directory import UNFINISHED, claimed
from mailstore.transfer.outbound.exporting import export_mail
from mailstore.transfer.outbound.writers import Format
from tests.support.api import letter
from tests.support.stores import embedded_only
from tests.transfer.mailboxes import Read

pytestmark = embedded_only
both_formats = pytest.mark.parametrize("format", Format)


@pytest.fixture
def export(site, me, tmp_path):
    return lambda format, name="out": export_mail(site.store_of(me), tmp_path / name, format)


def as_imported(top):
    read = Read(top)
    mail = Counter((found.raw, found.marks, found.received_at) for found in read.found)
    return mail, read.folders, read.tags, read.skipped


def directories(top):
    return {path.relative_to(top) for path in top.rglob("*") if path.is_dir()}


def stamps(top):
    stats = {path: path.stat() for path in top.rglob("*") if path.is_file()}
    return {path: (each.st_ino, each.st_size, each.st_ctime_ns) for path, each in stats.items()}


@both_formats
async def test_only_new_mail_is_written(me, export, tmp_path, format):
    await me.add(letter("a"))
    await export(format)
    before = stamps(tmp_path / "out")
    assert (await export(format)).written == 0
    assert stamps(tmp_path / "out") == before
    await me.add(letter("b"))
    done = await export(format)
    assert (done.messages, done.written) == (2, 1)
    assert Read(tmp_path / "out").places == {"a": "Inbox", "b": "Inbox"}


@pytest.mark.parametrize(("format", "written"), [(Format.MBOX, 4), (Format.MAILDIR, 1)])
async def test_the_export_follows_every_change(me, export, tmp_path, format, written):
    work, old, new = [
        await me.make(*each) for each in (("folder", "Work"), ("tag", "old"), ("tag", "new"))
    ]
    plans = await me.make("folder", "Plans", work)
    homes = {"a": "inbox", "b": "inbox", "c": "inbox", "d": plans, "e": "sent"}
    ids = {name: (await me.add(letter(name), folder=home))["id"] for name, home in homes.items()}
    await me.change(ids["a"], add_tags=[old])
    await export(format)

    await me.change(ids["a"], tags=[new], seen=True)
    await me.delete(f"/v1/collections/{old}")
    await me.change(ids["b"], folder="archive")
    await me.delete(f"/v1/messages/{ids['c']}")
    await me.patch(f"/v1/collections/{work}", {"name": "Office"})
    await me.add(letter("f"), folder="sent")
    assert (await export(format)).written == written
    await export(format, "fresh")
    assert as_imported(tmp_path / "out") == as_imported(tmp_path / "fresh")
    assert directories(tmp_path / "out") == directories(tmp_path / "fresh")


@both_formats
async def test_an_export_that_was_cut_short_says_so_and_goes_on(
    me, export, tmp_path, monkeypatch, format
):
    monkeypatch.setattr("mailstore.transfer.outbound.contents._BYTES_AT_ONCE", 1)
    for names in ("ab", "cd"):  # the first export, and then a later one
        for name in names:
            await me.add(letter(name))

        async def load_sound(store, locations, real=bodies.load_sound, last=names[-1]):
            if (raws := await real(store, locations)) == [letter(last)]:
                raise Unavailable("The store is away.")
            return raws

        with monkeypatch.context() as patch:
            patch.setattr(
                "mailstore.transfer.outbound.exporting.bodies",
                SimpleNamespace(load_sound=load_sound),
            )
            with pytest.raises(Unavailable):
                await export(format)
        assert (tmp_path / "out" / UNFINISHED).exists()
        await export(format)
        await export(format, names)
        assert as_imported(tmp_path / "out") == as_imported(tmp_path / names)


async def test_what_is_not_the_exports_own_is_never_overwritten(site, me, export, tmp_path):
    top = tmp_path / "out"
    await me.add(letter())
    await export(Format.MBOX)
    with pytest.raises(Conflict, match="no maildir export of this account"):
        await export(Format.MAILDIR)
    with pytest.raises(Conflict, match="no mbox export of this account"):
        await export_mail(site.store_of(await site.person()), top, Format.MBOX)
    with (
        claimed(top, Origin(me.account.id, "mbox")),
        pytest.raises(Conflict, match="Another export"),
    ):
        await export(Format.MBOX)

    await me.make("folder", "Notes")
    for name, words in (("Notes.mbox", "not of the export"), ("Inbox.mbox", "Another program")):
        (top / name).write_text("mine")
        with pytest.raises(Conflict, match=words):
            await export(Format.MBOX)
        assert (top / name).read_text() == "mine"
        (top / name).unlink()
    await export(Format.MBOX)
    assert Read(top).places == {"Hello": "Inbox"}


async def test_mail_that_another_program_put_in_a_maildir_stays(me, export, tmp_path):
    work = await me.make("folder", "Work")
    await export(Format.MAILDIR)
    (tmp_path / "out/.Work/new/1.mine").write_bytes(letter("mine"))
    await me.delete(f"/v1/collections/{work}")
    await export(Format.MAILDIR)
    assert Read(tmp_path / "out").places == {"mine": "Work"}
