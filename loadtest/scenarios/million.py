"""Importing, checking and paging in two stores of different sizes."""

import time

import psutil

from loadtest.harness import rig
from loadtest.harness.timing import medians, table
from loadtest.scenarios.importing import timed_import
from loadtest.scenarios.pages import LISTS, random_page


def compare(url: str, small: int, large: int, text_bytes: int) -> None:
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
            ms = medians({small: random_page(in_small, path), large: random_page(in_large, path)})
            pages.append((name, ms[small], ms[large], ms[large] / ms[small]))
        sizes = (f"at {small:,}", f"at {large:,}")
        table("A page at a random position, ms", ("sort", *sizes, "ratio"), pages)
        memory = [psutil.Process(s.process.pid).memory_info().rss / 1e6 for s in (one, other)]
        table("The server's memory after those pages, MB", sizes, [memory])
