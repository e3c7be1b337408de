import random
from email.message import EmailMessage
from functools import partial

import pytest

from mailstore.mail.reads.reading import read
from mailstore.mail.storage import bodies
from mailstore.mime.parse import parse
from mailstore.search.indexing import building
from mailstore.search.indexing.upkeep import Sizes
from mailstore.search.storage import blocks, manifest
from mailstore.search.text.files import documents_of
from mailstore.transfer.finding.sources import find
from mailstore.transfer.inbound.importing import import_mail
from tests.search.scan import Message, random_query
from tests.support.api import running_site

pytestmark = pytest.mark.slow

WORDS = [
    *("a", "an", "and", "ant", "anthem", "tea", "team", "teams", "zebra", "42", "x9"),
    *("Café", "CAFE", "crème", "東京大学", "大学生", "京都"),
]
PEOPLE = ["Ann Lee <ann@tea.org>", "bob@ant.org", "Zoë <zoe@team.example>", "Lee <lee@tea.org>"]
SORTS = ["date", "sender", "recipient", "subject", "size"]


def random_mail(rng, number):
    def text(most):
        words = rng.choices(WORDS, k=rng.randint(0, most))
        return "".join(word + rng.choice([" ", " ", ",\n", " - "]) for word in words)

    mail = EmailMessage()
    mail["Subject"] = rng.choice(["Tea", "Re: Tea", "Zebra café", " ".join(text(3).split())])
    mail["From"], mail["To"] = rng.choice(PEOPLE), ", ".join(rng.sample(PEOPLE, 2))
    mail["Cc"], mail["Message-ID"] = rng.choice(PEOPLE), f"<{number}@test>"
    # Ids of mail that is yet to come make threads merge after they have been indexed.
    mail["References"] = " ".join(f"<{number + rng.randint(-20, 20)}@test>" for _ in range(3))
    mail.set_content(text(rng.choice([5, 30, 30, 1500])))
    if rng.random() < 0.2:
        mail.add_attachment(b"x", "application", "pdf", filename=f"{rng.choice(WORDS)} plan.pdf")
    return mail.as_bytes()


async def compare(me, rng, messages, tags):
    """One query: its messages, their order in one sort, and its conversations."""
    q, matches = random_query(rng, list(messages.values()), tags)
    expected = {id for id, message in messages.items() if matches(message)}
    assert {item["id"] for item in await me.walk(q=f"{q} in:anywhere")} == expected, q

    collection = rng.choice(["all", "all", "inbox", "trash", tags[0][1]])
    params = {"in_": collection, "sort": rng.choice(SORTS), "order": rng.choice(["asc", "desc"])}
    listed = [item for item in await me.walk(**params) if item["id"] in expected]
    got = await me.walk(q=q, limit=17, **params)
    assert [item["id"] for item in got] == [item["id"] for item in listed], (q, params)

    threads = {item["thread_id"] for item in listed}
    rows = [row for row in await me.walk("/v1/threads", in_=collection) if row["id"] in threads]
    page = await me.get("/v1/threads", in_=collection, q=q, limit=500, snippets="false")
    assert (page["total"], page["items"]) == (len(rows), rows), (q, collection)


async def test_random_queries_equal_a_scan_while_mail_changes(site, me, monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_BYTES", 150)
    monkeypatch.setattr(building, "_WINDOW_BLOCKS", 7)
    rng, messages = random.Random(1), {}
    tags = [(name, await me.make("tag", name)) for name in ("Work", "Home")]
    for step in range(160):
        action, id = rng.random(), rng.choice(list(messages) or [None])
        if action < 0.6 or len(messages) < 3:
            raw, day = random_mail(rng, step), f"2020-01-{rng.randint(1, 9):02}T00:00:00Z"
            row = await me.add(raw, received_at=day)
            messages[row["id"]] = Message(raw, row)
        elif action < 0.85:
            messages[id].row = await me.change(
                id,
                seen=rng.random() < 0.5,
                starred=rng.random() < 0.5,
                folder=rng.choice(["inbox", "archive", "trash", "spam"]),
                add_tags=[rng.choice(tags)[1]],
            )
        else:
            id = rng.choice([id, list(messages)[-1]])
            await me.delete(f"/v1/messages/{id}")
            del messages[id]
        if step % 40 == 39:
            await site.indexer.periodic_job(me.account.id)
        if step % 3 == 0:
            await compare(me, rng, messages, tags)
    runs = (await manifest.load(site.store_of(me))).runs
    assert [(run.first, run.end) for run in runs[:2]] == [(0, 32), (32, 64)]


async def every_message(me, store):
    rows = await me.walk()
    records, _ = await read(
        store, lambda snapshot: snapshot.records(snapshot.ids.message_number(r["id"]) for r in rows)
    )
    raws = await bodies.load_many(store, [record.fixed.body for record in records.values()])
    return list(map(Message, raws, rows))


def without_documents(corpus_dir):
    """The scan does not read the text of attachments, which `test_files` covers."""
    paths = sorted(corpus_dir.glob("*/*.txt"))
    return [path for path in paths if not any(documents_of(parse(path.read_bytes())))]


async def test_varied_queries_over_real_mail_equal_a_scan(engine, corpus_dir):
    async with running_site(engine) as site:
        me, rng = await site.person(), random.Random(0)
        await import_mail(site.store_of(me), partial(find, without_documents(corpus_dir)))
        runs = (await manifest.load(site.store_of(me))).runs
        assert runs[0].end == Sizes().largest_built  # the import has built it
        messages = await every_message(me, site.store_of(me))
        with_hits, wrong = 0, []
        for _ in range(50):
            q, matches = random_query(rng, messages, depth=1)
            expected = [message.row["id"] for message in messages if matches(message)]
            page = await me.get("/v1/messages", q=q, limit=500, snippets="false")
            got = [item["id"] for item in page["items"]]
            if (page["total"], got) != (len(expected), expected[:500]):
                wrong.append((q, page["total"], len(expected)))
            with_hits += bool(expected)
        assert wrong == []
        assert with_hits > 25
