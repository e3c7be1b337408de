import gc
import os

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Hypothesis also draws on the constants of whichever of our modules a process has imported so far,
# so a seed would give other examples in each run. It has no setting for that.
providers._get_local_constants = lambda: providers._local_constants

pytest_plugins = [
    "tests.support.programs",
    "tests.support.cores",
    "tests.support.corpus",
    "tests.support.stores",
    "tests.support.post",
    "tests.support.api",
    "tests.support.valkey",
    "tests.support.blobs",
]


def pytest_collection_finish():
    """As the server does. Otherwise each full collection walks thousands of tests."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI, which installs every program that a test needs, a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report
