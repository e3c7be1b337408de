"""Whether anything but the disk grows with a mailbox: 1,000,000 messages beside 100,000."""

import time

import psutil
import typer

from loadtest import rig
from loadtest.importing import timed_import
from loadtest.pages import LISTS, random_page
from loadtest.timing import medians, table


def main(
    store: rig.StoreOption = None, small: int = 100_000, large: int = 1_000_000, text_bytes: int = 0
) -> None:
    """Each size gets a store of its own, named as the given one with _SIZE after it.

    The mail is short by default, since bodies are outside the partitions that grow.
    """
    with rig.opened(store) as url:
        urls = {size: f"{url}_{size}" for size in (small, large)}
        accounts, rows = {}, []
        for size, own in urls.items():
            rig.mailstore("migrate", store=own)
            accounts[size] = account = rig.fresh_account(own, "million")
            imported = timed_import(own, account, rig.mbox(size, text_bytes), "--no-index")
            began = time.perf_counter()
            rig.mailstore("check", account.address, store=own)
            checked = time.perf_counter() - began
            rows.append((size, size / imported.seconds, imported.peak_bytes / 1e6, size / checked))
        table("Growth", ("messages", "imported a second", "import's MB", "checked a second"), rows)

        with (
            rig.serving(urls[small], *rig.UNCACHED) as one,
            rig.serving(urls[large], *rig.UNCACHED) as other,
            one.client(accounts[small].token) as in_small,
            other.client(accounts[large].token) as in_large,
        ):
            pages = []
            for name, path in LISTS.items():
                ms = medians(
                    {small: random_page(in_small, path), large: random_page(in_large, path)}
                )
                pages.append((name, ms[small], ms[large], ms[large] / ms[small]))
            sizes = (f"at {small:,}", f"at {large:,}")
            table("A page at a random position, ms", ("sort", *sizes, "ratio"), pages)
            memory = [psutil.Process(s.process.pid).memory_info().rss / 1e6 for s in (one, other)]
            table("The server's memory after those pages, MB", sizes, [memory])


if __name__ == "__main__":
    typer.run(main)
