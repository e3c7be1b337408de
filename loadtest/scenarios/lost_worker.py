"""A standalone Spark cluster on loopback, and the kill of one of its workers."""

import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx

from loadtest.harness import rig
from loadtest.harness.timing import table

_HOST = "127.0.0.1"
_PATIENCE = 120


def survives(store: str, job: str, python: str) -> bool:
    command = [python, "-m", "mailstore", "analyze", *job.split(), "--json"]
    env = rig.environment(store)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        # Away from the checkout, so that only the installed package can be imported.
        expected = subprocess.run(
            command, env=env, cwd=scratch, stdout=subprocess.PIPE, check=False
        ).stdout
        port, page = rig.free_port(), rig.free_port()
        master = f"spark://{_HOST}:{port}"
        flags = ("--port", str(port), "--webui-port", str(page))
        stack.enter_context(_daemon(python, Path(scratch, "master"), "master.Master", *flags))
        victim, _ = (
            stack.enter_context(
                _daemon(python, Path(scratch, name), "worker.Worker", "--cores", "1", master)
            )
            for name in ("victim", "survivor")
        )
        _wait_until(lambda: _workers(page) == ["ALIVE", "ALIVE"])

        command += ["--master", master]
        with subprocess.Popen(command, env=env, cwd=scratch, stdout=subprocess.PIPE) as driver:
            _wait_until(lambda: driver.poll() is not None or _is_at_work(Path(scratch, "victim")))
            if driver.poll() is not None:
                raise SystemExit("The job ended before a worker could be killed.")
            os.killpg(victim.pid, signal.SIGKILL)
            found, _ = driver.communicate()
        is_right = json.loads(found) == json.loads(expected)
        row = (job, " and ".join(_workers(page)), "the same" if is_right else "DIFFERENT")
    table("After a kill", ("job", "workers", "answer"), [row])
    return bool(is_right)


@contextmanager
def _daemon(
    python: str, home: Path, main_class: str, *flags: str
) -> Iterator[subprocess.Popen[bytes]]:
    """In a process group of its own, which a worker shares with its executor."""
    home.mkdir()
    bin = Path(python).parent
    settings = {
        "PATH": f"{bin}{os.pathsep}{os.environ['PATH']}",
        "SPARK_LOCAL_IP": _HOST,
        "SPARK_WORKER_DIR": str(home),
        "SPARK_LOCAL_DIRS": str(home),
        "SPARK_WORKER_WEBUI_PORT": "0",
    }
    command = [
        str(bin / "spark-class"),
        f"org.apache.spark.deploy.{main_class}",
        "--host",
        _HOST,
        *flags,
    ]
    with (
        (home / "log").open("wb") as log,
        subprocess.Popen(
            command, env=os.environ | settings, stdout=log, stderr=log, start_new_session=True
        ) as process,
    ):
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _workers(page: int) -> list[str]:
    with suppress(httpx.HTTPError, ValueError):
        status = httpx.get(f"http://{_HOST}:{page}/json/", trust_env=False).json()
        return sorted(worker["state"] for worker in status["workers"])
    return []


def _is_at_work(home: Path) -> bool:
    """Whether its executor has finished two tasks, and is in the middle of another."""
    log = "".join(path.read_text() for path in home.glob("app-*/*/stderr"))
    return log.count("Running task") > log.count("Finished task") >= 2


def _wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit("Spark did not get that far in time.")
        time.sleep(0.05)
