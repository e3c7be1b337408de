"""How fast `mailstore import` is, whether it stays that fast, and in how much memory."""

import typer

from loadtest.harness import rig
from loadtest.harness.timing import table
from loadtest.scenarios.importing import timed_import


def main(
    store: rig.StoreOption = None,
    messages: int = 100_000,
    text_bytes: int = rig.FIVE_KB,
    index: bool = False,
) -> None:
    with rig.opened(store) as url:
        path, account = rig.mbox(messages, text_bytes), rig.fresh_account(url, "import")
        done = timed_import(url, account, path, *([] if index else ["--no-index"]))
    first, last = done.tenths[0], done.tenths[-1]
    table(
        f"Importing {messages:,} messages of {path.stat().st_size // messages:,} bytes",
        ("a second", "in the first tenth", "in the last", "ratio", "peak memory, MB"),
        [(messages / done.seconds, first, last, last / first, done.peak_bytes / 1e6)],
    )


if __name__ == "__main__":
    typer.run(main)
