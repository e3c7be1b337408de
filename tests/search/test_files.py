import asyncio
from email import message_from_bytes, policy
from email.message import EmailMessage
from unittest.mock import AsyncMock

import pytest

from mailstore import children
from mailstore.engines.port import Level
from mailstore.mail.storage.worker import Worker
from mailstore.schema.tables.search import FILE_TEXTS
from mailstore.search.documents.reader import Limits, Reader
from mailstore.search.indexing import checking, files
from mailstore.search.indexing.indexer import Indexer
from mailstore.search.storage import file_texts, manifest
from tests.search.conftest import SMALL, found
from tests.search.documents import attaching, docx, odt, pdf, pptx, xlsx
from tests.support.api import letter


async def settle(site, person):
    await site.indexer.wake(person.account.id)
    await site.indexer.read_files(person.account.id)


def marked(snippet):
    return snippet and [snippet["text"][start:end] for start, end in snippet["ranges"]]


@pytest.fixture
def gate(monkeypatch):
    """No document is read until it is set. The text of each is then its bytes."""
    opened = asyncio.Event()
    opened.read = []

    async def text_of(self, format, content):
        await opened.wait()
        opened.read.append(content.decode())
        return content.decode()

    monkeypatch.setattr(Reader, "text_of", text_of)
    return opened


@pytest.mark.slow
async def test_each_format_is_found_by_its_words_and_the_result_names_the_file(site, me):
    makers = {"pdf": pdf, "docx": docx, "xlsx": xlsx, "pptx": pptx, "odt": odt, "txt": str.encode}
    attached = {f"a.{kind}": make(f"Quarterly {kind}word figures") for kind, make in makers.items()}
    row = await me.add(attaching("Report", {"broken.pdf": b"%PDF-1.4 junk", **attached}))
    await settle(site, me)
    ids = {a["name"]: a["id"] for a in (await me.get(f"/v1/messages/{row['id']}"))["attachments"]}
    for kind in makers:
        (item,) = await me.walk(q=f'report "quarterly {kind}word"')
        (file,) = item["matches"]["files"]
        assert (file["id"], file["name"]["text"]) == (ids[f"a.{kind}"], f"a.{kind}")
        assert marked(file["snippet"]) == [f"Quarterly {kind}word"]
    assert await found(me, "broken") == await found(me, "quarter*") == ["Report"]
    for q in ("-figures", "subject:figures", '"figures quarterly"', "junk"):
        assert await found(me, q) == [], q
    assert await found(await site.person(), "figures") == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("limits", "padding"),
    [
        (Limits(cpu_seconds=0.2), lambda: "<a/>" * 5_000_000),
        (Limits(memory_bytes=160 << 20), lambda: "<a>" * 5_000_000),
    ],
    ids=["time", "memory"],
)
async def test_a_file_past_a_limit_is_found_by_name_and_never_read_again(site, me, limits, padding):
    site.indexer.readers.limits, store = limits, site.store_of(me)
    attached = {"heavy.odt": odt("buried", before=padding()), "light.odt": odt("afterwards")}
    await me.add(attaching("Both", attached))
    await settle(site, me)
    assert await checking.verify(store) == []
    await checking.rebuild(store, SMALL)  # whose limits would let the file through
    await me.add(letter())
    assert await found(me, "heavy afterwards") == ["Both"]
    assert await found(me, "buried") == []


async def test_an_account_keeps_its_reading_process_to_itself(site, me, monkeypatch):
    start, other = AsyncMock(wraps=children.start), await site.person()
    monkeypatch.setattr(children, "start", start)
    for person, word, started in [(me, "kettle", 1), (me, "teapot", 1), (other, "saucer", 2)]:
        await person.add(attaching("Notes", {"notes.odt": odt(word)}))
        await settle(site, person)
        assert (await found(person, word), start.call_count) == (["Notes"], started)


async def test_an_attached_message_is_found_by_its_text_and_by_its_files(site, me):
    inner = attaching("Minutes", {"agenda.txt": b"Buy a kettle"}, "We met at noon.")
    outer = EmailMessage()
    outer["Subject"] = "Passed on"
    outer.set_content("See below.")
    outer.add_attachment(message_from_bytes(inner, policy=policy.default))
    row = await me.add(outer.as_bytes())
    await settle(site, me)
    (item,) = await me.walk(q='"met at noon" kettle filename:agenda')
    (file,) = item["matches"]["files"]
    assert (marked(item["snippet"]), marked(file["name"])) == (["met at noon"], ["agenda"])
    download = await me.http.get(f"/v1/messages/{row['id']}/attachments/{file['id']}")
    assert download.content == b"Buy a kettle"


async def test_a_search_does_not_wait_for_files_and_its_page_is_not_kept(site, me, gate):
    await me.add(attaching("Slow", {"a.pdf": b"needle"}))
    before = await me.get("/v1/messages", q="needle")
    assert (before["total"], before["files_pending"]) == (0, True)
    gate.set()
    await settle(site, me)
    after = await me.get("/v1/messages", q="needle")
    assert (after["total"], after["state"], "files_pending" in after) == (1, before["state"], False)

    select = {"in": "all", "q": "needle", "state": before["state"], "as_of": before["as_of"]}
    await me.finished((await me.post("/v1/batch", {"select": select, "destroy": True}))["task"])
    assert await found(me, "needle") == ["Slow"]


async def test_an_account_with_many_files_does_not_hold_up_the_others(site, gate, monkeypatch):
    monkeypatch.setattr(files, "TURN_SECONDS", 0)
    people = [await site.person() for _ in range(3)]
    for person, texts in zip(people, (["many"] * 6, ["many"] * 6, ["one"]), strict=True):
        for text in texts:
            await person.add(attaching("s", {"a.pdf": text.encode()}))
        await site.indexer.wake(person.account.id)
    gate.set()
    await asyncio.gather(*(settle(site, person) for person in people))
    assert len(gate.read) == 13
    assert "one" in gate.read[:7]


async def test_workers_that_read_a_file_differently_agree_on_one_text(
    engine, site, me, monkeypatch
):
    both, outcomes = asyncio.Barrier(2), ["", "needle"]

    async def text_of(self, format, content):
        await both.wait()
        return outcomes.pop()

    monkeypatch.setattr(Reader, "text_of", text_of)
    await me.add(attaching("s", {"a.pdf": b"x"}))
    other = Indexer(Worker(engine), SMALL, grace=0)
    await asyncio.gather(other.read_files(me.account.id), settle(site, me))
    await other.close()
    assert await checking.verify(site.store_of(me)) == []


async def test_runs_of_files_stay_few_and_lose_destroyed_mail(site, me):
    store, rows = site.store_of(me), []
    for n in range(12):
        rows.append(await me.add(attaching(f"s{n}", {"a.txt": b"shared word%d" % n})))
        await me.add(letter())
        await settle(site, me)
    assert len((await manifest.load(store)).files) <= 4
    assert (len(await found(me, "shared")), await found(me, "word7")) == (12, ["s7"])
    await me.post("/v1/batch", {"ids": [row["id"] for row in rows[1:]], "destroy": True})
    await site.indexer.periodic_job(me.account.id)
    assert await file_texts.numbers(store, range(100)) == [1]
    assert await found(me, "shared") == ["s0"]
    assert await checking.verify(store) == []


async def test_check_finds_a_damaged_text_and_repair_reads_the_file_again(engine, site, me):
    await me.add(attaching("s", {"a.txt": b"needle"}))
    await settle(site, me)
    store, shelf, level = site.store_of(me), f"{me.account.id}/0", Level.QUORUM
    _, source, _ = await engine.get(FILE_TEXTS, shelf, (1,), level=level)
    await engine.compare_and_set(
        FILE_TEXTS, shelf, (1,), expected={"source": source}, values={"texts": b"?"}, level=level
    )
    (problem,) = await checking.verify(store)
    assert "files of messages" in problem
    await checking.rebuild(store, SMALL)
    assert (await checking.verify(store), await found(me, "needle")) == ([], ["s"])


@pytest.mark.parametrize("path", ["/v1/messages", "/v1/threads"])
async def test_matches_are_marked_in_the_subject_the_sender_and_file_names(me, path):
    row = await me.add(attaching("Léé's plan", {"a.png": b"x", "lee_plan.png": b"x"}, "Nothing"))

    async def marks(q):
        (item,) = await me.walk(path, q=q)
        matches = item["matches"]
        assert matches["message_id"] == row["id"]
        texts = [matches[name] for name in ("subject", "from_name", "from_email")]
        return [*map(marked, texts), *(marked(file["name"]) for file in matches["files"])]

    assert await marks("lee") == [["Léé"], ["Lee"], None, ["lee"]]
    assert await marks("subject:pla* -filename:other") == [["plan"], None, None]
    assert await marks("from:ann@example.org filename:plan") == [
        *(None, None, ["ann@example.org"], ["plan"])
    ]
    assert "matches" not in (await me.walk(path, q="nothing"))[0]
