"""Signing in through REST, each time from a network of its own unless one is named."""

import httpx

from tests.support.accounts import PASSWORD, fresh_client
from tests.support.error_codes import held_to_its_description


def visitor(site, client=None):
    app = held_to_its_description(site.app)
    transport = httpx.ASGITransport(app, client=(client or fresh_client(), 1))
    return httpx.AsyncClient(transport=transport, base_url="http://mail.test")


async def sign_in(site, person, *, client=None, **fields):
    body = {"address": person.account.address, "password": PASSWORD, **fields}
    return await visitor(site, client).post("/v1/sessions", json=body)


async def session_of(site, person, **fields):
    response = await sign_in(site, person, **fields)
    assert response.status_code == 201, response.text
    session = visitor(site)
    session.headers["Authorization"] = f"Bearer {response.json()['token']}"
    return session


def confirm(session, **proof):
    return session.post("/v1/sessions/current/confirmation", json=proof)
