"""No domain's admin reaches another domain, on any admin route in the OpenAPI description."""

from dataclasses import dataclass

import pytest

from mailstore.accounts import domains, hosting, tokens
from mailstore.accounts.model import Scope
from mailstore.engines.connect import open_engine
from tests.api.calls import ADMIN_TOKEN, BLANK, CALLS, described, furnished
from tests.support.accounts import cheapen_hashes, fresh_account, rows_in
from tests.support.api import Person, running_site
from tests.support.stores import embedded_only

pytestmark = embedded_only

ROUTES = {
    route: description
    for route, description in described().items()
    if "admin_token" in description.get("security", [{}])[0]
}
ADMIN_CALLS = [call for call in CALLS if any(map(call.is_for, ROUTES))]
DIRECTORY = ("accounts", "address_claims", "domains", "domain_index", "tokens")


@dataclass
class Tenant:
    """A person with one of everything, the domains that it is in, and an admin of those."""

    person: Person
    things: dict[str, str]
    domains: set[str]
    admin: object

    @property
    def secrets(self):
        return {"classified", self.person.account.id, *self.domains}

    async def state(self, engine):
        own = (self.person.account.id, *self.domains)
        rows = {r for r in await rows_in(engine) if r[0] in DIRECTORY and r[1].endswith(own)}
        return rows, await self.person.get("/v1/account")


async def tenant(site, word):
    engine = site.worker.engine
    before = await domains.all_domains(engine)
    person, things = await furnished(site, word)
    admin = await fresh_account(engine)
    own = [each for each in await domains.all_domains(engine) if each not in before]
    for domain in own:
        await hosting.add_admin(engine, domain.alias_of or domain.name, admin.id)
    secret, _ = await tokens.issue(engine, admin, scopes=[Scope.ADMIN])
    return Tenant(person, things, {each.name for each in own}, site.client(secret))


@pytest.fixture
async def site(engine, monkeypatch):
    cheapen_hashes(monkeypatch)
    async with running_site(engine, admin_token=ADMIN_TOKEN, public_host="mail.test") as site:
        yield site


@pytest.fixture
async def nobody(tmp_path, monkeypatch):
    """A tenant of another store, so that nothing of it exists here."""
    cheapen_hashes(monkeypatch)
    engine = await open_engine(str(tmp_path / "elsewhere"))
    async with running_site(engine, admin_token=ADMIN_TOKEN) as elsewhere:
        made = await tenant(elsewhere, "phantom")
    await engine.close()
    return made


def told(response, *sent):
    """What an answer says beyond what the request did."""
    text = response.text
    for value in sent:
        text = text.replace(value, "…")
    return response.status_code, text


def by_id(tenant):
    return tenant.things | {"self": tenant.person.account.id}


async def test_every_admin_route_is_tried(engine):
    assert {route for route in described() if " /v1/admin/" in route} == ROUTES.keys()
    assert [route for route in ROUTES if not any(call.is_for(route) for call in CALLS)] == []


@pytest.mark.parametrize("naming", [lambda tenant: tenant.things, by_id], ids=["address", "id"])
async def test_anothers_things_are_refused_as_if_they_did_not_exist(site, nobody, naming):
    me, other = await tenant(site, "mine"), await tenant(site, "classified")
    mine, theirs, phantom = naming(me), naming(other), naming(nobody)
    before, accepted = await other.state(site.worker.engine), set()
    for call in ADMIN_CALLS:
        in_path = set(BLANK.findall(call.line.partition("?")[0]))
        for blanks in {frozenset(call.blanks), *(frozenset([blank]) for blank in call.blanks)}:
            real, unreal = ({blank: of[blank] for blank in blanks} for of in (theirs, phantom))
            if not blanks and not call.line.startswith("GET"):
                continue
            response = await call.send(me.admin, mine | real)
            _, text = said = told(response, *real.values(), *accepted)
            assert not [each for each in other.secrets if each in text], (call, blanks, text)
            if response.is_success:  # any address may be a member of a group, say
                assert not blanks & in_path, (call, blanks)
                accepted |= set(real.values())
            else:
                unknown = await call.send(me.admin, mine | unreal)
                assert said == told(unknown, *unreal.values(), *accepted), (call, blanks)
    assert await other.state(site.worker.engine) == before


async def test_no_list_changes_with_another_domain_whatever_its_parameters(site):
    me = await tenant(site, "mine")
    lists = {
        route.removeprefix("GET "): [
            each["name"] for each in description.get("parameters", []) if each["in"] == "query"
        ]
        for route, description in ROUTES.items()
        if route.startswith("GET") and "{" not in route
    }
    alone = {path: told(await me.admin.get(path)) for path in lists}
    other = await tenant(site, "classified")
    values = (*other.domains, other.person.account.address, other.person.account.id, "1")
    for path, parameters in lists.items():
        assert told(await me.admin.get(path)) == alone[path], path
        for parameter, value in ((name, value) for name in parameters for value in values):
            _, text = told(await me.admin.get(path, params={parameter: value}), value)
            assert not [each for each in other.secrets if each in text], (path, parameter, text)


@pytest.mark.slow
async def test_an_admins_own_things_are_taken_and_its_keys_are_its_own(site):
    """So the refusals above were for the reason that they name."""
    operator, me = site.client(ADMIN_TOKEN), await tenant(site, "mine")
    other = await tenant(site, "classified")
    for number, call in enumerate(ADMIN_CALLS):
        key = {} if call.line.startswith("GET") else {"Idempotency-Key": f"key {number}"}
        if key:
            for client in (operator, other.admin):
                url = f"/v1/admin/accounts/{other.person.account.id}"
                assert (await client.patch(url, json={}, headers=key)).is_success
        response = await call.send(me.admin, me.things, key)
        if response.status_code == 403:
            assert response.json()["detail"].startswith("Only the operator may"), call
        else:
            assert response.is_success, (call, response.text)
            assert not [each for each in other.secrets if each in response.text], call
            if key:
                me = await tenant(site, "mine")
