"""`mailstore account import`, in this process."""

import asyncio
import json
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from mailstore.accounts import directory, domains, forwards, lifecycle
from mailstore.accounts.hashes.passwords import verify_password
from mailstore.accounts.sign_in.guessing import check_password
from mailstore.cli.main import app_for
from mailstore.engines.connect import open_engine
from mailstore.errors import InvalidRequest
from tests.support.accounts import cheapen_hashes, fresh_client, fresh_domain

SECRET = "{SHA}5en6G6MezRroT3XKqkdPOmY/BfQ="
OTHER = "{PLAIN-MD5}795f3202b17cb6bc3d4b771d8c6c9eaf"
TWO = f"ann@x.example:{SECRET}\nbob@x.example:{SECRET}\n"


class Host:
    def __init__(self, directory, store):
        self.directory, self.store = directory, store

    async def imports(self, accounts, *flags, virtual=None):
        """The report, with the remarks as a mapping from their lines."""
        path = self.directory / "accounts"
        path.write_bytes(accounts.encode() if isinstance(accounts, str) else accounts)
        if virtual:
            (self.directory / "virtual").write_text(virtual)
            flags = (*flags, "--aliases", str(self.directory / "virtual"))
        result = await self.run(str(path), "--json", *flags)
        report = json.loads(result.stdout)
        assert result.exit_code == bool(report["bad_lines"])
        report["remarks"] = {each["line"]: each["remark"] for each in report["remarks"]}
        return {name: value for name, value in report.items() if value}

    async def run(self, *arguments):
        arguments = ["account", "import", *arguments, "--store", self.store]
        invoke = CliRunner().invoke
        return await asyncio.to_thread(
            invoke, app_for(arguments), arguments, catch_exceptions=False
        )

    async def ask(self, function, *arguments, **options):
        engine = await open_engine(self.store)
        try:
            return await function(engine, *arguments, **options)
        finally:
            await engine.close()

    async def accounts(self):
        return {each.address: each for each in await self.ask(directory.all_accounts)}


@pytest.fixture
def host(tmp_path, monkeypatch):
    cheapen_hashes(monkeypatch)
    return Host(tmp_path, str(tmp_path / "store"))


async def test_a_passwd_file_gives_names_quotas_and_passwords(host):
    report = await host.imports(
        f"# Mail\n\nAnn@X.example:{SECRET}:5000:5000:Ann Lee,,,:/home/ann::"
        "userdb_quota_rule=*:storage=2G userdb_quota_rule2=Trash:storage=+100M\r\n"
        "bob:795f3202b17cb6bc3d4b771d8c6c9eaf:::Ray, Bob:::nologin quota_rule=*:storage=1024\n"
        "cy:{PLAIN}abc\n"
        "di:*::::::userdb_quota_rule=*:bytes=0:messages=9\n"
        f"ed:!{SECRET}::::::userdb_quota_storage_size=5M",
        *("--domain", "x.example", "--scheme", "PLAIN-MD5"),
    )
    assert report == {"accounts": 5}
    ann, bob, cy, di, ed = accounts = (await host.accounts()).values()
    assert [each.quota for each in accounts] == [2 << 30, 1 << 20, None, None, 5 << 20]
    assert [each for each in accounts if each.suspended] == [bob, ed]
    assert (ann.name, bob.name, di.password_hash) == ("Ann Lee", "Ray, Bob", None)
    assert cy.password_hash.startswith("$argon2id$")
    for account, password in ((ann, "secret"), (bob, "other"), (cy, "abc"), (ed, "secret")):
        assert await verify_password(account.password_hash, password)


async def test_a_bad_line_is_named_without_its_password_and_the_rest_goes_on(host):
    report = await host.imports(
        "ann@x.example hunter2\n"
        "ann@x.example hunter2:x\n"
        "bare:{PLAIN}hunter2\n"
        "cy@x.example:hunter2\n"
        "di@x.example:*::::::userdb_quota_rule=*:storage=lots\n"
        f"{TWO}BOB@x.example:{OTHER}\n"
    )
    causes = {1: "no colon", 2: "address", 3: "--domain", 4: "CRYPT", 5: "'lots'", 8: "line 7"}
    assert (report["accounts"], report["remarks"].keys()) == (2, causes.keys())
    assert all(cause in report["remarks"][line] for line, cause in causes.items())
    assert "hunter2" not in str(report)


async def test_a_second_run_resets_no_password(tmp_path, own_store_url, monkeypatch):
    cheapen_hashes(monkeypatch)
    host, domain = Host(tmp_path, own_store_url), fresh_domain()
    used, changed, unused = addresses = [f"{name}@{domain}" for name in "abc"]
    virtual = f"info@{domain} {used}, {changed}\nalias@{domain} {used}\n"
    await host.imports("".join(f"{each}:{SECRET}\n" for each in addresses), virtual=virtual)
    assert await host.ask(check_password, used, "secret", client=fresh_client())
    await host.ask(lifecycle.update, (await host.accounts())[changed].id, password="a new one")
    before = await host.accounts()

    later = "".join(f"{each}:{OTHER}\n" for each in addresses)
    report = await host.imports(later, virtual=virtual)
    assert (report["unchanged"], list(report["remarks"])) == (5, [3])
    assert await host.accounts() == before

    assert await host.imports(later, "--refresh-hashes") == {"refreshed_hashes": 1, "unchanged": 2}
    after = await host.accounts()
    assert (after[used], after[changed]) == (before[used], before[changed])
    assert after[unused].password_hash == OTHER


ZOE = "zoe@x.example"


@pytest.mark.parametrize(
    ("encoding", "table"),
    [
        ("utf-8", f'email,name,quota,password\n{ZOE},"Lee, Zoë",1.5 GB,pa ss\n'),
        ("utf-8-sig", f"Password;QUOTA;Full Name;E-Mail\r\npa ss;1,5 GB;Lee, Zoë;{ZOE}\r\n;;;\r\n"),
        ("utf-16", f"Staff\n\nAddress\tName\tQuota (MB)\tPassword\n{ZOE}\tLee, Zoë\t1 500\tpa ss"),
        ("utf-8", f"sep=|\ruser|name|quota|hash\r{ZOE}|Lee, Zoë|1.500.000.000|{{PLAIN}}pa ss\r"),
        ("utf-8", f'mail, name, note, quota, password\n{ZOE}, "Lee, Zoë", "a\nb", 1500MB, pa ss'),
    ],
)
async def test_a_table_is_read_however_it_was_saved(host, encoding, table):
    saved = table.encode(encoding)
    assert await host.imports(saved) == {"accounts": 1}
    [zoe] = (await host.accounts()).values()
    assert (zoe.address, zoe.name, zoe.quota) == ("zoe@x.example", "Lee, Zoë", 1_500_000_000)
    assert await verify_password(zoe.password_hash, "pa ss")


async def test_an_ambiguous_cell_is_refused_with_its_cause(host):
    rows = {
        '"1,500 MB",': "thousands or decimals",
        "2048,": "no unit",
        "1,5 GB,a password": "more cells",
        ",5ebe2294ecd0e0f08eab7690d2a6ee69": "--scheme",
        ",$6$salt$cut": "not a whole CRYPT",
        ",spaced ": "space",
        '"2 GB,': "quotation mark",
    }
    table = "".join(f"u{n}@x.example,{row}\n" for n, row in enumerate([*rows, f"1 GB,{SECRET}"]))
    report = await host.imports(f"address,quota,password\n{table}")
    assert (report["accounts"], report["bad_lines"]) == (1, len(rows))
    assert all(cause in report["remarks"][line] for line, cause in enumerate(rows.values(), 2))


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"address,name\nzoe@x.example,Zo\xeb\n", "Line 2 .* --encoding"),
        (b"zoe@x.example,Zoe\n", "header"),
        (b"email,address\n", "two columns"),
        (b"PK\x03\x04\x00\x00", "as CSV"),
    ],
)
async def test_a_file_that_cannot_be_read_makes_no_store(host, saved, cause):
    with pytest.raises(InvalidRequest, match=cause):
        await host.imports(saved)
    assert not (host.directory / "store").exists()


VIRTUAL = """\
# a chain, out of order
first@x.example   second@old.example
second@x.example  ann@x.example  # the end
info@x.example    first@x.example,
# between the lines
    bob@x.example eve@outside.example
ann@x.example     ann@x.example
bob@x.example     bob@x.example, bob@outside.example
out@x.example     eve@outside.example
@older.example    @old.example
@old.example      @x.example
old.example       anything
own.example       anything
ann@own.example   @x.example
@all.example      ann@x.example
@both.example     ann@x.example, bob@x.example
"""


async def test_a_virtual_map_becomes_aliases_groups_forwards_and_domains(host):
    foreseen = await host.imports(TWO, "--dry-run", virtual=VIRTUAL)
    assert (await host.run(str(host.directory / "accounts"), "--dry-run")).stderr == ""
    assert not (host.directory / "store").exists()
    report = await host.imports(TWO, virtual=VIRTUAL)
    assert report == foreseen
    assert "bad_lines" not in report

    made = await host.accounts()
    assert set(made["ann@x.example"].aliases) == {
        "first@x.example",
        "second@x.example",
        "ann@own.example",
        "@all.example",
    }
    assert {address: set(each.forward_to) for address, each in made.items()} == {
        "ann@x.example": set(),
        "bob@x.example": {"bob@outside.example"},
        "info@x.example": {"first@x.example", "bob@x.example", "eve@outside.example"},
        "out@x.example": {"eve@outside.example"},
        "catch-all@both.example": {"ann@x.example", "bob@x.example"},
    }
    assert made["bob@x.example"].keeps_copy
    assert made["catch-all@both.example"].aliases == ("@both.example",)
    assert (await host.ask(domains.get, "older.example")).alias_of == "x.example"
    assert await host.imports(TWO, virtual=VIRTUAL) == {"unchanged": 15}


async def test_a_second_run_keeps_a_group_as_it_was_changed_and_a_dry_one_adds_nothing(host):
    virtual = "info@x.example ann@x.example bob@x.example\n"
    await host.imports(TWO, virtual=virtual)
    await host.ask(forwards.set_group, "info@x.example", ["ann@x.example"])
    before = await host.accounts()
    assert "left so" in (await host.imports(TWO, virtual=virtual))["remarks"][1]
    more = await host.imports("cy@y.example:*", "--dry-run", virtual="c@y.example cy@y.example")
    assert more == {"accounts": 1, "aliases": 1}
    assert await host.accounts() == before
    assert await host.ask(domains.get, "y.example") is None


async def test_a_second_run_does_not_let_a_removed_account_in_again(host):
    await host.imports(TWO)
    ann = (await host.accounts())["ann@x.example"]
    await host.ask(lifecycle.end, ann.id)
    await host.ask(lifecycle.erase, ann.id)
    assert "was removed here" in (await host.imports(TWO))["remarks"][1]
    assert list(await host.accounts()) == ["bob@x.example"]


async def test_a_second_run_brings_back_no_alias_or_forward(host):
    virtual = "info@x.example ann@x.example\nbob@x.example eve@outside.example\n"
    await host.imports(TWO, virtual=virtual)
    ann, bob = map((await host.accounts()).get, ("ann@x.example", "bob@x.example"))
    await host.ask(lifecycle.remove_alias, ann.id, "info@x.example")
    await host.ask(forwards.set_forward, bob.id, [])
    before = await host.accounts()
    remarks = (await host.imports(TWO, virtual=virtual))["remarks"]
    assert ["was removed here" in remarks[line] for line in (1, 2)] == [True, True]
    assert await host.accounts() == before


async def test_a_line_of_the_map_that_would_lose_or_capture_mail_is_refused(host):
    lines = {
        "a@x.example b@x.example": "loop",
        "b@x.example a@x.example": "loop",
        "c@x.example ann@x.example nobody@x.example": "no account or alias nobody@",
        "d@x.example c@x.example": "no account or alias c@",
        "e@x.example e@x.example ann@x.example": "its own target",
        "ann@gmail.example ann@x.example": "not hosted",
        "@y.example @gmail.example": "not hosted",
        "f@x.example |/bin/cat": "command",
        "/^g@/ ann@x.example": "regular expression",
        "h@x.example": "no target",
        "root ann@x.example": "--domain",
    }
    report = await host.imports(TWO, virtual="\n".join([*lines, "ok@x.example ann@x.example"]))
    assert (report["aliases"], report["bad_lines"]) == (1, len(lines))
    assert all(cause in report["remarks"][line] for line, cause in enumerate(lines.values(), 1))


MANUAL = (Path(__file__).parents[2] / "docs/importing-accounts.md").read_text()


async def test_the_manual_s_example_prints_what_it_shows(host, monkeypatch):
    users, virtual, shown = re.findall(r"(?ms)^```text\n(.*?)^```", MANUAL)[:3]
    monkeypatch.chdir(host.directory)
    (host.directory / "users").write_text(users)
    (host.directory / "virtual").write_text(virtual)
    result = await host.run("users", "--aliases", "virtual")
    assert (result.stderr + result.stdout).endswith(shown)
