import asyncio
import json

import pytest
from typer.testing import CliRunner

from mailstore.accounts import directory, domains, lifecycle
from mailstore.cli.main import app_for
from mailstore.engines.connect import open_engine
from mailstore.engines.port import DeleteRange, Level
from mailstore.errors import Conflict, InvalidRequest
from mailstore.schema.tables.domains import DOMAIN_INDEX

ANN = "ann@example.com"


@pytest.fixture
def store(tmp_path):
    return str(tmp_path / "store")


@pytest.fixture
def command(store):
    async def run(line):
        args = [*line.split(), "--store", store]
        result = await asyncio.to_thread(
            CliRunner().invoke, app_for(args), args, catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return result.output

    return run


async def test_a_domain_is_added_changed_shown_and_removed(command):
    await command("domain add Example.com --default-quota 2GB --max-accounts 5")
    await command("domain add example.net --alias-of example.com")
    await command(f"account add {ANN}")
    await command(f"domain set example.com --catch-all {ANN} --total-quota 10GB")
    assert await command(f"domain admin example.com {ANN}") == f"{ANN}\n"

    shown = " ".join((await command("domain show example.com")).split())
    for part in ("Accounts 1 of 5", "2.0 GB of 10.0 GB", f"Catch-all {ANN}", f"Admins {ANN}"):
        assert part in shown
    assert "alias of example.com" in (await command("domain list")).splitlines()[2]

    await command("domain set example.com --catch-all none --max-accounts none")
    await command(f"domain admin example.com {ANN} --remove")
    await command("domain remove example.net")
    (left,) = json.loads(await command("domain list --json"))["domains"]
    assert (left["catch_all"], left["max_accounts"], left["admins"]) == (None, None, [])
    with pytest.raises(Conflict, match=ANN):
        await command("domain remove example.com")


@pytest.mark.parametrize(
    "line",
    [
        f"domain add {ANN}",
        "domain add example.org --max-accounts many",
        "domain add example.org --alias-of example.org",
        "domain add example.org --alias-of example.com --max-accounts 1",
        "domain set example.com",
        f"account alias {ANN} ann@gmail.example",
        f"account rename {ANN} ann@gmail.example",
    ],
)
async def test_what_cannot_be_meant_makes_no_domain(command, line):
    await command(f"account add {ANN}")
    with pytest.raises(InvalidRequest):
        await command(line)
    assert len(json.loads(await command("domain list --json"))["domains"]) == 1


async def test_an_account_is_renamed_and_listed_in_its_new_domain(command):
    await command(f"account add {ANN}")
    await command("domain add example.org")
    assert "Renamed" in await command(f"account rename {ANN} anna@example.org")
    assert "already" in await command(f"account rename {ANN} anna@example.org")
    (anna,) = json.loads(await command("account list --domain example.org --json"))["accounts"]
    assert (anna["address"], anna["aliases"]) == ("anna@example.org", [ANN])
    assert "no accounts" in await command("account list --domain example.com")


async def test_the_upgrade_asks_about_a_domain_that_only_an_alias_names(command, store):
    engine, alias = await open_engine(store), "ann@gmail.example"
    ann = await lifecycle.create(engine, ANN)
    await domains.host_addresses(engine, "gmail.example")
    ann = await lifecycle.add_alias(engine, ann.id, alias)
    for name in ("example.com", "gmail.example"):  # as 0.1.0 left it
        await domains.delete(engine, name)
        await engine.write(name, [DeleteRange(DOMAIN_INDEX)], level=Level.QUORUM)

    assert f"mailstore account alias {ANN} {alias} --remove" in await command("migrate")
    assert await domains.is_hosted(engine, "example.com")
    assert "unconfirmed" in await command("domain show gmail.example")
    assert await directory.resolve(engine, alias) == ann
    assert await directory.resolve_outgoing(engine, alias) is None
    with pytest.raises(InvalidRequest, match="not hosted"):
        await lifecycle.add_alias(engine, ann.id, "bob@gmail.example")

    await command("domain add gmail.example")
    assert await directory.resolve_outgoing(engine, alias) == ann
    assert alias not in await command("migrate")
    await engine.close()
