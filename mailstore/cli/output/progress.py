"""What a long command shows on standard error: a progress bar, and lines above it."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

_console = Console(stderr=True)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Gives a function that shows a text, how much is done, and of what total (0: unknown)."""
    columns = (BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    with Progress(
        *columns,
        TextColumn("{task.description}", markup=False),
        console=_console,
        disable=not _console.is_terminal,
        transient=True,
        refresh_per_second=4,
    ) as bar:
        task = bar.add_task("", total=None)

        def show(text: str, done: int, total: int) -> None:
            bar.update(task, description=text)
            if total:
                bar.update(task, completed=done, total=total)

        yield show


def say(line: str) -> None:
    # Unlike `typer.echo`, Rich keeps the line above a progress bar.
    _console.out(printable(line), highlight=False)


def printable(text: str) -> str:
    """A file's name must not break the line or steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda m: ascii(m[0])[1:-1], text)
