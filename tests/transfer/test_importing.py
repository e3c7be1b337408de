import os
from contextlib import nullcontext
from functools import partial

import pytest

from mailstore.errors import InvalidRequest, MailstoreError, OverQuota, StoreError
from mailstore.mail.model.orders import Order, view_of
from mailstore.mail.model.values import ALL
from mailstore.mail.storage import heads
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore, Tuning, Worker
from mailstore.mail.writes.intake import IMPORT_BATCH
from mailstore.search.storage import manifest
from mailstore.transfer.finding.generated import generated
from mailstore.transfer.found import Marks
from mailstore.transfer.inbound import importing, indexing
from mailstore.transfer.inbound.importing import import_mail
from tests.support.faults import FaultyEngine
from tests.transfer.accounts import contents, import_paths, paths, summaries
from tests.transfer.mailboxes import mail, mbox, tree


async def test_received_at_comes_from_received_then_date_then_the_file(site, me, tmp_path):
    date = "Date: Tue, 05 Mar 2024 09:00:00 +0000"
    hops = [f"Received: by mx.example.com; {day} Mar 2024 09:00:00 +0000" for day in (7, 6)]
    files = {"a.eml": mail("a", *hops, date), "b.eml": mail("b", date), "c.eml": mail("c")}
    top = tree(tmp_path / "mail", files | {"d.mbox": mbox(mail("d"))})
    os.utime(top / "c.eml", (0, 1709283600))
    await import_paths(site, me, top)
    assert {item["subject"]: item["received_at"] for item in await summaries(me)} == {
        subject: f"2024-03-0{day}T09:00:00Z" for subject, day in zip("abcd", "7514", strict=True)
    }


async def test_the_same_bytes_are_already_there_only_in_the_same_folder(site, me, tmp_path):
    top = tree(tmp_path / "mail", {"Inbox": mbox(mail("a"), mail("a")), "Work": mbox(mail("a"))})
    first = await import_paths(site, me, top)
    assert (first.added, first.already_there) == (3, 0)

    moved, _ = await me.walk(in_="inbox")
    await me.change(moved["id"], folder="archive")
    tree(top, {"Work": mbox(mail("a"), mail("new"))})
    second = await import_paths(site, me, top)
    assert (second.added, second.already_there) == (1, 3)


@pytest.mark.parametrize("between", [0, IMPORT_BATCH])
async def test_a_message_gets_the_marks_of_its_copies_in_other_paths(site, me, tmp_path, between):
    files = {f"one/cur/2.{n}:2,": mail("filler") for n in range(between)}
    files |= {"one/cur/1:2,Sa": mail("a"), "two/cur/3:2,Fa": mail("a"), "six/cur/4:2,R": mail("a")}
    files |= {"one/dovecot-keywords": b"0 One\n", "two/dovecot-keywords": b"0 Two\n"}
    top = tree(tmp_path / "mail", files)
    tally = await import_paths(site, me, top / "one", top / "two", top / "six")
    assert (tally.added, tally.already_there) == (between + 1, 2)
    [message] = await me.walk(q="subject:a")
    assert [message[flag] for flag in ("seen", "starred", "answered")] == [True] * 3
    assert len(message["tags"]) == 2


async def test_a_second_run_gives_only_the_marks_that_are_new(site, me, tmp_path):
    top = tree(tmp_path / "mail", {"cur/1:2,FSa": mail("a"), "dovecot-keywords": b"0 One\n"})
    await import_paths(site, me, top)
    [message] = await summaries(me)
    await me.change(message["id"], seen=False, starred=False, tags=[], folder="archive")
    (top / "cur/1:2,FSa").rename(top / "cur/1:2,FRSa")
    await import_paths(site, me, top)
    _, _, messages = await contents(me)
    assert [marks for _, marks, _ in messages] == [Marks(("Archive",), answered=True)]


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("SENT", ("Sent",)),
        ("büro", ("Büro",)),
        ("büro/plans", ("Büro", "Plans")),
        ("plans", ("Büro", "Plans")),
        ("New/Old", ("New/Old",)),
    ],
)
async def test_the_folder_is_matched_without_case_or_made(site, me, tmp_path, name, path):
    await me.make("folder", "Plans", await me.make("folder", "Büro"))
    top = tree(tmp_path / "mail", {"a.eml": mail("loose"), "Trash": mbox(mail("filed"))})
    await import_paths(site, me, top, folder=name)
    folders = await paths(me, "folder")
    places = {item["subject"]: folders[item["folder"]] for item in await summaries(me)}
    assert places == {"loose": path, "filed": ("Trash",)}


async def test_a_folder_that_cannot_be_made_is_refused(site, me, tmp_path):
    with pytest.raises(InvalidRequest, match="at most 255"):
        await import_paths(site, me, tmp_path, folder="x" * 256)


async def test_names_that_a_mailbox_does_not_allow_cost_no_mail(site, me, tmp_path):
    labels = "X-Gmail-Labels: " + ",".join(["x" * 300, *map(str, range(120))])
    files = {"takeout": mbox(mail("a", labels)), os.fsdecode(b"B\xfcro\n"): mbox(mail("b"))}
    skipped = []
    await import_paths(site, me, tree(tmp_path / "mail", files), on_skipped=skipped.append)
    [surplus] = skipped
    assert surplus.name == "the tag list of the message 'a'"
    assert surplus.reason.count("', '") == 20
    folders, tags, messages = await contents(me)
    assert ("B\ufffdro\ufffd",) in folders
    assert ("x" * 255,) in tags
    assert sorted(len(marks.tags) for _, marks, _ in messages) == [0, 100]


async def test_mail_that_cannot_be_parsed_is_listed_and_comes_back_whole(site, me, tmp_path):
    nested = "".join(
        f"--{n}\nContent-Type: multipart/mixed; boundary={n + 1}\n\n" for n in range(99)
    )
    deep = mail("a", "Content-Type: multipart/mixed; boundary=0", body=nested)
    raws = [deep, b"To: " + bytes(range(256))]
    top = tree(tmp_path / "mail", {f"cur/{n}:2,": raw for n, raw in enumerate(raws)})
    await import_paths(site, me, top)
    _, _, messages = await contents(me)
    assert {raw for raw, _, _ in messages} == set(raws)


@pytest.mark.parametrize("index", [True, False])
async def test_imported_mail_is_found_whoever_indexes_it(site, me, tmp_path, index):
    messages = [mail(n, body="walrus\n" if n % 50 == 0 else "seal\n") for n in range(130)]
    await import_paths(site, me, tree(tmp_path, {"mail": mbox(*messages)}) / "mail", index=index)
    assert {item["subject"] for item in await me.walk(q="walrus")} == {"0", "50", "100"}


@pytest.mark.slow
async def test_any_source_is_imported_and_reports_its_progress(site, me):
    seen = []
    tally = await import_mail(site.store_of(me), partial(generated, 900), on_progress=seen.append)
    assert (tally.added, seen[-1]) == (900, tally)
    assert [each.position.done for each in seen] == [400, 800, 900]
    assert len(await summaries(me)) == 900


@pytest.mark.slow
async def test_an_import_that_the_store_fails_stops_and_can_be_run_again(site, me, engine):
    faulty = FaultyEngine(engine)
    faulty.fail(40, times=10**6)
    worker = Worker(faulty)
    with pytest.raises(StoreError):
        await import_mail(AccountStore(worker, me.account.id), partial(generated, 1500))
    await worker.settle()
    tally = await import_mail(site.store_of(me), partial(generated, 1500))
    assert tally.added + tally.already_there == len(await summaries(me)) == 1500


async def test_the_death_of_the_parsing_process_is_an_error_and_not_an_end(site, me):
    with pytest.raises(MailstoreError, match="ended unexpectedly"):
        await import_mail(site.store_of(me), partial(os._exit, 0))


@pytest.mark.parametrize("quota", [None, 1_000_000])
async def test_an_import_splits_segments_seldom_and_leaves_none_overfull(engine, me, quota):
    worker = Worker(engine, tuning=Tuning(segment_size=256))
    store = AccountStore(worker, me.account.id, quota=quota)
    with pytest.raises(OverQuota) if quota else nullcontext():
        await import_mail(store, partial(generated, 3 * IMPORT_BATCH, text_bytes=1000), index=False)
    await worker.settle()

    ruler = await Snapshot(store, await heads.current(store)).ruler(view_of(ALL, Order.DATE))
    sizes = [segment.live for segment in ruler.segments()]
    assert max(sizes) <= 256 < sum(sizes)
    # One split cuts equal pieces, which one after each batch would not.
    assert max(sizes) - min(sizes) <= 1


async def test_with_spare_cores_another_process_builds_the_index(site, me, monkeypatch):
    monkeypatch.setattr(importing, "spare_cores", lambda: 1)
    monkeypatch.setattr(indexing, "_WORTH_A_PROCESS", 0)
    store = site.store_of(me)
    await import_mail(store, partial(generated, 70, text_bytes=0))
    assert [run.messages for run in (await manifest.load(store)).runs] == [63]
    assert len(await me.walk(q="from:example")) > 0
