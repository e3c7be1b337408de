import random

from mailstore.search.indexing.upkeep import Sizes
from tests.imap.threading_by_the_book import Message, by_references, by_subject
from tests.support.api import letter
from tests.support.imap import literal


async def fill(imap, raws, folder="INBOX"):
    await imap.ok(f"APPEND {folder}", *(b" " + literal(raw) for raw in raws))
    await imap.ok(f"SELECT {folder}")


async def test_each_key_sorts_as_the_rfc_says(imap):
    for raw, received in [
        (letter("Re: [x] b (fwd)", sender="Zoe <amy@z.org>", Date="1 Jan 2024 12:00 +0100"), 3),
        (letter("AW: b", sender="BOB@a.org", to="team: z@a.org;", Cc="c@a.org"), 1),
        (letter("[Fwd: B]", sender="Émile <_@a.org>", Date="1 Jan 2024 11:30 +0000"), 2),
        (b"Sender: zz@a.org\nSubject: =?utf-8?q?=C3=A4?=\n\n" + b"\n" * 60, 2),
    ]:
        await imap.append(raw, options=f'"0{received}-Jan-2024 00:00:00 +0000"')
    await imap.ok("SELECT INBOX")
    for order, numbers in {
        "ARRIVAL": "2 3 4 1",
        "REVERSE ARRIVAL": "1 3 4 2",
        "DATE": "2 1 3 4",
        "SIZE": "2 3 1 4",
        "SUBJECT": "2 4 1 3",
        "SUBJECT REVERSE DATE": "2 4 3 1",
        "FROM": "4 1 2 3",
        "DISPLAYFROM": "4 2 3 1",
        "TO": "4 1 3 2",
        "REVERSE DISPLAYTO": "2 1 3 4",
        "REVERSE CC CC": "2 1 3 4",
    }.items():
        assert await imap.ok(f"SORT ({order}) US-ASCII ALL") == [f"* SORT {numbers}"], order


async def test_an_order_is_not_taken_for_that_of_as_many_other_messages(imap):
    await fill(imap, [letter(subject) for subject in "bca"])
    for among, numbers in ("1:2", "1 2"), ("1:2", "1 2"), ("2:3", "3 2"):
        assert await imap.ok(f"SORT (SUBJECT) UTF-8 {among}") == [f"* SORT {numbers}"]


async def test_an_order_stays_right_as_mail_comes_and_goes(site, imap):
    site.service.indexer.sizes, site.service.indexer.delay = Sizes(steps=(2, 4, 8, 32)), 0
    rng, subjects = random.Random(1), {}
    await imap.ok("SELECT INBOX")
    for _ in range(24):
        subject = rng.choice(["", *"abcdefghijklm"])
        subjects[await imap.append(letter(subject))] = subject
        if rng.random() < 0.3:
            await imap.ok(f"UID MOVE {(uid := rng.choice(list(subjects)))} Archive")
            del subjects[uid]
        (response,) = await imap.ok("UID SORT (SUBJECT) UTF-8 ALL")
        assert list(map(int, response.split()[2:])) == sorted(subjects, key=subjects.get)


async def test_threads_are_written_as_the_rfc_shows(imap):
    await fill(
        imap,
        [
            letter("a", Message_ID='<"1"@x>'),
            letter("b", Message_ID="<2@x>", In_Reply_To="Ann's note <1@x> and <5@x>"),
            letter("c", Message_ID="<3@x>", References="<1@x> <2@x>"),
            letter("d", References="<2@x>"),
            letter("e", Message_ID="<5@x>", References="<lost@x>"),
            letter("Re: a", References="<lost@x>"),
        ],
    )
    await imap.says("""
        C: THREAD REFERENCES UTF-8 ALL
        S: * THREAD (1 2 (3)(4))((5)(6))
        C: UID THREAD REFERENCES UTF-8 NOT 2,5
        S: * THREAD (1 (3)(4)(6))
        C: THREAD ORDEREDSUBJECT UTF-8 ALL
        S: * THREAD (1 6)(2)(3)(4)(5)
        C: THREAD REFERENCES UTF-8 DELETED
        S: * THREAD
    """)


async def test_tangled_mail_is_threaded_as_the_rfcs_steps_would(imap):
    rng = random.Random(2)
    messages = [
        Message(
            number,
            id=rng.choice([None, *range(30)]),
            references=rng.choices(range(30), k=rng.choice([0, 0, 1, 2, 4])),
            subject=rng.choice(["", *"abcde"]),
            is_reply=rng.random() < 0.5,
            day=rng.randint(1, 20),
        )
        for number in range(1, 81)
    ]
    await fill(imap, [message.raw for message in messages])
    for _ in range(150):
        some = sorted(rng.sample(messages, rng.randint(1, 40)), key=lambda each: each.number)
        wanted = ",".join(str(message.number) for message in some)
        for name, algorithm in ("REFERENCES", by_references), ("ORDEREDSUBJECT", by_subject):
            assert await imap.ok(f"THREAD {name} UTF-8 {wanted}") == [f"* THREAD {algorithm(some)}"]
