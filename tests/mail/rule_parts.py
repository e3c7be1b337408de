"""What the rules of the state machines are written with."""

import asyncio
import functools

from hypothesis import strategies as st
from hypothesis.stateful import precondition

picks = st.integers(0, 255)  # stands for one of whatever there is at the time


def on_the_loop(method):
    """Hypothesis runs in a thread, and the servers on the test's event loop."""

    @functools.wraps(method)
    def run(self, *args, **kwargs):
        return asyncio.run_coroutine_threadsafe(method(self, *args, **kwargs), self.loop).result()

    return run


def one_of(things, pick):
    return list(things)[pick % len(things)]


def assert_shows(items, expected):
    """Compares the fields that the model knows, with sets in order."""
    assert [item["id"] for item in items] == [row["id"] for row in expected]
    for item, row in zip(items, expected, strict=True):
        item = item | {"participants": [p["email"] for p in item.get("participants", ())]}
        assert {f: sorted(item[f]) if isinstance(row[f], list) else item[f] for f in row} == row


has_mail = precondition(lambda self: self.model.messages)
