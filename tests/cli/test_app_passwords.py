"""`mailstore account app-password` and `sign-ins`."""

import json

import pytest

from mailstore.accounts.sign_in import app_passwords, history
from mailstore.errors import NotFound
from tests.cli.test_account import ADA, account, engine, store

__all__ = ["account", "engine", "store"]


async def test_app_passwords_are_made_listed_and_ended(account, engine):
    async def add(name):
        return (await account("app-password", "add", ADA, "--name", name)).strip()

    async def names():
        held = json.loads(await account("app-password", "list", ADA, "--json"))["app_passwords"]
        return {each["name"] for each in held}

    await account("add", ADA)
    assert "no app passwords" in await account("app-password", "list", ADA)
    assert "Nobody has signed in" in await account("sign-ins", ADA)
    phone, scanner, _ = await add("Phone"), await add("Scanner"), await add("Tablet")

    _, credential = await app_passwords.verify(engine, ADA, phone)
    await history.note(engine, credential, "imap", "192.0.2.7")
    table = await account("app-password", "list", ADA)
    assert (table.count("never"), table.count("192.0.2.7")) == (2, 1)
    [seen] = json.loads(await account("sign-ins", ADA, "--json"))["sign_ins"]
    row = (await account("sign-ins", ADA, "--end", seen["id"])).splitlines()[1]
    assert row.split()[2:] == ["imap", "192.0.2.7", "app_password", "ended", "Phone"]

    await account("app-password", "revoke", ADA, *scanner.split())
    with pytest.raises(NotFound):
        await account("app-password", "revoke", ADA, credential.id)
    assert await names() == {"Tablet"}
    await account("revoke", ADA, "--all")
    assert await names() == set()
