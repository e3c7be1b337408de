import asyncio
import gc
import json
import os
from contextlib import nullcontext
from unittest.mock import patch

import pytest
from pyspark import SparkContext
from typer.testing import CliRunner

from mailstore.analytics import connector, session
from mailstore.cli.main import app_for
from mailstore.cluster.java import QUICK_START


@pytest.fixture(scope="module")
def spark():
    """A start takes longer than most jobs here, so the tests of a file share one."""
    settings = {"spark.driver.extraJavaOptions": " ".join(QUICK_START)}
    with (
        patch.dict(os.environ),
        session.started("local[2]", settings, connector.class_path()) as it,
    ):
        yield it
    gateway = SparkContext._gateway  # else its JVM would stay until the last test has run
    gateway.shutdown()
    gateway.proc.communicate()
    SparkContext._gateway = SparkContext._jvm = None
    gc.collect()  # PySpark's unclosed sockets, while their warnings are still ignored


@pytest.fixture
def analyze(spark, monkeypatch):
    """Runs `mailstore analyze … --json` in this process, and gives what it printed."""
    monkeypatch.setattr(session, "started", lambda *_: nullcontext(spark))

    async def run(job, store, *args, status=0):
        args = ["analyze", job, "--store", store, "--json", *map(str, args)]
        app = app_for(args)
        done = await asyncio.to_thread(CliRunner().invoke, app, args, catch_exceptions=False)
        assert done.exit_code == status, done.output
        return json.loads(done.stdout)

    return run
