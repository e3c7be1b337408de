"""What a run of the tests says on a machine that lacks their programs."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
NEEDY = ["tests/api/test_guide.py", "tests/web/test_main_path.py"]
OTHERS = """
import pytest

@pytest.mark.skipif(True, reason="axe-core is missing: npm install")
def test_with_a_package_of_npm(): ...

def test_with_privileges():
    pytest.skip("only root can")
"""


@pytest.mark.slow
def test_run_ends_with_one_command_that_installs_what_was_missing(tmp_path):
    (others := tmp_path / "test_others.py").write_text(OTHERS)
    options = ["--numprocesses=1", "-m", "not cassandra", f"--basetemp={tmp_path / 'run'}"]
    options += ["--rootdir=.", "--config-file=pyproject.toml", "-p", "no:cacheprovider"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options, *NEEDY, others],
        cwd=ROOT,
        env=os.environ | {"PATH": str(tmp_path), "CI": ""},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    *_, other, missing, command, _totals = done.stdout.splitlines()
    assert other == "1 skipped: only root can"
    assert missing.endswith("skipped for missing programs. To install them:")
    assert command.strip().removeprefix("sudo ") == (
        "apt-get install --no-install-recommends chromium curl jq && npm install"
    )
