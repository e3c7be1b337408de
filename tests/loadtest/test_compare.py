"""The comparison with a commit, for its correctness alone: no time is asserted."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from loadtest.harness import versions

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]


def test_both_sides_are_measured_and_their_stores_are_deleted(tmp_path):
    sizes = ["--messages", "60", "--pages", "2", "--deliveries", "2"]
    done = subprocess.run(
        [sys.executable, "-m", "loadtest.compare", "HEAD", "--store", "store", *sizes],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(CHECKOUT)},
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr
    for row in ("first page, uncached", "first page, cached", "delivery over eight"):
        assert f"\n| {row} | " in done.stdout
    assert [path.name for path in tmp_path.iterdir()] == [".cache"]


def test_a_commit_runs_its_own_code_from_inside_the_checkout():
    with versions.of_commit("HEAD") as program:
        traced = subprocess.run(
            [*program, "--help"],
            cwd=CHECKOUT,
            env=os.environ | {"PYTHONVERBOSE": "1"},
            capture_output=True,
            text=True,
        ).stderr

    assert "/mailstore/cli/main.py" in traced
    assert str(CHECKOUT / "mailstore/cli") not in traced


def test_an_unknown_commit_is_named():
    with pytest.raises(SystemExit, match="cannot unpack nonesuch"), versions.of_commit("nonesuch"):
        pass
