"""The `mailstore` command."""

import re
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from mailstore.cli.commands import (
    account,
    analyze,
    check,
    cluster,
    copy,
    migrate,
    outbox,
    recover,
    serve,
    transfer,
)
from mailstore.errors import MailstoreError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(serve.serve)
app.add_typer(account.app, name="account")
app.command("import")(transfer.import_)
app.command()(transfer.export)
app.command()(check.check)
app.command()(recover.recover)
app.add_typer(outbox.app, name="outbox")
app.command()(copy.copy)
app.command()(migrate.migrate)
app.add_typer(cluster.app, name="cluster")
app.add_typer(analyze.app, name="analyze")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(version("mailstore"))
        raise typer.Exit


@app.callback()
def _root(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """A hosted e-mail backend on Apache Cassandra."""


def _without_passwords(message: str) -> str:
    """A URL that is typed in the wrong place gets quoted, as an unknown argument or address."""
    return re.sub(r"(:/+[^\s:/@]*:).*@", r"\1…@", message)


def main() -> None:
    """Any error is one line on standard error."""
    try:
        sys.exit(app(prog_name="mailstore", standalone_mode=False))
    except (MailstoreError, OSError) as error:
        sys.exit(f"mailstore: {_without_passwords(str(error))}")
    except typer.TyperException as error:
        if message := error.format_message():  # without one, the help has been shown
            print(f"mailstore: {_without_passwords(message)}", file=sys.stderr)
        sys.exit(error.exit_code)
    except typer.Abort:
        sys.exit(1)
