import pytest

from mailstore.service.filters import rules
from tests.rules.conftest import add_rule, by_subject, signed_in
from tests.support.api import letter, problem_of
from tests.support.post import until
from tests.support.servers import eventually
from tests.support.stores import embedded_only

STAR = {"starred": True}


def filing(row):
    return row["folder"], row["tags"], row["seen"], row["starred"]


async def listed(me):
    return (await me.get("/v1/rules"))["items"]


async def test_rules_act_in_order_until_one_stops(site, me):
    bills, tag = await me.make("folder", "Bills"), await me.make("tag", "Money")
    await add_rule(me, "subject:invoice", folder=bills, add_tags=[tag])
    await add_rule(me, "label:money overdue", starred=True, stop=True)
    await add_rule(me, "in:bills", seen=True)
    await add_rule(me, "subject:lottery", trash=True)
    await add_rule(me, "lottery", starred=True)  # a search does not reach the trash
    for subject in ("Invoice", "Invoice overdue", "Lottery", "Lunch"):
        await site.deliver(me, letter(subject))
    await site.deliver(me, letter("Invoice for pills", X_Spam_Flag="YES"))

    assert {subject: filing(row) for subject, row in (await by_subject(me)).items()} == {
        "Invoice": (bills, [tag], True, False),
        "Invoice overdue": (bills, [tag], False, True),
        "Lottery": ("trash", [], False, False),
        "Lunch": ("inbox", [], False, False),
        "Invoice for pills": ("spam", [], False, False),
    }


async def test_rules_are_changed_reordered_switched_off_and_deleted(site, me):
    first = await add_rule(me, "hello", folder="archive", stop=True)
    second = await add_rule(me, "hello", trash=True, stop=True)
    assert await listed(me) == [first, second]

    async def folder_of(subject):
        await site.deliver(me, letter(subject, body="hello"))
        return (await by_subject(me))[subject]["folder"]

    assert await folder_of("a") == "archive"
    await me.patch(f"/v1/rules/{second['id']}", {"position": 0, "name": "Bin"})
    assert await folder_of("b") == "trash"
    await me.http.put("/v1/rules/order", json={"ids": [first["id"], second["id"]]})
    assert await listed(me) == [first, second | {"name": "Bin"}]
    await me.patch(f"/v1/rules/{first['id']}", {"enabled": False})
    assert await folder_of("c") == "trash"
    await me.patch(f"/v1/rules/{second['id']}", {"q": "subject:d", "actions": {"folder": "spam"}})
    assert (await folder_of("d"), await folder_of("e")) == ("spam", "inbox")
    await me.delete(f"/v1/rules/{second['id']}")
    assert await folder_of("d again") == "inbox"
    assert problem_of(await me.http.get(f"/v1/rules/{second['id']}")) == (404, "not_found")


@embedded_only
async def test_an_unknown_time_zone_is_refused_wherever_a_condition_is_given(me):
    rule, zone = await add_rule(me, "a", **STAR), {"tz": "Mars/Olympus"}
    for refused in (
        await me.http.patch(f"/v1/rules/{rule['id']}", json=zone),
        await me.http.get("/v1/rules/preview", params={"q": "a", **zone}),
        await me.http.post("/v1/batch", json={"select": {"in": "all", **zone}, "destroy": True}),
    ):
        assert refused.status_code == 422
        assert "IANA" in refused.json()["detail"]


async def test_a_slip_is_refused_and_nothing_is_saved(me, monkeypatch):
    tag = await me.make("tag", "Work")
    conditions = ["", " ", "?!", "-form:ann", "-in:nowhere", "label:wrok", "is:big", "a NOT"]
    actions = [{}, {"folder": tag}, {"add_tags": ["inbox"]}, {"folder": "inbox", "trash": True}]
    actions += [{"forward_to": ["nobody"]}, {"forward_to": [me.account.address]}]
    for rule in (
        *({"q": q, "actions": STAR} for q in conditions),
        *({"q": "a", "actions": each} for each in actions),
        {"q": "a", "actions": STAR, "tz": "Mars/Olympus"},
        {"q": "a", "actions": STAR, "position": -1},
        {"actions": STAR},
    ):
        assert (await me.http.post("/v1/rules", json=rule)).status_code == 422, rule
    for q in conditions:
        assert (await me.http.get("/v1/rules/preview", params={"q": q})).status_code == 422, q
    assert await listed(me) == []

    monkeypatch.setattr(rules, "MAX_RULES", 2)
    ids = [(await add_rule(me, "a", **STAR))["id"] for _ in range(2)]
    third = await me.http.post("/v1/rules", json={"q": "a", "actions": STAR})
    assert problem_of(third) == (413, "too_large")
    for order in (ids[:1], ids[:1] * 2):
        assert (await me.http.put("/v1/rules/order", json={"ids": order})).status_code == 422


@embedded_only
async def test_a_repeated_request_adds_one_rule(me):
    rule, key = {"q": "label:starred", "actions": STAR}, {"Idempotency-Key": "k"}
    answers = [(await me.http.post("/v1/rules", json=rule, headers=key)).json() for _ in range(2)]
    assert answers == await listed(me) * 2


@embedded_only
@pytest.mark.parametrize(
    ("name", "shown"), [("Day job", '"Day job"'), ('The "job"', None), ("Anywhere", None)]
)
async def test_a_rule_follows_its_folders_and_tags_through_renames(site, me, name, shown):
    work, box = await me.make("tag", "Work"), await me.make("folder", "Box")
    await add_rule(me, "from:ann", add_tags=[work])
    rule = await add_rule(me, 'label:("work") -label:(-Work) work', folder=box)
    await me.patch(f"/v1/collections/{work}", {"name": name})
    await me.patch(f"/v1/collections/{box}", {"name": "Crate"})
    await me.make("tag", "Work")

    await site.deliver(me, letter("work"))

    assert filing((await by_subject(me))["work"]) == (box, [work], False, False)
    now, typed = await me.get(f"/v1/rules/{rule['id']}"), shown or work
    assert (now["q"], now["broken"]) == (f"label:({typed}) -label:(-{typed}) work", False)
    assert (await me.get(f"/v1/rules/{rule['id']}/preview"))["total"] == 1


async def test_with_its_target_deleted_mail_stays_in_the_inbox_and_the_rule_says_so(site, me):
    box, tag = await me.make("folder", "Box"), await me.make("tag", "Work")
    moving = await add_rule(me, "hello", folder=box, add_tags=[tag])
    await add_rule(me, "label:work", trash=True)
    await add_rule(me, "in:inbox", starred=True)
    for collection in (box, tag):
        await me.delete(f"/v1/collections/{collection}")

    await site.deliver(me, letter("Hello"))

    assert filing((await by_subject(me))["Hello"]) == ("inbox", [], False, True)
    faults = [(rule["broken"], len(rule["problems"])) for rule in await listed(me)]
    assert faults == [(True, 2), (True, 1), (False, 0)]
    path = f"/v1/rules/{moving['id']}"
    assert problem_of(await me.http.post(f"{path}/run")) == (409, "conflict")
    assert (await me.patch(path, {"enabled": False}))["broken"]
    assert not (await me.patch(path, {"actions": {"folder": "archive"}}))["broken"]


async def test_a_rule_is_previewed_run_over_old_mail_and_undone(site, me):
    session, box = await signed_in(site, me), await me.make("folder", "Box")
    for subject in ("Invoice 1", "Invoice 2", "Lunch"):
        await me.add(letter(subject))
    unsaved = await me.get("/v1/rules/preview", q="subject:invoice", limit=1)
    assert (unsaved["total"], [row["subject"] for row in unsaved["items"]]) == (2, ["Invoice 2"])
    rule = await add_rule(
        session, "subject:invoice", folder=box, seen=True, forward_to=["out@elsewhere.test"]
    )
    preview = await me.get(f"/v1/rules/{rule['id']}/preview")
    await me.add(letter("Invoice 3"))
    before = await by_subject(me)

    task = (await me.post(f"/v1/rules/{rule['id']}/run", {"state": preview["state"]}))["task"]

    assert (await me.finished(task))["result"] == {"altered": 2}
    moved = await me.walk(in_=box)
    assert [(r["id"], r["seen"]) for r in moved] == [(r["id"], True) for r in preview["items"]]
    await me.finished((await me.post(f"/v1/tasks/{task}/undo", None))["task"])
    assert await by_subject(me) == before
    assert site.relay.received == []


@embedded_only
async def test_a_new_forward_needs_a_session_and_leaves_a_notice_that_no_rule_hides(site, me):
    session, out = await signed_in(site, me), "out@elsewhere.test"
    await add_rule(me, "forwarded", trash=True)
    rule = {"q": "subject:invoice", "actions": {"forward_to": [out]}}
    for refused in (rule, rule | {"enabled": False}):
        assert problem_of(await me.http.post("/v1/rules", json=refused)) == (403, "forbidden")
    assert await me.walk() == []

    path = f"/v1/rules/{(await session.post('/v1/rules', rule))['id']}"
    await me.patch(path, {"name": "Accounts", "actions": {"forward_to": [out], "seen": True}})
    wider = {"q": "larger:1"}
    assert problem_of(await me.http.patch(path, json=wider)) == (403, "forbidden")
    assert problem_of(await me.http.post("/v1/rules", json=rule | wider)) == (403, "forbidden")
    await me.patch(path, {"q": rule["q"]})

    (notice,) = await me.walk(in_="inbox")
    assert out in (await me.http.get(f"/v1/messages/{notice['id']}/raw")).text
    await site.deliver(me, letter("Invoice"))
    await until(lambda: site.relay.recipients == [out])
    assert filing((await by_subject(me))["Invoice"]) == ("inbox", [], True, False)
    await me.patch(path, {"enabled": False})
    assert problem_of(await me.http.patch(path, json={"enabled": True})) == (403, "forbidden")


@embedded_only
async def test_a_token_cannot_let_more_mail_through_to_a_rule_that_forwards(site, me):
    session = await signed_in(site, me)
    guard = await me.post("/v1/rules", {"q": "subject:secret", "actions": {"stop": True}})
    rule = {"q": "larger:1", "actions": {"forward_to": ["out@elsewhere.test"]}}
    out, path = await session.post("/v1/rules", rule), f"/v1/rules/{guard['id']}"
    for change in ({"enabled": False}, {"position": 1}, {"q": "subject:other"}):
        assert problem_of(await me.http.patch(path, json=change)) == (403, "forbidden")
    swapped = await me.http.put("/v1/rules/order", json={"ids": [out["id"], guard["id"]]})
    assert problem_of(swapped) == problem_of(await me.http.delete(path)) == (403, "forbidden")
    await me.patch(path, {"name": "Keep these here"})
    await me.post("/v1/rules", {"q": "subject:later", "actions": {"seen": True}})
    await session.delete(path)


async def test_mail_from_a_blocked_sender_goes_to_spam_past_every_rule(site, me):
    await add_rule(me, "in:anywhere", folder="archive")
    for sender in ("Pest@Example.org", "bücher.example", "@gone.example", "a/b@example.org"):
        assert (await me.http.put(f"/v1/blocked-senders/{sender}")).status_code == 204
    await me.delete("/v1/blocked-senders/gone.example")
    blocked = (await me.get("/v1/blocked-senders"))["items"]
    assert blocked == ["@bücher.example", "a/b@example.org", "pest@example.org"]
    assert (await me.http.put("/v1/blocked-senders/no such@")).status_code == 422

    folders = {
        "PEST+x@example.org": "spam",
        "a@news.xn--bcher-kva.example": "spam",
        "a@xbucher.example": "archive",
        "tempest@example.org": "archive",
        "a@gone.example": "archive",
    }
    for sender in folders:
        await site.deliver(me, letter(sender, sender=sender))
    await site.deliver(me, letter("envelope"), sender="pest@example.org")

    filed = {subject: row["folder"] for subject, row in (await by_subject(me)).items()}
    assert filed == folders | {"envelope": "spam"}


@embedded_only
async def test_a_blocked_sender_is_neither_answered_nor_forwarded(site, me):
    session, inside = await signed_in(site, me), await site.person()
    pest, friend = await site.person(), await site.person()
    await me.http.put(f"/v1/blocked-senders/{pest.account.address}")
    await me.http.put("/v1/vacation", json={"enabled": True, "text": "Away."})
    await session.http.put("/v1/forward", json={"to": [inside.account.address]})

    for subject, person in (("Pest", pest), ("Friend", friend)):
        sender = person.account.address
        raw = letter(subject, sender=sender, to=me.account.address)
        await site.deliver(me, raw, sender=sender)

    await eventually(friend.walk)
    await eventually(inside.walk)
    assert list(await by_subject(inside)) == ["Friend"]
    assert await by_subject(pest) == {}
