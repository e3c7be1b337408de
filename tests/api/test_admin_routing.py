"""Groups, forwards and DNS records, as an admin sets and reads them."""

import asyncio
from base64 import b64decode

import pytest
from cryptography.hazmat.primitives import serialization

from mailstore.accounts import forwards
from mailstore.server.settings import MailSettings
from tests.api.calls import ADMIN_TOKEN
from tests.support.accounts import fresh_address
from tests.support.api import Person, problem_of, running_site
from tests.support.post import Relay
from tests.support.stores import embedded_only

INVALID = (422, "invalid_request")


@pytest.fixture
async def site(engine, tmp_path):
    (keys := tmp_path / "dkim").mkdir(mode=0o700)
    post = MailSettings(dkim_keys=str(keys), relay=Relay().url)  # which is not running
    public = {"public_host": "mail.test", "public_ports": "imaps=993,submission=587"}
    async with running_site(engine, admin_token=ADMIN_TOKEN, mail=post, **public) as site:
        yield site


@pytest.fixture
async def me(site):
    return await site.person(fresh_address())


@pytest.fixture
def admin(site):
    return Person(None, ADMIN_TOKEN, site.client(ADMIN_TOKEN))


async def test_a_group_is_made_listed_and_replaced_and_is_no_account(admin, me):
    domain = me.account.domain
    path = f"/v1/admin/groups/Info@{domain}"
    await admin.http.put(path, json={"members": ["first@x.test"]})
    made = await admin.http.put(path, json={"members": ["B@x.test", "a@x.test", "b@x.test"]})
    group = {"address": f"info@{domain}", "members": ["b@x.test", "a@x.test"], "aliases": []}
    assert made.json() == await admin.get(path) == group
    assert await admin.get("/v1/admin/groups", domain=domain) == {"items": [group]}
    accounts = await admin.get("/v1/admin/accounts", domain=domain)
    assert [each["address"] for each in accounts["items"]] == [me.account.address]
    assert (await admin.http.get(f"/v1/admin/accounts/info@{domain}/forward")).status_code == 404


@embedded_only
async def test_a_group_that_makes_no_sense_is_refused(admin, me):
    async def refusal(address, *members):
        body = {"members": members}
        return problem_of(await admin.http.put(f"/v1/admin/groups/{address}", json=body))

    info = f"info@{me.account.domain}"
    for members in ([], [info], ["nobody"], ["a@x.test\r\nRCPT TO:<b@x.test>"]):
        assert await refusal(info, *members) == INVALID
    assert await refusal(info, *(f"{n}@x.test" for n in range(1001))) == (413, "too_large")
    assert await refusal("info@gmail.example", "a@x.test") == INVALID
    assert await refusal(me.account.address, "a@x.test") == (409, "conflict")
    assert (await admin.http.delete(f"/v1/admin/groups/{me.account.address}")).status_code == 404


@embedded_only
async def test_a_groups_waiting_mail_is_in_the_queue_and_keeps_it_from_removal(admin, me, engine):
    group = await forwards.set_group(engine, f"info@{me.account.domain}", ["out@x.test"])
    await me.finished((await me.post("/v1/send", {"to": [{"email": group.address}]}))["task"])
    listed = await admin.get("/v1/admin/outbox")
    assert [each["account"] for each in listed["items"]] == [group.address]
    refused = await admin.http.delete(f"/v1/admin/groups/{group.address}")
    assert problem_of(refused) == (409, "conflict")


async def test_a_forward_is_set_and_ended(admin, me):
    path = f"/v1/admin/accounts/{me.account.address}/forward"
    forward = {"to": ["out@x.test"], "keep_copy": False}
    assert (await admin.http.put(path, json=forward)).json() == await admin.get(path) == forward
    with_itself = forward | {"to": [me.account.address, "out@x.test"]}
    assert (await admin.http.put(path, json=with_itself)).json() == forward | {"keep_copy": True}
    assert problem_of(await admin.http.put(path, json={"to": []})) == INVALID
    await admin.delete(path)
    assert await admin.get(path) == {"to": [], "keep_copy": True}


@embedded_only
async def test_each_domain_gets_one_dkim_key_of_its_own(admin, me, site, tmp_path):
    await site.person("ann@bücher.example")
    paths = [f"/v1/admin/domains/{each}/dns" for each in ("bücher.example", me.account.domain)]
    first, again, other = await asyncio.gather(*map(admin.get, [paths[0], *paths]))
    assert first == again
    records = {(each["name"], each["type"]): each["value"] for each in first["items"]}
    name = "xn--bcher-kva.example"
    assert records[name, "MX"] == "10 mail.test."
    assert records[f"_submission._tcp.{name}", "SRV"] == "0 1 587 mail.test."
    published = records[f"mailstore._domainkey.{name}", "TXT"]
    assert published not in [each["value"] for each in other["items"]]
    file = tmp_path / f"dkim/{name}.key"
    key = serialization.load_der_public_key(b64decode(published.partition("p=")[2]))
    assert key == serialization.load_pem_private_key(file.read_bytes(), None).public_key()
    assert file.stat().st_mode & 0o777 == 0o600
    file.write_text("no key")
    assert problem_of(await admin.http.get(paths[0])) == INVALID


@embedded_only
async def test_a_proxy_may_certify_only_the_settings_names_of_hosted_domains(site, me):
    domain, anyone = me.account.domain, site.client()
    names = [f"autoconfig.{domain}", f"www.{domain}", "autoconfig.x.test", "autoconfig.", ""]
    answers = [await anyone.get("/mail/settings-host", params={"domain": each}) for each in names]
    assert [answer.is_success for answer in answers] == [True, False, False, False, False]
