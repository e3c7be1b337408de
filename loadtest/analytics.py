"""The Spark jobs: time against data, Spark beside the plain checker, and what caching saves."""

import time
from functools import partial
from typing import Annotated

import typer
from pyspark import StorageLevel

from loadtest import rig
from loadtest.timing import milliseconds, table
from mailstore.analytics import connector, session, topics, vectors
from mailstore.analytics.scope import scope_of
from mailstore.cli.options import run
from mailstore.engines.url import is_url

app = typer.Typer(no_args_is_help=True, help=__doc__)

UNLIMITED = ("--read-rate", "0")
# MLlib caches whatever it is given uncached. This level asks for off-heap memory, of which Spark
# has none by default: nothing is kept, and each pass makes the vectors again.
_NO_ROOM = StorageLevel(useDisk=False, useMemory=True, useOffHeap=True, deserialized=False)


def seconds(*args: str, store: str) -> float:
    """Of the whole command, Spark's start included."""
    return milliseconds(partial(rig.mailstore, *args, store=store)) / 1000


@app.command()
def growth(
    stores: Annotated[
        list[str],
        typer.Argument(envvar="LOADTEST_STORE", help="Stores of different sizes. Only read."),
    ],
    job: Annotated[str, typer.Option(help="With any options of its own.")] = "usage",
) -> None:
    rows = []
    for store in stores:
        size = run(store, lambda worker: scope_of(worker.engine, store, None, 0)).size  # noqa: B023
        taken = seconds("analyze", *job.split(), *UNLIMITED, store=store)
        rows.append((size, taken, size / taken))
    table(f"analyze {job}", ("messages", "seconds", "messages a second"), rows)


@app.command()
def check(
    store: rig.StoreOption = None, accounts: int = 8, messages: int = 5_000, text_bytes: int = 1500
) -> None:
    """Every account of the store is checked, so give one that has no others."""
    with rig.opened(store) as url:
        for n in range(accounts):
            rig.mailbox(url, messages, text_bytes, f"analytics-{n}")
        alone = seconds("check", store=url)
        spark = seconds("analyze", "check", *UNLIMITED, store=url)
    title = f"Checking {accounts} accounts of {messages:,} messages, seconds"
    table(title, ("one process", "Spark", "ratio"), [(alone, spark, alone / spark)])


@app.command()
def caching(
    store: Annotated[str, typer.Argument(envvar="LOADTEST_STORE")],
    clusters: int = 10,
    iterations: int = 10,
) -> None:
    """One run of k-means on all the mail of a store, which is only read."""
    scope = run(store, lambda worker: scope_of(worker.engine, store, None, 0))
    rows = []
    with session.started(
        session.LOCAL, {}, connector.class_path() if is_url(store) else []
    ) as spark:
        k_means = topics.k_means(clusters, seed=0).setMaxIter(iterations).setTol(0)
        worded = vectors.words_of(spark, scope).persist()
        weighting = vectors.weighting_of(worded, vectors.counting_of(worded))
        k_means.fit(vectors.vectors_of(worded, weighting))  # warms the JVM for both
        worded.unpersist(blocking=True)
        for name, level in (("cached", StorageLevel.MEMORY_AND_DISK_DESER), ("not", _NO_ROOM)):
            began = time.perf_counter()
            frame = vectors.vectors_of(worded, weighting).persist(level)
            model = k_means.fit(frame if level is _NO_ROOM else frame.select("vector"))
            taken = time.perf_counter() - began
            rows.append((name, taken, model.summary.numIter, model.summary.trainingCost))
            frame.unpersist(blocking=True)
    table(f"K-means on {scope.size:,} messages", ("vectors", "seconds", "iterations", "cost"), rows)


if __name__ == "__main__":
    app()
