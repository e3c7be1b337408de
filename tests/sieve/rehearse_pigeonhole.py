"""Pigeonhole's own tests of Sieve, which are not packaged, so this runs only when named.

PIGEONHOLE_TESTS names their folder, and with `-s` the counts are printed.
A test that reads outgoing mail gets it from a real delivery.
"""

import asyncio
import os
from collections import Counter
from pathlib import Path

import pytest

from tests.sieve.sending import sent_by
from tests.sieve.svtest import missing_extensions, run_file

pytestmark = pytest.mark.slow

NOT_OFFERED = "needs an extension that we do not offer"
LEFT_OUT = {
    **dict.fromkeys(
        [
            "deprecated/",
            "plugins/",
            "execute/errors-cpu-limit.svtest",
            *(f"extensions/{name}/" for name in ("editheader", "enotify", "ihave", "metadata")),
            *(f"extensions/{name}/" for name in ("mime", "spamvirustest", "vnd.dovecot")),
        ],
        NOT_OFFERED,
    ),
    **dict.fromkeys(["failures/", "testsuite.svtest"], "tests Pigeonhole's runner"),
    **dict.fromkeys(
        ["multiscript/", "extensions/imap4flags/multiscript.svtest"],
        "tests Dovecot's chain of scripts",
    ),
    **dict.fromkeys(
        ["extensions/variables/limits.svtest", "extensions/subaddress/config.svtest"],
        "changes a setting of Dovecot's",
    ),
}
# How many checks of a test fail by design, as docs/sieve.md explains.
DIFFERENCES = {
    # Addresses may be in UTF-8.
    ("test-address.svtest", "Invalid addresses"): 3,
    # A pattern that is not valid is an error, which ends the script (RFC 5228 section 2.10.6).
    ("extensions/regex/errors.svtest", "Runtime errors"): 1,
    # A reply comes only from an address that the account may send as.
    ("extensions/vacation/message.svtest", "Variables"): 1,
    ("extensions/vacation/smtp.svtest", "Basic"): 1,
    ("extensions/vacation/smtp.svtest", "Envelope.to != To"): 1,
}


async def test_pigeonholes_suite(tmp_path):
    root, loop = Path(os.environ["PIGEONHOLE_TESTS"]), asyncio.get_running_loop()

    def send(raw, envelope, actions):
        return asyncio.run_coroutine_threadsafe(
            sent_by(tmp_path, raw, envelope, actions), loop
        ).result()

    files, tests, failures = Counter(), Counter(), {}
    for path in await asyncio.to_thread(_files, root):
        name = str(path.relative_to(root))
        reason = next((why for start, why in LEFT_OUT.items() if name.startswith(start)), None)
        if reason or missing_extensions(path):
            files[f"left out: {reason or NOT_OFFERED}"] += 1
            continue
        results = await asyncio.to_thread(run_file, path, send)
        files["with a failure" if any(each.failures for each in results) else "passed"] += 1
        for result in results:
            tests[verdict(result)] += 1
            if result.failures:
                failures[name, result.name] = len(result.failures)
                print(f"{name}: {result.name}: {result.failures}")
    for what, counts in ("files", files), ("tests of the files that ran", tests):
        print(f"\n{counts.total()} {what}")
        for outcome, count in counts.most_common():
            print(f"{count:6} {outcome}")
    assert tests["passed"]
    assert failures == DIFFERENCES


def verdict(result):
    if result.left_out:
        return f"left out: {result.left_out}"
    if result.failures:
        return "failed"
    return "passed, without the count and words of errors" if result.asks_about_errors else "passed"


def _files(root):
    return sorted(root.rglob("*.svtest"))
