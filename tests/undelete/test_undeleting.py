import time

import pytest
from pyroaring import BitMap

from mailstore.mail.model.folders import Appended, FlagChange
from mailstore.mail.model.uids import Flags
from mailstore.mail.model.values import ARCHIVE, DRAFTS, INBOX
from mailstore.mail.storage.worker import Tuning
from mailstore.service import folders
from mailstore.service.bulk import emptying, retention
from mailstore.service.by_uid import folder_writes
from tests.support.api import letter, problem_of, running_site
from tests.support.rigs import fill, listed, quiet_site, totals
from tests.support.stores import embedded_only
from tests.undelete.steps import LONG_AGO, destroy, erase, kept, subjects, undelete


async def expunge(access, folder, *uids):
    flag = FlagChange("add", Flags(deleted=True))
    await folder_writes.store_flags(access, folder, BitMap(uids), flag)
    await folder_writes.expunge(access, folder)


async def paths(me):
    return [each["path"] for each in (await me.get("/v1/destroyed/folders"))["items"]]


async def test_a_message_comes_back_with_its_folder_tags_flags_thread_and_bytes(me):
    folder, tag = await me.make("folder", "Work"), await me.make("tag", "Red")
    first = await me.add(letter("Plan", Message_ID="<1@x>"))
    raw = letter("Re: Plan", In_Reply_To="<1@x>", body="walrus")
    id = (await me.add(raw, folder=folder))["id"]
    before = await me.change(id, add_tags=[tag], seen=True, starred=True)
    await me.delete(f"/v1/messages/{id}")

    assert (await me.get("/v1/account"))["usage"] == first["size"]
    assert await listed(me, q="walrus") == []
    [item] = (await me.get("/v1/destroyed"))["items"]
    assert item.items() >= {**before, "folder_path": "Work", "superseded": False}.items()

    back = await me.post(f"/v1/destroyed/{id}/undelete", None)
    assert back == before | {"id": back["id"], "thread_id": first["thread_id"]}
    assert (await me.http.get(f"/v1/messages/{back['id']}/raw")).content == raw
    assert await listed(me, q="walrus") == [back["id"]]
    assert await kept(me) == []
    assert problem_of(await me.http.post(f"/v1/destroyed/{id}/undelete")) == (404, "not_found")


async def test_what_imap_pop_and_the_purge_destroy_comes_back_since_a_time(site, me, monkeypatch):
    access, now = await site.access_of(me), time.time
    ids = [(await me.add(letter(name)))["id"] for name in ("imap", "pop", "purge", "earlier")]
    with monkeypatch.context() as yesterday:
        yesterday.setattr(time, "time", lambda: now() - 86400)
        await destroy(me, ids[3])
    await me.change(ids[2], folder="trash")
    await expunge(access, INBOX, 1)
    await folder_writes.destroy(access, INBOX, BitMap([2]))
    await retention.purge(site.worker, 0, me.account.id)

    since = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(now() - 3600))
    assert await kept(me, since=since) == ["purge", "pop", "imap"]
    assert (await undelete(me, since=since))["done"] == 3
    assert (await subjects(me, "inbox"), await subjects(me, "trash")) == (
        ["imap", "pop"],
        ["purge"],
    )
    assert await kept(me) == ["earlier"]


@embedded_only
async def test_much_mail_is_listed_in_pages_and_comes_back_in_several_commits(engine):
    async with running_site(engine, tuning=Tuning(max_writes=2000)) as site:
        me = await site.person()
        ids = await fill(site.store_of(me), 300, thread_size=3)
        before = await me.collections()
        await destroy(me, *ids)
        assert [item["id"] for item in await me.walk("/v1/destroyed", limit=43)] == ids[::-1]
        assert (await me.get("/v1/destroyed"))["size"] == before["inbox"]["size"]
        assert (await undelete(me, all=True))["done"] == 300
        assert await me.collections() == before


async def test_a_deleted_folder_comes_back_with_its_subfolders_and_their_mail(me):
    work = await me.make("folder", "Work")
    year, _ = await me.make("folder", "2024", work), await me.make("folder", "Empty", work)
    ids = [(await me.add(letter(f"n{n}"), folder=f))["id"] for n, f in enumerate([work, year] * 3)]
    await me.change(ids[4], folder="trash")
    before = await me.collections()
    assert problem_of(await me.http.delete(f"/v1/collections/{work}")) == (409, "conflict")
    await me.delete(f"/v1/collections/{work}?recursive=true")
    assert sorted(await paths(me)) == ["Work", "Work/2024", "Work/Empty"]
    assert await totals(me) == {"trash": 6}
    await destroy(me, *ids[:2])

    assert (await undelete(me, folder=work))["done"] == 5
    assert await me.collections() == before
    assert await subjects(me, "trash") == ["n4"]
    assert await paths(me) == []


@embedded_only
async def test_a_built_in_folder_keeps_its_subfolders_when_its_deletion_is_refused(me):
    inner = await me.make("folder", "Inner", "archive")
    response = await me.http.delete("/v1/collections/archive?recursive=true")
    assert problem_of(response) == (409, "conflict")
    assert inner in await me.collections()


@embedded_only
async def test_a_folder_that_an_app_deleted_inside_the_trash_comes_back(site, me):
    folder, access = await me.make("folder", "Old", "trash"), await site.access_of(me)
    await me.add(letter("in it"), folder=folder)
    await folders.delete(access, access.ids.collection_number(folder), ("Trash", "Old"))
    assert (await paths(me), await kept(me)) == (["Trash/Old"], ["in it"])
    await undelete(me, since=LONG_AGO)
    assert await subjects(me, folder) == ["in it"]


@embedded_only
async def test_a_folder_whose_name_was_taken_joins_the_one_that_took_it(me):
    old = await me.make("folder", "Work")
    inner = await me.make("folder", "Inner", old)
    await me.add(letter("trashed"), folder=old)
    await destroy(me, (await me.add(letter("destroyed"), folder=old))["id"])
    await me.delete(f"/v1/collections/{old}?recursive=true")
    new = await me.make("folder", "work")
    await undelete(me, folder=old)
    assert await subjects(me, new) == ["destroyed", "trashed"]
    assert (await me.collections())[inner]["parent_id"] == new


@embedded_only
async def test_a_folder_that_comes_back_before_it_was_emptied_keeps_its_mail(engine, monkeypatch):
    monkeypatch.setattr(emptying, "AT_ONCE", 0)
    async with quiet_site(engine) as quiet:
        me = await quiet.person()
        folder = await me.make("folder", "Work")
        ids = [(await me.add(letter(name), folder=folder))["id"] for name in "ab"]
        await destroy(me, ids[0])
        task = (await me.delete(f"/v1/collections/{folder}"))["task"]
        await me.post(f"/v1/destroyed/{ids[0]}/undelete", None)
        async with running_site(engine) as other:
            other.service.runner.run_soon(me.account.id, task)
            assert (await me.finished(task))["status"] == "done"
        assert await subjects(me, folder) == ["a", "b"]


@embedded_only
async def test_mail_that_an_app_moved_by_copying_comes_back_once(site, me):
    access = await site.access_of(me)
    for name in ("moved", "moved and lost", "copy lost first"):
        await me.add(letter(name))
    await folder_writes.copy(access, INBOX, BitMap([1, 2, 3]), ARCHIVE)
    await expunge(access, ARCHIVE, 3)
    await expunge(access, INBOX, 1, 2, 3)
    await expunge(access, ARCHIVE, 2)
    await undelete(me, all=True)
    assert await subjects(me, "archive") == ["copy lost first", "moved", "moved and lost"]
    assert await subjects(me, "inbox") == ["copy lost first"]

    left = (await me.get("/v1/destroyed"))["items"]
    assert [item["superseded"] for item in left] == [True, True]
    await undelete(me, ids=[left[1]["id"]])
    await erase(me, all=True)
    assert await subjects(me, "inbox") == ["copy lost first", "moved"]
    for item in await me.walk(in_="all"):
        assert (await me.http.get(f"/v1/messages/{item['id']}/raw")).is_success


@embedded_only
async def test_only_the_last_version_of_a_draft_comes_back(site, me):
    access = await site.access_of(me)
    for uid, subject in enumerate(("Hol", "Holiday", "Holiday plans"), 1):
        version = Appended(raw=letter(subject), flags=Flags(draft=True), received_at=0)
        await folder_writes.append(access, DRAFTS, [version])
        await expunge(access, DRAFTS, uid - 1)
    await expunge(access, DRAFTS, 3)
    draft = await me.post("/v1/drafts", {"subject": "One"})
    assert (await me.http.put(f"/v1/drafts/{draft['id']}", json={"subject": "Two"})).is_success
    await me.delete(f"/v1/drafts/{draft['id']}")

    await undelete(me, since=LONG_AGO)
    assert await subjects(me, "drafts") == ["Holiday plans", "Two"]
    assert (await me.get(f"/v1/drafts/{draft['id']}"))["subject"] == "Two"


@embedded_only
async def test_a_full_mailbox_takes_nothing_back_and_loses_nothing(site):
    me = await site.person(quota=len(letter("a")))
    old = (await me.add(letter("a")))["id"]
    await destroy(me, old)
    new = (await me.add(letter("b")))["id"]
    assert problem_of(await me.http.post(f"/v1/destroyed/{old}/undelete"))[1] == "over_quota"
    state = await me.finished((await me.post("/v1/destroyed/undelete", {"all": True}))["task"])
    assert (state["status"], "make room" in state["error"]) == ("failed", True)
    await destroy(me, new)
    await undelete(me, ids=[old])
    assert (await subjects(me, "inbox"), await kept(me)) == (["a"], ["b"])


@embedded_only
async def test_churn_is_bounded_and_pushes_nothing_out(engine):
    async with quiet_site(engine) as site:
        me = await site.person(quota=2 * len(letter("0")))
        precious = (await me.add(letter("p")))["id"]
        for n in range(9):
            await site.worker.settle()
            await destroy(me, (await me.add(letter(str(n))))["id"])
        await destroy(me, precious)
        assert await kept(me) == ["p", "5", "4", "3", "2", "1", "0"]


@embedded_only
@pytest.mark.parametrize(
    "body", [{}, {"all": False}, {"ids": [], "since": LONG_AGO}, {"since": "2001-01-01T00:00:00"}]
)
async def test_a_request_says_which_mail_in_one_way(me, body):
    response = await me.http.post("/v1/destroyed/erase", json=body)
    assert problem_of(response) == (422, "invalid_request")
