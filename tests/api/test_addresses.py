import pytest

from mailstore.service.composing import address_book
from tests.support.api import Person, letter, running_site


async def suggested(person, prefix=None):
    return [one["email"] for one in (await person.get("/v1/addresses", prefix=prefix))["items"]]


async def test_people_written_to_come_before_people_heard_from(me):
    for sender in ["once@x.test", "often@x.test", "OFTEN@x.test"]:
        await me.add(letter(sender=sender))
    await me.add(letter(sender="spammer@x.test"), folder="spam")
    assert await suggested(me) == ["often@x.test", "once@x.test"]

    await me.add(letter(to="to@x.test", Cc="cc@x.test"), folder="sent")
    await me.add(letter(to="cc@x.test"), folder="sent")
    assert await suggested(me) == ["cc@x.test", "to@x.test", "often@x.test", "once@x.test"]


async def test_prefix_matches_the_start_of_any_word(me):
    await me.add(letter(sender="Zoë van Dijk <z.dijk@xn--bcher-kva.test>"))
    for prefix in ["zoe", "ZOË V", "dij", "z.dijk@bü", "bucher", " van "]:
        assert await suggested(me, prefix) == ["z.dijk@bücher.test"], prefix
    for prefix in ["oe", "ijk", "zoe dijk", "%", ".*"]:
        assert await suggested(me, prefix) == [], prefix


async def test_forged_mail_does_not_rename_someone_written_to(me):
    await me.add(letter(to="Grace <g@x.test>"), folder="sent")
    await me.add(letter(sender="Your Bank <g@x.test>"))
    assert (await me.get("/v1/addresses"))["items"] == [{"name": "Grace", "email": "g@x.test"}]


async def test_people_and_their_names_go_with_the_mail_that_they_came_from(me):
    senders = ["Gina <g@x.test>", "Other <g@x.test>", "only@x.test"]
    _, *later = [(await me.add(letter(sender=sender)))["id"] for sender in senders]
    assert (await me.get("/v1/addresses"))["items"][0]["name"] == "Other"
    await me.post("/v1/batch", {"ids": later, "destroy": True})
    assert (await me.get("/v1/addresses"))["items"] == [{"name": "Gina", "email": "g@x.test"}]


async def test_nobody_sees_the_people_of_another_account(site, me):
    await me.add(letter())
    assert await suggested(me) != await suggested(await site.person()) == []


@pytest.mark.parametrize("later", [0, 1])
async def test_another_worker_goes_on_from_the_stored_book(me, engine, monkeypatch, later):
    monkeypatch.setattr(address_book, "_STEP", 2)
    added = [await me.add(letter(sender=f"p{n}@x.test")) for n in range(3)]
    expected = await suggested(me)
    await me.change(added[0]["id"], folder="spam")  # so that only the book knows of it
    for _ in range(later):
        expected.insert(0, (await me.add(letter()))["from"]["email"])
    async with running_site(engine) as other:
        assert await suggested(Person(me.account, me.token, other.client(me.token))) == expected
