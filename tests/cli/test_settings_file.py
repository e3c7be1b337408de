import codecs
import os
import re

import pytest
from typer.testing import CliRunner

from mailstore.cli.commands.serve import load_settings
from mailstore.cli.main import app_for
from mailstore.errors import InvalidRequest
from tests.support.servers import free_port, mailstore, serving


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Gives the variables that a file sets."""

    def loaded(data):
        (file := tmp_path / "mail.toml").write_bytes(data)
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", variables := {})
            load_settings(str(file))
        return {name.removeprefix("MAILSTORE_"): text for name, text in variables.items()}

    return loaded


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_people_save_it(load, tmp_path, encoding):
    lines = [
        "# Zoë's server",
        'store = "mail"',
        'tls-cert = "/etc/host.pem"',
        "cache_size = 1_000_000",
        "trash-days = 7",
        "log-requests = true",
        'imaps = ["0.0.0.0:993", "[::]:993"]',
        "public-ports = {imaps = 993, submission = 587}",
        "cors-origins = []",
    ]
    assert load("\r\n".join(lines).encode(encoding)) == {
        "STORE": str(tmp_path / "mail"),
        "TLS_CERT": "/etc/host.pem",
        "CACHE_SIZE": "1000000",
        "TRASH_DAYS": "7",
        "LOG_REQUESTS": "true",
        "IMAPS": "0.0.0.0:993,[::]:993",
        "PUBLIC_PORTS": "imaps=993,submission=587",
    }


def test_the_url_of_a_store_is_no_path(load):
    assert load(b'store = "cassandra://db/mail"') == {"STORE": "cassandra://db/mail"}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'webhok-secret = "hunter2"', "Did you mean webhook-secret?"),
        (b'MAILSTORE_ADMIN_TOKEN = "hunter2"', "Did you mean admin-token?"),
        (b'config = "hunter2"', "'config' is not a setting"),
        (b'[server]\nrelay = "hunter2"', "'server' is a section"),
        (b'port = "hunter2"', "port takes a whole number"),
        (b"workers = true", "workers takes a whole number"),
        (b"trash-days = nan", "trash-days takes a number"),
        (b'demo = "no"', "demo takes true or false"),
        (b"imaps = 993", "imaps takes text in quotes, as HOST:PORT"),
        (b'relay = ["hunter2", "hunter2"]', "relay takes text"),
        (b'admin-token = "hunter2\\u0000"', "admin-token takes text"),
        (b"cache-size = 1\ncache_size = 2", "cache-size is set twice"),
        (b"port = 1\nadmin-token = hunter2", "is not TOML: Invalid value (at line 2"),
        (b'admin-token = "hunter2\xe9"', "not text in UTF-8"),
        pytest.param(b"port = " + b"[" * 5000, "nested too deeply", id="deep"),
        pytest.param(b"#" * 2**21, "too large", id="large"),
    ],
)
def test_a_mistake_is_one_line_that_names_it_and_quotes_no_value(load, data, cause):
    with pytest.raises(InvalidRequest, match=re.escape(cause)) as refusal:
        load(data)
    [line] = str(refusal.value).splitlines()
    assert "mail.toml" in line
    assert "hunter2" not in line


@pytest.mark.slow
async def test_a_flag_beats_a_variable_which_beats_the_file_that_all_commands_read(tmp_path):
    file, token = tmp_path / "mail.toml", "t" * 40
    settings = f"""
        store = "mail"
        port = {free_port()}
        cors-origins = ["https://file.example"]
        admin-token = "{token}"
    """
    file.write_bytes(codecs.BOM_UTF8 + settings.encode())
    add = ("account", "add", "ada@example.com", "--password-stdin")
    mailstore(*add, input="correct horse", env={"MAILSTORE_CONFIG": str(file)})

    env = {
        "MAILSTORE_STORE": "",
        "MAILSTORE_CONFIG": str(tmp_path / "missing.toml"),
        "MAILSTORE_PORT": str(free_port()),
        "MAILSTORE_CORS_ORIGINS": "https://variable.example",
    }
    assert "missing.toml: No such file" in mailstore("serve", env=env, check=False).stderr
    async with (
        serving(str(tmp_path / "unused"), "--config", file, env=env) as server,
        server.client() as http,
    ):
        headers = {"Authorization": f"Bearer {token}", "Origin": "https://variable.example"}
        answer = await http.get("/v1/admin/accounts", headers=headers)
    assert "ada@example.com" in answer.text
    assert answer.headers["Access-Control-Allow-Origin"] == "https://variable.example"


def test_the_help_has_every_option_in_a_panel_and_cuts_no_word_at_80_columns():
    shown = CliRunner().invoke(app_for(["serve"]), ["serve", "--help"], env={"COLUMNS": "80"})
    ungrouped = shown.output.partition("─ Options ")[2].partition("╰")[0]
    assert re.findall(r"--[\w-]+", ungrouped) == ["--help"]
    assert "env var" not in shown.output
    assert not re.search(r"\w…", shown.output)
