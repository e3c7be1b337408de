"""The same scripts by ManageSieve, by REST and by `sieve-connect`."""

import pytest

from mailstore.mail.model.scripts import MAX_NAME, MAX_SCRIPTS
from mailstore.sieve import MAX_SCRIPT_BYTES
from tests.imap.apps import run
from tests.support.accounts import PASSWORD
from tests.support.api import problem_of
from tests.support.managesieve import literal
from tests.support.programs import APT, need
from tests.support.stores import embedded_only

FILING = (
    'require "fileinto";\r\nif header :contains "subject" "Grüße" {\r\n  fileinto "Büro";\r\n}\r\n'
)
FAULTY = 'keep;\r\n\r\nfileinto "Work";\r\n'


async def listed(me):
    return {item["name"]: item["active"] for item in (await me.get("/v1/scripts"))["items"]}


async def test_a_script_is_stored_activated_renamed_and_deleted(by_token, me):
    await by_token.ok(f"PUTSCRIPT {literal('März')} {literal(FILING)}")
    assert await by_token.ok('GETSCRIPT "März"') == [f"{{{len(FILING.encode())}}}{FILING}"]
    await by_token.says(r"""
        C: PUTSCRIPT "a/\"b\"" "keep;"
        S: OK …
        C: SETACTIVE "März"
        S: OK …
        C: SETACTIVE "none"
        S: NO (NONEXISTENT) …
        C: DELETESCRIPT "März"
        S: NO (ACTIVE) …
        C: RENAMESCRIPT "März" "a/\"b\""
        S: NO (ALREADYEXISTS) …
        C: RENAMESCRIPT "none" "other"
        S: NO (NONEXISTENT) …
        C: RENAMESCRIPT "März" "main"
        S: OK …
        C: LISTSCRIPTS
        S: "a/\"b\""
        S: "main" ACTIVE
        S: OK …
    """)
    assert await listed(me) == {'a/"b"': False, "main": True}
    assert (await me.get("/v1/scripts/main"))["source"] == FILING
    assert (await me.get("/v1/scripts/a%2F%22b%22"))["source"] == "keep;"
    for command in ('SETACTIVE ""', 'SETACTIVE ""', 'DELETESCRIPT "main"'):
        await by_token.ok(command)
    assert await listed(me) == {'a/"b"': False}


@embedded_only
async def test_a_faulty_script_is_refused_with_its_line_and_replaces_nothing(by_token, me):
    await by_token.ok('PUTSCRIPT "main" "keep;"')
    await by_token.ok(f"CHECKSCRIPT {literal(FILING)}")
    assert "line 3: " in await by_token.ask(f"CHECKSCRIPT {literal(FAULTY)}")
    assert "line 3: " in await by_token.put("main", FAULTY)
    assert (await by_token.put("main", "")).startswith("NO ")
    for method, path in (("POST", "/v1/scripts/check"), ("PUT", "/v1/scripts/main")):
        response = await me.http.request(method, path, json={"source": FAULTY})
        assert problem_of(response) == (422, "invalid_request")
        assert response.json()["detail"].startswith("line 3: ")
    assert await by_token.ok('GETSCRIPT "main"') == ["{5}keep;"]
    assert await listed(me) == {"main": False}


@embedded_only
async def test_names_sizes_and_the_number_of_scripts_are_limited(by_token):
    for name in ("", "a" * (MAX_NAME + 1), "a\tb", "a\u2028b"):
        assert "A script's name" in await by_token.put(name, "keep;")
    large = "#" + "x" * (MAX_SCRIPT_BYTES - 3) + "\r\n"
    assert (await by_token.put("é" * MAX_NAME, large)).startswith("OK")
    assert (await by_token.put("second", large)).startswith("NO (QUOTA/MAXSIZE)")
    await by_token.says(f"""
        C: HAVESPACE "second" {MAX_SCRIPT_BYTES}
        S: NO (QUOTA/MAXSIZE) …
        C: HAVESPACE "{"é" * MAX_NAME}" {MAX_SCRIPT_BYTES}
        S: OK …
        C: HAVESPACE "{"é" * MAX_NAME}" {MAX_SCRIPT_BYTES + 1}
        S: NO (QUOTA/MAXSIZE) …
        C: DELETESCRIPT "{"é" * MAX_NAME}"
        S: OK …
    """)
    for number in range(MAX_SCRIPTS):
        await by_token.ok(f'PUTSCRIPT "{number}" "keep;"')
    await by_token.says("""
        C: HAVESPACE "more" 5
        S: NO (QUOTA/MAXSCRIPTS) …
        C: PUTSCRIPT "more" "keep;"
        S: NO (QUOTA/MAXSCRIPTS) …
        C: PUTSCRIPT "0" "stop;"
        S: OK …
        C: RENAMESCRIPT "0" "more"
        S: OK …
    """)


async def test_rest_renames_and_activates_in_one_step_and_once(me):
    await me.http.put("/v1/scripts/a", json={"source": "keep;", "active": True})
    await me.http.put("/v1/scripts/b", json={"source": "stop;"})
    await me.patch("/v1/scripts/b", {"active": False})
    assert await listed(me) == {"a": True, "b": False}
    taken = await me.http.patch("/v1/scripts/b", json={"name": "a", "active": True})
    assert (problem_of(taken), await listed(me)) == ((409, "conflict"), {"a": True, "b": False})

    for _ in range(2):
        change, key = {"name": "c", "active": True}, {"Idempotency-Key": "rename"}
        assert (await me.http.patch("/v1/scripts/b", json=change, headers=key)).status_code == 204
    assert await listed(me) == {"a": False, "c": True}
    assert problem_of(await me.http.delete("/v1/scripts/c")) == (409, "conflict")
    await me.patch("/v1/scripts/c", {"active": False})
    await me.delete("/v1/scripts/c")
    assert await listed(me) == {"a": False}


@pytest.mark.slow
@embedded_only
async def test_sieve_connect_manages_scripts_over_tls(me, port, pair, tmp_path):
    program = need("sieve-connect", f"{APT}sieve-connect")
    pair.authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    for name, text in (("password", f"{PASSWORD}\n"), ("good", FILING), ("bad", FAULTY)):
        (tmp_path / name).write_bytes(text.encode())

    async def connect(*options, status=0):
        where = ("--nosrv", "-4", "-s", "localhost", "-p", port, "--tlscafile", "authority.pem")
        who = ("-u", me.account.address, "--passwordfd", 3)
        command = ("sh", "-c", 'exec "$@" 3<password', "sh", program, *where, *who, *options)
        return await run(tmp_path, *command, status=status)

    steps = ("check good", "put good main", "activate main", "get main copy")
    (tmp_path / "steps").write_text("\n".join([*steps, "list", ""]))
    assert '"main" ACTIVE' in await connect("--exec", "steps")
    assert (tmp_path / "copy").read_text() == (tmp_path / "good").read_text()
    assert "line 3: " in await connect("--upload", "--localsieve", "bad", status=1)
    assert await listed(me) == {"main": True}

    (tmp_path / "steps").write_text("deactivate\ndelete main\n")
    await connect("--exec", "steps")
    assert await listed(me) == {}
