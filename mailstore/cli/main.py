"""The `mailstore` command."""

import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from typing import Annotated

import typer

from mailstore.cli import loading
from mailstore.errors import MailstoreError

# Each command's module in `commands`, and there its function or its group of subcommands.
_COMMANDS = {
    "serve": ("serve", "serve"),
    "account": ("account", "app"),
    "domain": ("domain", "app"),
    "group": ("group", "app"),
    "forward": ("forward", "app"),
    "import": ("transfer", "import_"),
    "import-all": ("import_all", "import_all"),
    "export": ("export", "export"),
    "undelete": ("undelete", "undelete"),
    "check": ("check", "check"),
    "blobs": ("blobs", "app"),
    "backup": ("backup", "backup"),
    "restore": ("restore", "restore"),
    "recover": ("recover", "recover"),
    "outbox": ("outbox", "app"),
    "audit": ("audit", "show_record"),
    "copy": ("copy", "copy"),
    "migrate": ("migrate", "migrate"),
    "cluster": ("cluster", "app"),
    "analyze": ("analyze", "app"),
}


def app_for(arguments: Sequence[str]) -> typer.Typer:
    """If `arguments` begin with a command, only that is loaded: most start in half the time."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    for name in _COMMANDS.keys() & arguments[:1] or _COMMANDS:
        module, attribute = _COMMANDS[name]
        command = getattr(import_module(f"mailstore.cli.commands.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        print(version("mailstore"))
        raise typer.Exit


def _root(
    context: typer.Context,
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """A hosted e-mail backend on Apache Cassandra."""
    # `serve` reads the file itself, since its --config may name another.
    if context.invoked_subcommand != "serve" and (path := os.environ.get("MAILSTORE_CONFIG")):
        import_module("mailstore.cli.commands.serve").load_settings(path)


def _without_passwords(message: str) -> str:
    """A URL that is typed in the wrong place gets quoted, as an unknown argument or address."""
    return re.sub(r"(:/+[^\s:/@]*:).*@", r"\1…@", message)


def main() -> None:
    """Any error is one line on standard error."""
    with loading.for_good():
        app = app_for(sys.argv[1:])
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
