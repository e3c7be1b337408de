"""Every method in every role of a shared mailbox."""

import pytest

from mailstore.jmap.methods import METHODS, WITHOUT_ACCOUNT, is_write
from tests.sharing.rights import SECRET, Role
from tests.sharing.roles import DELEGATES, Team
from tests.support.accounts import fresh_address
from tests.support.api import letter
from tests.support.jmap import DRAFT, Jmap
from tests.support.later import YEAR

OF_AN_ACCOUNT = [name for name in METHODS if name not in WITHOUT_ACCOUNT]


@pytest.fixture
async def me(site):
    return await site.person(fresh_address())


@pytest.fixture
async def team(site, me):
    return await Team.around(site, me)


def as_role(team, role):
    return Jmap(team.people[role], team.people[Role.OWNER].account.id)


async def has_worked(jmap, name, arguments):
    [(answered, response, _), *_] = await jmap.request([name, arguments, "c"])
    done = [response.get(key) for key in ("created", "updated", "destroyed", "copied")]
    return answered == name and any(done)


async def all_of(jmap):
    kinds = ("Email", "Mailbox", "Identity", "EmailSubmission", "VacationResponse")
    return [await jmap.every(kind) for kind in kinds]


async def test_stranger_and_former_delegate_reach_nothing(me, jmap, team):
    id, upload = await jmap.add(letter(SECRET)), await jmap.upload(SECRET.encode())
    blob = id.partition("-")[0]
    async with team.while_former_may_send():
        assert (await as_role(team, Role.FORMER).get("Email", id))["subject"] == SECRET
    for role in (Role.STRANGER, Role.FORMER):
        outsider, own = as_role(team, role), Jmap(team.people[role])
        assert {await outsider.error(name) for name in OF_AN_ACCOUNT} == {"accountNotFound"}
        source = {"fromAccountId": me.account.id}
        assert await own.error("Blob/copy", **source, blobIds=[blob]) == "fromAccountNotFound"
        assert await own.error("Email/copy", **source, create={}) == "fromAccountNotFound"
        assert (await own.call("Email/get", ids=[id]))["notFound"] == [id]
        assert await own.refusal("Email", DRAFT | {"attachments": [{"blobId": upload}]}) == (
            "blobNotFound"
        )
        for account, status in ((me.account.id, 403), (own.account_id, 404)):
            for each in (blob, f"{blob}_1", upload):
                answer = await own.http.get(f"/jmap/download/{account}/{each}/x")
                assert answer.status_code == status
        assert (await own.http.post(f"/jmap/upload/{me.account.id}")).status_code == 403
        assert me.account.id not in (await own.http.get("/.well-known/jmap")).text


async def test_each_write_needs_its_right(me, jmap, team):
    [identity], blob = await jmap.every("Identity"), await jmap.upload(letter())
    draft = await jmap.create("Email", DRAFT | {"from": [{"email": me.account.address}]})
    sender = {"email": me.account.address, "parameters": {"HOLDFOR": str(YEAR)}}
    envelope = {"mailFrom": sender, "rcptTo": [{"email": me.account.address}]}
    sending = {"emailId": draft, "identityId": identity["id"], "envelope": envelope}
    inbox = {"mailboxIds": {"inbox": True}}
    for role in DELEGATES:
        own = Jmap(team.people[role])
        source, doomed = {"fromAccountId": own.account_id}, await jmap.add(letter(role.name))
        folder = await jmap.create("Mailbox", {"name": f"For {role.name}"})
        copied = inbox | {"id": await own.add(letter())}
        writes = [
            ("Email/set", {"create": {"a": DRAFT}}, Role.ORGANISE),
            ("Email/set", {"update": {draft: {"keywords/$flagged": True}}}, Role.ORGANISE),
            ("Email/set", {"destroy": [doomed]}, Role.ORGANISE),
            ("Email/import", {"emails": {"a": inbox | {"blobId": blob}}}, Role.ORGANISE),
            ("Email/copy", source | {"create": {"a": copied}}, Role.ORGANISE),
            ("Blob/copy", source | {"blobIds": [await own.upload(b"x")]}, Role.ORGANISE),
            ("Mailbox/set", {"create": {"a": {"name": role.name}}}, Role.ORGANISE),
            ("Mailbox/set", {"update": {folder: {"name": f"By {role.name}"}}}, Role.ORGANISE),
            ("Mailbox/set", {"destroy": [folder], "onDestroyRemoveEmails": True}, Role.ORGANISE),
            ("EmailSubmission/set", {"create": {"a": sending}}, Role.SEND),
            ("VacationResponse/set", {"update": {"singleton": {"subject": "Away"}}}, Role.SEND),
            ("Identity/set", {"create": {"a": {"email": me.account.address}}}, Role.OWNER),
            ("Identity/set", {"update": {identity["id"]: {"name": "Another"}}}, Role.OWNER),
            ("Identity/set", {"update": {identity["id"]: {"bcc": DRAFT["to"]}}}, Role.OWNER),
        ]
        assert {name for name, *_ in writes} == set(filter(is_write, OF_AN_ACCOUNT))
        for name, arguments, least in writes:
            before = await all_of(jmap)
            worked = await has_worked(as_role(team, role), name, arguments)
            assert worked == (role >= least), (role, arguments)
            assert role >= least or await all_of(jmap) == before


async def test_shared_mailbox_is_a_further_account_that_mail_can_be_moved_from(me, jmap, team):
    raw = letter("Ticket")
    id = await jmap.add(raw, keywords={"$seen": True, "urgent": True})
    for role in DELEGATES:
        shared = (await team.people[role].get("/.well-known/jmap"))["accounts"][me.account.id]
        assert (shared["isPersonal"], shared["isReadOnly"]) == (False, role is Role.READ)
    move = {
        "fromAccountId": me.account.id,
        "create": {"a": {"id": id, "mailboxIds": {"archive": True}}},
        "onSuccessDestroyOriginal": True,
    }
    for role, left in ((Role.READ, 1), (Role.ORGANISE, 0)):
        own = Jmap(team.people[role])
        await own.call("Email/copy", **move)
        [copy] = await own.every("Email")
        assert copy["keywords"] == {"$seen": True, "urgent": True}
        assert await own.download(copy["blobId"]) == raw
        assert len(await jmap.every("Email")) == left


async def test_delegate_unsubscribes_for_itself_alone(jmap, team):
    for role in DELEGATES:
        await (delegate := as_role(team, role)).update(
            "Mailbox", "archive", {"isSubscribed": False}
        )
        assert not (await delegate.get("Mailbox", "archive"))["isSubscribed"]
    assert (await jmap.get("Mailbox", "archive"))["isSubscribed"]
