"""The messages of a scope as a DataFrame, from either engine.

All that a job needs is in a record's summary, which is JSON and so can be read in the JVM.
"""

from functools import partial, reduce
from itertools import chain

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as f

from mailstore.analytics import connector
from mailstore.analytics.paced import through_port
from mailstore.analytics.scope import LEVEL, JobScope
from mailstore.engines.port import Engine, Row
from mailstore.engines.url import is_url, parse_url
from mailstore.schema.tables.mail import HEADERS

# Destroyed messages leave dead rows, and Cassandra refuses a read that passes 100,000 of those.
# So the table is scanned in bands of message numbers, which also share out a large account.
_BAND = 50_000
_SLICE = 2_000
_SUMMARY = (
    "subject string, preview string, `from` struct<email: string>, received_at string, size long"
)


def messages(spark: SparkSession, scope: JobScope) -> DataFrame:
    """Has account, number, subject, preview, sender, received_at (RFC 3339) and size."""
    records = _from_cassandra(spark, scope) if is_url(scope.store) else _from_port(spark, scope)
    summary = f.from_json(f.col("summary").cast("string"), _SUMMARY)
    return records.select("account", "number", summary.alias("summary")).select(
        "account",
        "number",
        "summary.subject",
        "summary.preview",
        f.lower("summary.from.email").alias("sender"),
        "summary.received_at",
        "summary.size",
    )


def _from_cassandra(spark: SparkSession, scope: JobScope) -> DataFrame:
    records = connector.read(spark, parse_url(scope.store), HEADERS, scope.read_rate)
    end = max((extent.end for extent in scope.extents), default=1)
    bands = [records.where(records.number.between(n, n + _BAND - 1)) for n in range(0, end, _BAND)]
    records = reduce(DataFrame.union, bands)
    records = records.where(f.isnotnull("summary"))  # one replica may hold only the state
    if len(scope.extents) == 1:
        return records.where(records.account == scope.extents[0].account)
    # An account that is being removed still has rows.
    live = spark.createDataFrame([(extent.account,) for extent in scope.extents], "account string")
    return records.join(f.broadcast(live), "account", "left_semi")


def _from_port(spark: SparkSession, scope: JobScope) -> DataFrame:
    spans = [
        (each.account, n, n + _SLICE) for each in scope.extents for n in range(0, each.end, _SLICE)
    ]
    read = partial(through_port, scope.store, scope.read_rate, _slice)
    rows = spark.sparkContext.parallelize(spans).mapPartitions(
        lambda some: chain.from_iterable(read(some))
    )
    schema = "account string, number int, summary string"
    return spark.createDataFrame(rows, schema, verifySchema=False)


async def _slice(engine: Engine, span: tuple[str, int, int]) -> list[Row]:
    account, start, end = span
    found = await engine.slice(
        HEADERS,
        account,
        start=start,
        end=end,
        level=LEVEL,
        columns=("number", "summary"),
    )
    return [(account, number, summary.decode()) for number, summary in found]
