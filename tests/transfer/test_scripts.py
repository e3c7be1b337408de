"""A Dovecot user's Sieve scripts, from disk and by ManageSieve."""

import os
from dataclasses import replace

import pytest
import trustme

from mailstore.mail.model.scripts import MAX_SCRIPTS
from mailstore.sieve import MAX_SCRIPT_BYTES
from mailstore.transfer.found import Notice
from mailstore.transfer.imap.login import Login
from mailstore.transfer.inbound.importing import Mode, Tally
from mailstore.transfer.inbound.scripts import import_scripts
from tests.support.accounts import PASSWORD, cheapen_hashes
from tests.support.api import letter, problem_of, running_site
from tests.support.certificates import Pair
from tests.support.servers import free_port
from tests.support.stores import embedded_only
from tests.transfer.accounts import import_paths
from tests.transfer.mailboxes import tree

NOTIFYING = '# by Roundcube\nrequire "enotify";\nnotify "mailto:me@example.org";\n'


def set_up(home, active=None, **scripts):
    (home / "sieve").mkdir(parents=True, exist_ok=True)
    for old in (*home.glob("sieve/*.sieve"), home / ".dovecot.sieve"):
        old.unlink(missing_ok=True)
    for name, source in scripts.items():
        (home / f"sieve/{name}.sieve").write_text(source)
    if active:
        (home / ".dovecot.sieve").symlink_to(f"sieve/{active}.sieve")


async def bring(site, me, place, mode=Mode.TOP_UP):
    """What it says."""
    remarks = []
    tally = await import_scripts(site.store_of(me), [place], mode, Tally(), remarks.append)
    assert tally.skipped == sum(not isinstance(each, Notice) for each in remarks)
    return [r.text if isinstance(r, Notice) else f"Skipped {r.name} {r.reason}" for r in remarks]


async def held(me):
    """The active script's name, and each script's text."""
    items = (await me.get("/v1/scripts"))["items"]
    texts = {i["name"]: (await me.get(f"/v1/scripts/{i['name']}"))["source"] for i in items}
    return next((item["name"] for item in items if item["active"]), None), texts


async def write(me, name, source, **more):
    (await me.http.put(f"/v1/scripts/{name}", json={"source": source, **more})).raise_for_status()


@embedded_only
@pytest.mark.parametrize("given", ["", "Maildir"])
async def test_a_home_or_its_maildir_brings_the_scripts_and_skips_nothing(
    site, me, tmp_path, given
):
    home = tmp_path / "home"
    tree(home, {"Maildir/cur/1.a:2,S": letter(), ".dovecot.svbin": b"\0", "sieve/a.svbin": b"\0"})
    set_up(home, main='redirect "out@example.org";', other="stop;")
    (home / ".dovecot.sieve").symlink_to(tmp_path / "where it was/sieve/main.sieve")
    tally = await import_paths(site, me, home / given)
    assert (tally.added, tally.skipped) == (1, 0)
    assert await bring(site, me, home / given) == [
        'Sieve scripts brought: "main", "other".',
        'The script "main" is now active.',
    ]
    assert await held(me) == ("main", {"main": 'redirect "out@example.org";', "other": "stop;"})
    state = (await me.get("/v1/account"))["state"]
    assert await bring(site, me, home / given) == []
    assert (await me.get("/v1/account"))["state"] == state


@embedded_only
async def test_an_active_script_that_is_a_file_and_in_latin_1(site, me, tmp_path):
    tree(home := tmp_path / "home", {".dovecot.sieve": "# Grüße\nkeep;".encode("latin-1")})
    await bring(site, me, home)
    assert await held(me) == ("dovecot.orig", {"dovecot.orig": "# Grüße\nkeep;"})


@embedded_only
async def test_a_script_that_cannot_run_is_named_and_kept_but_never_active(site, me, tmp_path):
    set_up(home := tmp_path / "home", "main", main="keep;")
    await bring(site, me, home)
    set_up(home, "main", main=NOTIFYING)
    fault, *_, last = await bring(site, me, home)
    assert fault.startswith('The active script "main" cannot run here: line 2: ')
    assert (last, await held(me)) == ("No script is active any more.", (None, {"main": NOTIFYING}))
    refused = await me.http.patch("/v1/scripts/main", json={"active": True})
    assert (problem_of(refused)[0], refused.json()["detail"][:7]) == (422, "line 2:")

    set_up(home, "main", main='require "include"; include "pager";', pager=NOTIFYING)
    assert any('it includes "pager"' in said for said in await bring(site, me, home))
    assert (await held(me))[0] is None

    set_up(home, "main", main="stop;")
    await bring(site, me, home, Mode.MIRROR)
    assert await held(me) == ("main", {"main": "stop;"})


async def test_a_second_run_follows_the_source_but_not_over_the_owner(site, me, tmp_path):
    home, names = tmp_path / "home", ("followed", "edited", "deleted", "dropped", "adopted")
    await write(me, "own", "# here")
    set_up(home, "followed", own="# there", **dict.fromkeys(names, "# first"))
    assert any('"own" has been written here too' in said for said in await bring(site, me, home))
    await write(me, "edited", "# here")
    await write(me, "adopted", "# here")
    await me.delete("/v1/scripts/deleted")

    set_up(home, "new", own="# there", new="# second", **dict.fromkeys(names[:3], "# second"))
    kept = dict.fromkeys(("own", "edited", "adopted"), "# here")
    kept |= {"followed": "# second", "new": "# second"}
    await bring(site, me, home)
    assert await held(me) == ("new", kept | {"dropped": "# first"})

    await me.patch("/v1/scripts/new", {"active": False})
    await bring(site, me, home, Mode.MIRROR)
    assert await held(me) == (None, kept)
    await bring(site, me, home, Mode.RESTORE)
    assert await held(me) == (None, kept | {"deleted": "# second"})


@embedded_only
async def test_an_active_script_that_its_owner_has_edited_stays_active(site, me, tmp_path):
    set_up(home := tmp_path / "home", "main", main="# first")
    await bring(site, me, home)
    await write(me, "main", "# here")
    set_up(home, "other", other="# second")
    for _ in range(2):
        await bring(site, me, home, Mode.MIRROR)
        assert await held(me) == ("main", {"main": "# here", "other": "# second"})


@embedded_only
async def test_what_cannot_be_read_or_stored_is_skipped_and_mirrors_nothing(site, me, tmp_path):
    set_up(home := tmp_path / "home", "main", main="keep;")
    await bring(site, me, home)
    (tmp_path / "private").write_text("# another's")
    set_up(home, large="#" * (MAX_SCRIPT_BYTES + 1))
    for link in ("sieve/linked.sieve", ".dovecot.sieve"):
        (home / link).symlink_to(tmp_path / "private")
    os.mkfifo(home / "sieve/pipe.sieve")
    said = await bring(site, me, home, Mode.MIRROR)
    assert [each.startswith("Skipped") for each in said] == [True] * 4
    assert await held(me) == ("main", {"main": "keep;"})

    set_up(home, **{f"s{number:02}": "keep;" for number in range(MAX_SCRIPTS)})
    assert any('"s63" cannot be stored' in said for said in await bring(site, me, home))


@embedded_only
async def test_scripts_are_fetched_over_tls_and_each_failure_is_told(engine, tmp_path, monkeypatch):
    cheapen_hashes(monkeypatch)
    pair, port = Pair(tmp_path), free_port()
    pair.authority.cert_pem.write_to_path(authority := tmp_path / "authority.pem")
    trustme.CA().cert_pem.write_to_path(stranger := tmp_path / "stranger.pem")
    async with running_site(engine, managesieve=f"127.0.0.1:{port}", **pair.settings) as site:
        old, me = await site.person(password=PASSWORD), await site.person()
        await write(old, 'a "b" ACTIVE', "keep;")
        await write(old, "März", '/* "{3}\r\nOK\r\n*/ stop;', active=True)
        login = Login(
            "localhost", free_port(), True, old.account.address, PASSWORD, None, authority
        )
        assert await bring(site, me, login) == []  # beside an unusual port, none is guessed

        login = replace(login, managesieve_port=port)
        for change, reason in (
            ({"password": "hunter2"}, "password is wrong"),
            ({"authority": stranger}, "certificate"),
        ):
            [said] = await bring(site, me, replace(login, **change))
            assert (said.startswith("Skipped"), reason in said) == (True, True), said
        await bring(site, me, login)
        assert await held(me) == await held(old)
    [said] = await bring(site, me, login)
    assert "nothing answers there" in said
