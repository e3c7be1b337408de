"""The package as people get it: installed somewhere else, with no checkout in sight."""

import asyncio
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from tests.support import servers
from tests.support.programs import need
from tests.support.servers import mailstore, serving

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]


def run(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "build", "--wheel", "--outdir", directory, ROOT)
    return next(directory.glob("*.whl"))


def checksums(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {file.filename: file.CRC for file in archive.infolist()}


def git_url(scratch):
    """A repository of the files as they are now, committed or not."""
    git = need("git", "apt-get install git")
    for name in ("mailstore", "cql"):
        shutil.copytree(ROOT / name, scratch / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, scratch)
    run(git, "init", "--quiet", cwd=scratch)
    run(git, "add", ".", cwd=scratch)
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    run(git, *author, "commit", "--quiet", "--no-gpg-sign", "--message=All", cwd=scratch)
    return f"git+file://localhost{scratch}"  # older versions of pip want a host


def test_git_url_gives_the_same_files_as_the_wheel(wheel, tmp_path):
    (scratch := tmp_path / "source").mkdir()
    pip = (sys.executable, "-m", "pip")
    run(*pip, "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, git_url(scratch))
    assert checksums(tmp_path / wheel.name) == checksums(wheel)


@pytest.mark.cassandra
async def test_installed_command_starts_migrates_imports_and_serves(wheel, tmp_path, monkeypatch):
    requirement = f"mailstore[cluster] @ {wheel.as_uri()}"
    venv.create(tmp_path / "env")
    target = ("--python", tmp_path / "env/bin/python")
    pins = ("--constraint", ROOT / "constraints.txt")
    pip = (sys.executable, "-m", "pip", *target)
    run(*pip, "install", "--quiet", "--no-compile", *pins, requirement)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(servers, "COMMAND", [tmp_path / "env/bin/mailstore"])
    # As on a machine with no Java, which then comes from the extra.
    monkeypatch.setenv("PATH", str(tmp_path / "env/bin"))
    monkeypatch.delenv("JAVA_HOME", raising=False)

    try:
        start = ("cluster", "start", "--dir", "nodes", "--testing")
        started = await asyncio.to_thread(mailstore, *start)
        store = ("--store", started.stdout.splitlines()[-1])
        mailstore("migrate", *store)
        mailstore("account", "add", "me@example.com", *store)
        mailstore("import", "me@example.com", ROOT / "tests/mail-cases/bare-lf.eml", *store)
        token = mailstore("account", "token", "me@example.com", *store).stdout.strip()
        async with serving(store[1], "--demo-messages", 5) as server, server.client(token) as http:
            assert (await http.get("/v1/messages", params={"in": "inbox"})).json()["total"] == 1
            assert "<script" in (await http.get("/")).text
    finally:
        mailstore("cluster", "stop", "--dir", "nodes")
