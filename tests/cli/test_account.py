"""In this process, but for the tests that need a real standard input or terminal."""

import asyncio
import json
import os
import pty
import subprocess

import pytest
from typer.testing import CliRunner

from mailstore.accounts import directory, tokens
from mailstore.accounts.hashes.passwords import verify_password
from mailstore.cli.amounts import parse_duration, parse_size
from mailstore.cli.commands.account import app
from mailstore.engines.connect import open_engine
from mailstore.errors import Conflict, InvalidRequest, NotFound
from tests.support.accounts import cheapen_hashes, fresh_address
from tests.support.servers import COMMAND, environment, mailstore

ADA = "ada@example.com"


@pytest.fixture
def store(tmp_path):
    return str(tmp_path / "store")


@pytest.fixture
def account(store, monkeypatch):
    cheapen_hashes(monkeypatch)

    async def run(*args, input=None):
        args = [*args, "--store", store]
        result = await asyncio.to_thread(
            CliRunner().invoke, app, args, input, catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


@pytest.fixture
async def engine(store):
    engine = await open_engine(store)
    yield engine
    await engine.close()


async def has_password(engine, password):
    return await verify_password((await directory.find(engine, ADA)).password_hash, password)


async def test_without_a_terminal_an_account_has_no_password_and_is_told_so(account, engine):
    assert "no accounts" in await account("list")
    assert "without a password" in await account("add", ADA, "--name", "[b]Ada", "--quota", "10GB")
    row = (await account("list")).splitlines()[1]
    assert row.split() == [ADA, "[b]Ada", "0", "bytes", "10.0", "GB", "tokens", "only"]
    with pytest.raises(Conflict):
        await account("add", ADA.upper())


@pytest.mark.parametrize(
    "typed", [" pä ss word ", " pä ss word \n", " pä ss word \r\n", "\ufeff pä ss word \r\n"]
)
async def test_a_password_file_may_be_saved_in_any_usual_way(account, engine, typed):
    await account("add", ADA, "--password-stdin", input=typed.encode())
    assert await has_password(engine, " pä ss word ")


@pytest.mark.parametrize(
    "typed", [b"", b"\n", b"7 chars\n", b"two\nlines\n", b"\xff", b"x" * 100_000], ids=len
)
async def test_a_bad_password_makes_no_account(account, engine, typed):
    with pytest.raises(InvalidRequest):
        await account("add", ADA, "--password-stdin", input=typed)
    assert await directory.all_accounts(engine) == []


async def test_set_changes_only_what_it_names(account, engine):
    await account("add", ADA, "--name", "Ada", "--quota", "1GiB")
    await account(
        "set", ADA, "--suspend", "--signature", "A.", "--password-stdin", input="a new one"
    )
    (shown,) = json.loads(await account("list", "--json"))["accounts"]
    assert (shown["name"], shown["quota"], shown["suspended"]) == ("Ada", 2**30, True)
    assert await has_password(engine, "a new one")

    await account("set", ADA, "--resume", "--quota", "none", "--no-password")
    changed = {"quota": None, "suspended": False, "has_password": False}
    assert json.loads(await account("list", "--json"))["accounts"] == [shown | changed]
    for useless in ([], ["--password"], ["--no-password", "--password-stdin"]):
        with pytest.raises(InvalidRequest):
            await account("set", ADA, *useless)


@pytest.mark.parametrize("piped", ["", "y\n"])
async def test_without_a_terminal_only_yes_removes_an_account(account, engine, piped):
    await account("add", ADA)
    with pytest.raises(InvalidRequest, match="--yes"):
        await account("remove", ADA, input=piped)
    assert await directory.find(engine, ADA)


async def test_a_new_password_names_the_tokens_that_it_ends(store, account, engine):
    await account("add", ADA, "--password-stdin", input="the first")
    ada = await directory.find(engine, ADA)
    _, session = await tokens.open_session(engine, ada, name="", client="::1")
    _, made = await tokens.issue(engine, ada, name="backup", session=session)
    await account("token", ADA)
    args = ["set", ADA, "--no-password", "--store", store]
    result = await asyncio.to_thread(CliRunner().invoke, app, args)
    assert result.stderr == f"Ended the token {made.id} backup\n"
    left = json.loads(await account("tokens", ADA, "--json"))["tokens"]
    assert [token["made_by"] for token in left] == ["operator"]


async def test_aliases_are_added_shown_and_removed(account):
    await account("add", ADA)
    await account("alias", ADA, "Post@example.com", "@example.org")
    assert await account("alias", ADA) == "post@example.com\n@example.org\n"
    left = await account("alias", ADA, "--remove", "post@example.com", "--json")
    assert json.loads(left) == {"aliases": ["@example.org"]}


async def test_tokens_are_printed_alone_listed_and_revoked(account, engine):
    await account("add", ADA)
    (secret,) = (await account("token", ADA, "--scope", "read, send", "--expires", "90d")).split()
    token = (await tokens.verify(engine, secret)).token
    assert token.scopes == {"read", "send"}
    assert round((token.expires_at - token.created_at) / 86_400) == 90
    assert token.id in await account("tokens", ADA)
    await account("revoke", ADA, token.id)
    with pytest.raises(NotFound):
        await account("revoke", ADA, token.id)

    leaked, _ = [(await account("token", ADA)).strip() for _ in range(2)]
    await account("revoke", ADA, leaked)
    assert len(json.loads(await account("tokens", ADA, "--json"))["tokens"]) == 1
    await account("revoke", ADA, "--all")
    assert "no tokens" in await account("tokens", ADA)


@pytest.mark.parametrize("flags", [["--scope", "reed"], ["--scope", ""], ["--expires", "0d"]])
async def test_a_slip_never_gives_a_wider_token(account, flags):
    await account("add", ADA)
    with pytest.raises(InvalidRequest):
        await account("token", ADA, *flags)


def test_amounts_are_read_whole_or_refused():
    assert [parse_size(text) for text in ("7", "1.5 kB", "2MiB")] == [7, 1500, 2 << 20]
    assert parse_duration("1.5h") == 5400
    for text in ("", "1,5GB", "-1GB", "10 GB more", "1e9"):
        with pytest.raises(InvalidRequest):
            parse_size(text)
    with pytest.raises(InvalidRequest):
        parse_duration("90")


@pytest.mark.slow
def test_an_account_is_added_and_removed_on_either_engine(store_url):
    address, env = fresh_address(), {"MAILSTORE_STORE": store_url}
    mailstore("account", "add", address, "--password-stdin", input="a password\n", env=env)
    assert mailstore("account", "remove", address, "-y", env=env).stdout == f"Removed {address}\n"
    refusal = mailstore("account", "token", address, env=env, check=False)
    assert (refusal.returncode, refusal.stdout, refusal.stderr.count("\n")) == (1, "", 1)


def on_a_terminal(store, args, answers):
    """Answers each prompt once it has been shown, and gives the exit status."""
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [*COMMAND, "account", *args, "--store", store],
        env=environment(),
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        start_new_session=True,
    ) as process:
        os.close(theirs)
        for answer in answers:
            shown = b""
            while not shown.endswith(b": "):
                shown += os.read(ours, 1024)
            os.write(ours, answer + b"\n")
    os.close(ours)
    return process.returncode


@pytest.mark.slow
async def test_a_terminal_is_asked_for_the_password_and_before_a_removal(store, engine):
    assert on_a_terminal(store, ["add", ADA], [b"typed twice"] * 2) == 0
    assert on_a_terminal(store, ["remove", ADA], [b"n"]) == 1
    assert await has_password(engine, "typed twice")
