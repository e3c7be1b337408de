"""A short pass of the harness, for its correctness alone: no time is asserted."""

import csv
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from msgspec import structs

from loadtest.harness import figures, rig, runs
from loadtest.harness.population import Population
from loadtest.harness.seeding import seeded
from loadtest.harness.swarm.orders import Habits, Stage

pytestmark = pytest.mark.slow

SMALL = ("--mailboxes", 3, "--smallest", 60, "--largest", 200)


@pytest.fixture(autouse=True)
def _keep_state_apart(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    with chdir(tmp_path):
        yield


def loadtest(tool, *arguments):
    command = [sys.executable, "-m", f"loadtest.{tool}", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_working_day_gets_right_answers_and_leaves_sound_mailboxes(store_url):
    load = ("--clients", 6, "--streams", 3, "--visit-seconds", 1, "--seconds", 5, "--warm-up", 0)
    report = loadtest("day", "--store", store_url, *SMALL, *load, "--out", "out")

    for operation in ("inbox", "read", "mark", "conversations"):
        assert f"\n| {operation} | " in report
    assert "`check` is clean for 3 of 3 mailboxes." in report
    assert Path("out/day.png").read_bytes().startswith(b"\x89PNG")


def test_an_answer_that_is_not_the_seeded_message_is_a_failure():
    known = seeded("store", 1, 60, 200)
    (store,) = known.mailboxes
    shifted = Population(known.pool[1:] + known.pool[:1], [store])
    habits = Habits(visit_seconds=0.5, arrivals=0)

    with runs.service("store") as service:
        run = runs.run(service, shifted, habits, [Stage(1, 2)], warm_up=0)

    reads = figures.by_operation(run)["read"]
    assert reads.wrong == reads.requests > 0
    assert not figures.overall(run).meets_target


def test_a_deployment_that_does_not_know_the_accounts_gets_no_load():
    known = seeded("store", 1, 60, 200)
    stranger = Population(known.pool, [structs.replace(known.mailboxes[0], token="unknown")])

    with (
        rig.serving("store") as server,
        runs.service("store", url=server.url) as service,
        pytest.raises(SystemExit, match="did not start"),
    ):
        runs.run(service, stranger, Habits(), [Stage(1, 1)], warm_up=0)


def test_mailboxes_are_kept_for_later_runs():
    first = seeded("store", 2, 60, 200).mailboxes

    assert seeded("store", 3, 60, 200).mailboxes[:2] == first


def test_a_sweep_does_not_measure_a_point_twice():
    settings = "mailboxes = 1\nmailbox_size = 60\nseconds = 1\nwarm_up = 0\n[few]\nclients = [1500]"
    Path("sweep.toml").write_text(settings)
    arguments = ("--settings", "sweep.toml", "--store", "store", "--out", "out")
    report = loadtest("sweep", *arguments)
    first = Path("out/few.csv").read_text()

    assert loadtest("sweep", *arguments) == report
    assert Path("out/few.csv").read_text() == first
    assert {"inbox", "read"} < {row["operation"] for row in csv.DictReader(first.splitlines())}
