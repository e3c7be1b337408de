"""Only a command that means to make a store makes one."""

import subprocess

import pytest

from tests.support.servers import COMMAND, environment, free_port, mailstore

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "command",
    [
        "serve",
        "check",
        "recover",
        "account list",
        "export ada@example.com out",
        "copy --to cassandra://127.0.0.1/mail",
    ],
)
def test_mistyped_store_is_named_and_not_made(command, tmp_path):
    done = subprocess.run(
        [*COMMAND, *command.split(), "--store", "stroe"],
        cwd=tmp_path,
        env=environment({"MAILSTORE_PORT": str(free_port())}),
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert f"no store at {tmp_path / 'stroe'}" in line
    assert "mailstore account add" in line
    assert list(tmp_path.iterdir()) == []


def test_server_makes_no_store_among_other_files(tmp_path):
    (tmp_path / "store").mkdir()
    done = mailstore("serve", "--store", tmp_path, "--port", free_port(), check=False)
    assert "no store" in done.stderr


def test_first_account_makes_the_store_and_says_so(tmp_path):
    store = ("--store", tmp_path / "store")
    assert "Made a new store" in mailstore("account", "add", "ada@example.com", *store).stderr
    assert mailstore("account", "add", "bob@example.com", *store).stderr == ""


def test_server_makes_the_default_store(tmp_path):
    home = {"HOME": str(tmp_path), "XDG_DATA_HOME": str(tmp_path / "data")}
    command = [*COMMAND, "serve", "--port", str(free_port())]
    with subprocess.Popen(command, env=environment(home), stdout=subprocess.PIPE) as server:
        greeting = server.stdout.readline()
        server.kill()
    assert greeting.startswith(b"Serving")
    assert "no accounts" in mailstore("check", env=home).stdout
