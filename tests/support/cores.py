"""Keeps the test processes from starving each other's clusters."""

import fcntl
from contextlib import contextmanager

import pytest


@contextmanager
def _locked(tmp_path_factory, name, how=fcntl.LOCK_EX):
    with (tmp_path_factory.getbasetemp().parent / f"{name}.lock").open("w") as file:
        fcntl.flock(file, how)
        yield file


@pytest.fixture(scope="module")
def room_for_three_nodes(tmp_path_factory):
    with _locked(tmp_path_factory, "three-nodes"):
        yield


@pytest.fixture(scope="module", autouse=True)
def share_of_the_cores(request, tmp_path_factory):
    """A module marked `alone` waits at the door for the others to end, and none gets past it."""
    how = fcntl.LOCK_EX if request.node.get_closest_marker("alone") else fcntl.LOCK_SH
    with _locked(tmp_path_factory, "door") as door, _locked(tmp_path_factory, "cores", how):
        door.close()
        yield


def pytest_collection_modifyitems(items):
    """A module that runs alone comes first, when there is no long one to wait for.

    Those with no slow test come last, so that all processes end at about the same time.
    """
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: (not item.get_closest_marker("alone"), item.path not in slow))
