"""The record of what admins did."""

import logging
import time
from dataclasses import replace
from functools import partial

import pytest

from mailstore.accounts import audit, saving, tokens
from mailstore.accounts.model import DAY
from mailstore.errors import Unavailable
from tests.api.calls import ADMIN_TOKEN
from tests.support.accounts import cheapen_hashes, fresh_domain
from tests.support.api import problem_of, running_site
from tests.support.stores import embedded_only

ROOT = audit.Actor("root", "command on mx1")


@pytest.fixture
async def site(engine, monkeypatch):
    cheapen_hashes(monkeypatch)
    async with running_site(engine, admin_token=ADMIN_TOKEN) as site:
        yield site


async def read(client, **params):
    """Every entry, two to a page."""
    entries, before = [], {}
    while True:
        page = await client.get("/v1/admin/audit", params={"limit": 2, **before, **params})
        entries += page.json()["items"]
        if not page.json()["next"]:
            return entries
        before = {"before": page.json()["next"]}


async def record_days_ago(engine, days, target):
    then = time.time() - days * DAY
    first_id = audit._first_id
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(audit, "_first_id", lambda _: first_id(then))
        await audit.record(engine, ROOT, "account.add", target)


async def test_it_says_who_did_what_and_outlives_the_account(site):
    operator, domain = site.client(ADMIN_TOKEN), fresh_domain()
    path = f"/v1/admin/accounts/ada@{domain}"
    new = {"address": f"ada@{domain}", "password": "first secret"}
    for _ in range(2):
        await operator.post("/v1/admin/accounts", json=new, headers={"Idempotency-Key": domain})
    await operator.patch(path, json={"quota": 5, "password": "second secret", "signature": "Mine"})
    assert (await operator.patch(path, json={"quota": -1})).is_error
    await operator.delete(path)

    entries = await read(operator, domain=domain.upper())
    assert [(one["action"], one["detail"]) for one in entries] == [
        ("account.remove", ""),
        ("account.change", "signature set, quota 5, password set"),
        ("account.add", "password set"),
    ]
    assert {(one["actor"], one["client"], one["target"]) for one in entries} == {
        ("operator", "127.0.0.1", f"ada@{domain}")
    }


async def test_pages_reach_back_a_year_and_no_further(site):
    domain, ages = fresh_domain(), [0, 1, 45, 46, 200, 364, 366]
    for days in ages:
        await record_days_ago(site.worker.engine, days, f"{days}@{domain}")
    operator = site.client(ADMIN_TOKEN)
    entries = await read(operator, domain=domain)
    assert [one["target"] for one in entries] == [f"{days}@{domain}" for days in ages[:-1]]
    for before in ("0" * 22, "f" * 22):
        assert (await operator.get("/v1/admin/audit", params={"before": before})).is_success
    refused = await operator.get("/v1/admin/audit", params={"before": "yesterday"})
    assert problem_of(refused) == (422, "invalid_request")


async def test_a_domains_admin_reads_only_its_domains_since_they_were_made(site):
    engine, (first, second, other) = site.worker.engine, (fresh_domain() for _ in range(3))
    await record_days_ago(engine, 3, f"of-an-earlier-owner@{first}")
    admin = await site.person(f"admin@{first}")
    await site.person(f"ada@{second}")
    await site.person(f"ada@{other}")
    own = tuple(sorted((first, second)))
    await saving.change(engine, admin.account.id, partial(replace, administers=own))
    for domain in (first, other, second):
        await audit.record(engine, ROOT, "account.change", f"ada@{domain}")

    secret, _ = await tokens.open_session(engine, admin.account, name="", client="::1")
    entries = await read(client := site.client(secret))
    assert [(one["target"], one["actor"], one["client"]) for one in entries] == [
        (f"ada@{domain}", "operator", "") for domain in (second, first)
    ]
    refused = await client.get("/v1/admin/audit", params={"domain": other})
    assert problem_of(refused) == (404, "not_found")


@embedded_only
async def test_no_name_can_forge_a_line(engine):
    domain = fresh_domain()
    await audit.record(engine, ROOT, "account.change", f"a@{domain}", "name x\n\x1b[2J" + "y" * 900)
    [entry] = (await audit.page(engine, {domain: 0}, before=None, limit=5)).items
    assert entry.detail.isprintable()
    assert len(entry.detail) == 500


@embedded_only
async def test_an_entry_that_the_store_refuses_goes_to_the_log(engine, monkeypatch, caplog):
    async def refuse(*_, **__):
        raise Unavailable("The store is away.")

    monkeypatch.setattr(audit, "_PAUSES", (0, 0))
    with monkeypatch.context() as patch, caplog.at_level(logging.ERROR):
        patch.setattr(engine, "write", refuse)
        await audit.record(engine, ROOT, "account.remove", "ada@example.com")
    assert "account.remove" in caplog.text
