"""Messages and bytes, by account, month and sender domain."""

from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql import functions as f

from mailstore.analytics.messages import messages
from mailstore.analytics.results import (
    NO_DOMAIN,
    OTHER_DOMAINS,
    AccountUsage,
    DomainUsage,
    MonthAndDomainUsage,
    MonthUsage,
    Usage,
)
from mailstore.analytics.scope import JobScope
from mailstore.mail.model.summaries import rfc3339

_DAY = 24 * 3600


def usage(spark: SparkSession, scope: JobScope, *, now: int, days: int, domains: int) -> Usage:
    """Names the largest `domains` and sums the others, since spam alone brings millions."""
    # The store is read once, into the finest sums, and each table is a sum of those.
    cells = _cells(messages(spark, scope), now - days * _DAY, now).persist()
    try:
        named = _sums(cells, "domain").orderBy(f.desc("bytes"), "domain").limit(domains).collect()
        is_named = cells.domain.isin([row.domain for row in named])
        folded = cells.withColumn("domain", f.when(is_named, cells.domain).otherwise(OTHER_DOMAINS))
        recent = _by_account(scope, _sums(cells.where("is_recent"), "account").collect())
        return Usage(
            accounts=_by_account(scope, _sums(cells, "account").collect()),
            growing=[account for account in recent if account.messages],
            days=days,
            months=[MonthUsage(*row) for row in sorted(_sums(cells, "month").collect())],
            domains=sorted(
                (DomainUsage(*row) for row in _sums(folded, "domain").collect()),
                key=lambda each: (each.domain == OTHER_DOMAINS, -each.bytes, each.domain),
            ),
            months_by_domain=[
                MonthAndDomainUsage(*row)
                for row in sorted(_sums(folded, "month", "domain").collect())
            ],
        )
    finally:
        cells.unpersist()


def _cells(mail: DataFrame, since: int, now: int) -> DataFrame:
    domain = f.nullif(f.regexp_extract("sender", "@([^@]+)$", 1), f.lit(""))
    return mail.groupBy(
        "account",
        f.substring("received_at", 1, len("2024-03")).alias("month"),
        f.coalesce(domain, f.lit(NO_DOMAIN)).alias("domain"),
        mail.received_at.between(rfc3339(since), rfc3339(now)).alias("is_recent"),
    ).agg(f.count("*").alias("messages"), f.sum("size").alias("bytes"))


def _sums(cells: DataFrame, *keys: str) -> DataFrame:
    return cells.groupBy(*keys).agg(
        f.sum("messages").alias("messages"), f.sum("bytes").alias("bytes")
    )


def _by_account(scope: JobScope, rows: list[Row]) -> list[AccountUsage]:
    sums = {account: (count, size) for account, count, size in rows}
    found = [AccountUsage(each.address, *sums.get(each.account, (0, 0))) for each in scope.extents]
    return sorted(found, key=lambda each: (-each.bytes, each.address))
