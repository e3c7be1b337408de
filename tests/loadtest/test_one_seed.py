import subprocess
import sys

import pytest

from loadtest.faults import sandbox
from tests.support.programs import need_all

pytestmark = [pytest.mark.cassandra, pytest.mark.slow, pytest.mark.alone]


def test_one_seed_of_faults_keeps_every_promise(tmp_path):
    need_all(sandbox.PACKAGES)
    command = [sys.executable, "-m", "loadtest.faults", "1", "--out", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "1 of 1 passed" in done.stdout
