"""`mailstore analyze`. The extra that it needs is imported only when a command runs."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mailstore.analytics import tagging
from mailstore.analytics.results import Result
from mailstore.analytics.scope import JobScope, scope_of
from mailstore.cli.amounts import parse_size
from mailstore.cli.options import Json, Store, run
from mailstore.cli.output.analyses import print_result
from mailstore.cli.output.narration import narrated
from mailstore.engines.url import is_url
from mailstore.errors import InvalidRequest, MailstoreError
from mailstore.mail.storage.worker import AccountStore

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

app = typer.Typer(no_args_is_help=True, help="Ask about all the mail at once, on Apache Spark.")

READ_RATE = "20MB"
_EXTRA = ("cryptography", "jgo", "jinja2", "pyarrow", "pyspark")

Address = Annotated[str | None, typer.Argument(help="By default, every account.")]
Master = Annotated[
    str | None,
    typer.Option(
        envvar="MAILSTORE_SPARK_MASTER",
        show_default="this host's cores",
        help="A Spark cluster, such as spark://HOST:7077.",
    ),
]
Conf = Annotated[
    list[str] | None,
    typer.Option(envvar="MAILSTORE_SPARK_CONF", help="A setting of Spark's, as NAME=VALUE."),
]
ReadRate = Annotated[
    str,
    typer.Option(
        envvar="MAILSTORE_ANALYZE_READ_RATE",
        help="What each of Spark's cores may read in a second; 0 is no limit.",
    ),
]
Csv = Annotated[
    Path | None,
    typer.Option(envvar="MAILSTORE_ANALYZE_CSV", file_okay=False, help="Write CSV files here."),
]
Parquet = Annotated[
    Path | None,
    typer.Option(
        envvar="MAILSTORE_ANALYZE_PARQUET", file_okay=False, help="Write Parquet files here."
    ),
]
Html = Annotated[
    Path | None,
    typer.Option(
        envvar="MAILSTORE_ANALYZE_HTML", dir_okay=False, help="Write a report with charts."
    ),
]


@dataclass(frozen=True)
class _Outputs:
    about: str | None
    as_json: bool
    csv: Path | None
    parquet: Path | None
    html: Path | None

    def prepare(self) -> None:
        """A wrong path should show before the job has run for an hour."""
        for directory in filter(None, (self.csv, self.parquet, self.html and self.html.parent)):
            directory.mkdir(parents=True, exist_ok=True)

    def write(self, result: Result) -> None:
        from mailstore.analytics import files, report

        if self.as_json:
            print(json.dumps(asdict(result)))
        else:
            print_result(result)
        if self.csv:
            files.write_csv(result, self.csv)
        if self.parquet:
            files.write_parquet(result, self.parquet)
        if self.html:
            report.write(
                result, self.html, about=self.about or "all accounts", now=datetime.now(UTC)
            )


@app.command()
def usage(
    store: Store,
    address: Address = None,
    days: Annotated[
        int,
        typer.Option(
            envvar="MAILSTORE_ANALYZE_DAYS",
            min=1,
            max=36_500,
            help="The span that counts as growth.",
        ),
    ] = 30,
    domains: Annotated[
        int,
        typer.Option(
            envvar="MAILSTORE_ANALYZE_DOMAINS",
            min=1,
            max=10_000,
            help="How many sender domains to name. The others are summed.",
        ),
    ] = 100,
    master: Master = None,
    conf: Conf = None,
    read_rate: ReadRate = READ_RATE,
    as_json: Json = False,
    csv: Csv = None,
    parquet: Parquet = None,
    html: Html = None,
) -> None:
    """Count messages and bytes by account, month and sender domain."""
    outputs = _Outputs(address, as_json, csv, parquet, html)
    with _job(store, address, master, conf, read_rate, outputs) as (spark, scope):
        from mailstore.analytics.usage import usage

        result = usage(spark, scope, now=int(time.time()), days=days, domains=domains)
    outputs.write(result)


@app.command()
def check(
    store: Store,
    master: Master = None,
    conf: Conf = None,
    read_rate: ReadRate = READ_RATE,
    as_json: Json = False,
    csv: Csv = None,
    parquet: Parquet = None,
    html: Html = None,
) -> None:
    """Verify every account, many at a time. Exits with 1 on any difference."""
    outputs = _Outputs(None, as_json, csv, parquet, html)
    with _job(store, None, master, conf, read_rate, outputs) as (spark, scope):
        from mailstore.analytics.checking import check

        result = check(spark, scope)
    outputs.write(result)
    if result.damaged:
        raise typer.Exit(1)


@app.command()
def topics(
    store: Store,
    address: Address = None,
    clusters: Annotated[
        int,
        typer.Option(envvar="MAILSTORE_ANALYZE_CLUSTERS", min=2, max=200, help="How many topics."),
    ] = 10,
    tries: Annotated[
        int,
        typer.Option(
            envvar="MAILSTORE_ANALYZE_TRIES",
            min=1,
            help="Runs of k-means, of which the best is kept.",
        ),
    ] = 3,
    tag: Annotated[
        bool, typer.Option("--tag", help="Tag the account's mail with its topics.")
    ] = False,
    master: Master = None,
    conf: Conf = None,
    read_rate: ReadRate = READ_RATE,
    as_json: Json = False,
    csv: Csv = None,
    parquet: Parquet = None,
    html: Html = None,
) -> None:
    """Group mail by the words of its subjects and previews."""
    if tag and not address:
        raise InvalidRequest("--tag is for one account: give its address.")
    outputs = _Outputs(address, as_json, csv, parquet, html)
    with _job(store, address, master, conf, read_rate, outputs) as (spark, scope):
        from mailstore.analytics.topics import topics

        result, members = topics(spark, scope, clusters=clusters, tries=tries, with_members=tag)
    outputs.write(result)
    if members:
        run(
            store,
            lambda worker: tagging.apply(AccountStore(worker, scope.extents[0].account), members),
        )


@contextmanager
def _job(
    store: str,
    address: str | None,
    master: str | None,
    conf: list[str] | None,
    read_rate: str,
    outputs: _Outputs,
) -> Iterator[tuple["SparkSession", JobScope]]:
    """Whatever can be refused is refused before Spark starts."""
    if not all(map(find_spec, _EXTRA)):
        raise MailstoreError(
            'This needs the extra "analytics". '
            'In the source directory, run: pip install ".[analytics]"'
        )
    from mailstore.analytics import connector, session

    settings, rate = dict(map(_setting, conf or [])), parse_size(read_rate)
    scope = run(store, lambda worker: scope_of(worker.engine, store, address, rate))
    outputs.prepare()
    with narrated("mailstore.cluster"):
        jars = connector.class_path() if is_url(store) else []
    with session.plain_errors(), session.started(master or session.LOCAL, settings, jars) as spark:
        yield spark, scope


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name.startswith("spark.") and equals):
        raise InvalidRequest(f"--conf takes spark.NAME=VALUE, not {name!r}.")
    return name, value
