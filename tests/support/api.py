"""The whole app in the test's own process, and people who use it through REST."""

import asyncio
import secrets
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import httpx
import pytest
from fastapi import FastAPI

from mailstore.accounts import lifecycle, tokens
from mailstore.accounts.model import Account
from mailstore.admin.checking.checker import check
from mailstore.errors import NotFound
from mailstore.mail.storage.worker import AccountStore, Tuning, Worker
from mailstore.server.settings import Settings
from mailstore.server.wiring import new_app, wired
from mailstore.service import sessions
from mailstore.service.consistency import choose
from tests.support.error_codes import held_to_its_description
from tests.support.servers import eventually

TINY = Tuning(segment_size=8, strip_size=4, thread_size=4, patience=0.02)


def letter(
    subject="Hello", *, sender="ann@example.org", to="me@example.com", body="Hi.", **headers
):
    """A raw message. `In_Reply_To="<a@b>"` adds the header In-Reply-To."""
    fields = {"From": sender, "To": to, "Subject": subject}
    fields |= {name.replace("_", "-"): value for name, value in headers.items()}
    return ("".join(f"{n}: {v}\r\n" for n, v in fields.items()) + f"\r\n{body}\r\n").encode()


@dataclass
class Person:
    """An account with a token. The short methods insist on success and give the JSON."""

    account: Account
    token: str
    http: httpx.AsyncClient

    async def get(self, path, **params):
        params = {name.rstrip("_"): value for name, value in params.items() if value is not None}
        return _json(await self.http.get(path, params=params))

    async def post(self, path, body):
        return _json(await self.http.post(path, json=body))

    async def patch(self, path, body):
        return _json(await self.http.patch(path, json=body))

    async def delete(self, path):
        return _json(await self.http.delete(path))

    async def add(self, raw, **params):
        return _json(await self.http.post("/v1/messages", content=raw, params=params))

    async def change(self, id, **change):
        return await self.patch(f"/v1/messages/{id}", change)

    async def make(self, kind, name, parent_id=None):
        body = {"kind": kind, "name": name, "parent_id": parent_id}
        return (await self.post("/v1/collections", body))["id"]

    async def collections(self):
        return {item["id"]: item for item in (await self.get("/v1/collections"))["items"]}

    async def walk(self, path="/v1/messages", limit=500, **params):
        """Every item of a list, by cursor."""
        items, cursor = [], None
        while True:
            page = await self.get(path, cursor=cursor, limit=limit, **params)
            items += page["items"]
            if not (cursor := page["next"]):
                return items

    async def finished(self, task):
        async def has_ended():
            state = await self.get(f"/v1/tasks/{task}")
            return state["status"] != "running" and state

        return await eventually(has_ended)


def _json(response):
    assert response.is_success, response.text
    return response.json() if response.content else None


def problem_of(response):
    """The status and code of what must be a problem document."""
    assert response.headers["content-type"] == "application/problem+json", response.text
    document = response.json()
    assert document["status"] == response.status_code
    assert document["detail"]
    return response.status_code, document["code"]


async def new_account(engine, address=None, **settings):
    """An account and a token for it."""
    address = address or f"u{secrets.token_hex(6)}@example.com"
    account = await lifecycle.create(engine, address, **settings)
    token, _ = await tokens.issue(engine, account)
    return account, token


@dataclass
class Site:
    app: FastAPI
    worker: Worker
    people: list[Person]

    @property
    def service(self):
        return self.app.state.service

    def client(self, token=None):
        """It needs no closing."""
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        transport = httpx.ASGITransport(held_to_its_description(self.app))
        hooks = {"response": [self._await_batches]}
        return httpx.AsyncClient(
            transport=transport, base_url="http://mail.test", headers=headers, event_hooks=hooks
        )

    async def _await_batches(self, _):
        """A batch follows its answer, and would race a test that next reads rows or fails calls."""
        if own := [each.task for each in self.worker.finishing.values()]:
            await asyncio.wait(own, timeout=1)  # unless the test is holding one back

    async def person(self, address=None, **settings):
        account, token = await new_account(self.worker.engine, address, **settings)
        self.people.append(person := Person(account, token, self.client(token)))
        return person

    async def access_of(self, person):
        """For calling the service as a protocol does."""
        return await sessions.with_token(
            self.service, person.token, choose(self.service), to_write=True
        )

    def store_of(self, person):
        return AccountStore(self.worker, person.account.id)


@asynccontextmanager
async def running_site(engine, *, tuning=None, **settings):
    """Takes the fields of `Settings`. It ends with a check of everyone's mailbox."""
    worker = Worker(engine, tuning=tuning or Tuning())
    chosen = Settings(store="", **settings)
    app = new_app(lambda app: wired(app, worker, chosen), chosen)
    site = Site(app, worker, [])
    try:
        async with app.router.lifespan_context(app):
            yield site
            for person in site.people:
                with suppress(NotFound):  # the test removed the account
                    assert (await check(site.store_of(person))).differences == []
    finally:
        await worker.settle()


@pytest.fixture
async def site(engine):
    async with running_site(engine) as site:
        yield site


@pytest.fixture
async def me(site):
    return await site.person()
