"""What a search costs beside a list page, and what its index costs an import and the store."""

import asyncio
from typing import Annotated

import typer

from loadtest.harness import rig
from loadtest.harness.timing import table
from loadtest.scenarios.search import imported, index_bytes, mean_text, time_searches


def main(
    store: rig.StoreOption = None,
    messages: int = 100_000,
    text_bytes: Annotated[
        list[int] | None, typer.Option(help="May be repeated.", show_default="1500 and 6000")
    ] = None,
    samples: int = 60,
) -> None:
    with rig.opened(store) as url:
        for size in text_bytes or (1_500, 6_000):
            text = mean_text(messages, size)
            mail = f"{messages:,} messages with {text:,.0f} bytes of text"
            _, without = imported(url, messages, size, "--no-index")
            account, rate = imported(url, messages, size)
            each = asyncio.run(index_bytes(url, account.id)) / messages
            table(
                f"Importing {mail}",
                ("a second", "without the index", "ratio", "index bytes a message", "to the text"),
                [(rate, without, rate / without, each, each / text)],
            )
            with rig.serving(url, "--cache-size", "0") as up, up.client(account.token) as client:
                table(
                    f"Searching {mail}, with nothing cached, ms",
                    ("query", "hits", "list page", "no snippets", "ratio", "snippets", "ratio"),
                    time_searches(client, samples),
                )


if __name__ == "__main__":
    typer.run(main)
