import asyncio
import gzip
import os
import pty
import random
import signal
import subprocess
from contextlib import suppress
from functools import partial

import psutil
import pytest

from mailstore.accounts import lifecycle
from mailstore.demo.generator import generate
from mailstore.mail.model.values import MAX_MESSAGE_BYTES
from tests.support.servers import COMMAND, environment, eventually, mailstore
from tests.support.stores import embedded_only
from tests.transfer.accounts import contents, summaries
from tests.transfer.mailboxes import CASES, ENVELOPE, mail, mbox, tree

pytestmark = pytest.mark.slow


@pytest.fixture
def start(store_url):
    """Starts a command for a person, and leaves no process of it behind."""
    processes = []

    def start(name, person, *args, **options):
        line = [*COMMAND, name, person.account.address, *args, "--store", store_url]
        options = {"stdout": subprocess.DEVNULL, "env": environment({"TERM": "xterm"})} | options
        processes.append(psutil.Popen(line, **options))
        return processes[-1]

    yield start
    for process in processes:
        if process.poll() is None:
            process.kill()
            process.wait()


@embedded_only
async def test_what_cannot_be_read_is_named_and_the_rest_imported(me, command, tmp_path):
    whole = gzip.compress(
        mbox(mail("kept"), mail("cut", body=random.Random(0).randbytes(9999).hex()))
    )
    files = {
        "a.eml": mail("a"),
        "b.eml": mail("a"),
        "cut.gz": whole[:5000],
        "large.eml": mail("large").ljust(MAX_MESSAGE_BYTES + 1),
        "photo\n[red].png": b"\x89PNG",
    }
    top = tree(tmp_path / "mail", files)
    done = await command("import", me, top, "--folder", "Old", check=False)
    assert (done.returncode, done.stdout) == (1, "3 added, 0 already there, 3 skipped\n")
    assert done.stderr.splitlines() == [
        f"Skipped: {top}/cut.gz is truncated.",
        f"Skipped: {top}/large.eml is larger than the 50 MiB that a message may have.",
        f"Skipped: {top}/photo\\n[red].png is not mail.",
    ]
    assert {item["subject"] for item in await summaries(me)} == {"a", "kept"}


@embedded_only
async def test_a_wrong_argument_is_one_line_and_changes_nothing(me, command, store_url, tmp_path):
    refusals = {
        "does not exist": await command("import", me, CASES, tmp_path / "none", check=False),
        "never overwrites": await command("export", me, CASES, check=False),
        "nobody@example.com": mailstore(
            "export", "nobody@example.com", tmp_path / "out", "--store", store_url, check=False
        ),
    }
    for words, done in refusals.items():
        [line] = done.stderr.splitlines()
        assert (done.returncode, words in line) == (1, True)
    assert await summaries(me) == []
    assert not (tmp_path / "out").exists()


@embedded_only
async def test_over_quota_it_keeps_what_fits_and_says_so(site, command, run_import, tmp_path):
    messages = [mail(f"{n:04}") for n in range(1000)]
    me = await site.person(quota=450 * len(messages[0]))
    path = tree(tmp_path, {"mail": mbox(*messages)}) / "mail"
    done = await command("import", me, path, check=False)
    [line] = done.stderr.splitlines()
    assert (done.returncode, "quota" in line, len(await summaries(me))) == (1, True, 450)

    await lifecycle.update(site.worker.engine, me.account.id, quota=None)
    assert await run_import(me, path) == (550, 450, 0)


async def test_a_killed_import_leaves_no_process_and_is_finished_by_another(
    me, start, run_import, tmp_path
):
    raws = [each.raw for each in generate(3000, text_bytes=0)]
    top = tree(tmp_path / "mail", {f"{n}.eml": raw for n, raw in enumerate(raws)})
    process = start("import", me, top)

    async def has_begun():
        return (await me.collections())["inbox"]["total"]

    await eventually(has_begun)
    children = process.children()
    assert children
    process.kill()
    process.wait()

    async def has_ended(child):
        with suppress(psutil.NoSuchProcess):
            return child.status() == psutil.STATUS_ZOMBIE
        return True

    for child in children:
        await eventually(partial(has_ended, child))
    added, already_there, _ = await run_import(me, top)
    assert (added > 0, already_there > 0, added + already_there) == (True, True, len(raws))
    assert sorted(item["size"] for item in await summaries(me)) == sorted(map(len, raws))


@embedded_only
async def test_ctrl_c_ends_an_import_without_a_traceback(me, start, tmp_path):
    path = tree(tmp_path, {"mail": mbox(*map(mail, range(20_000)))}) / "mail"
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    process = start("import", me, path, stderr=subprocess.PIPE, process_group=0, preexec_fn=heed)

    async def has_begun():
        return (await me.collections())["inbox"]["total"]

    await eventually(has_begun)
    os.killpg(process.pid, signal.SIGINT)  # as a terminal does
    _, said = await asyncio.to_thread(process.communicate)  # which waits for the children too
    assert (process.returncode, said) == (130, b"")


@embedded_only
async def test_a_terminal_shows_progress(me, start):
    ours, theirs = pty.openpty()
    process = start("import", me, CASES / "threads.mbox", stderr=theirs)
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # how Linux says that the other end has closed
        while more := await asyncio.to_thread(os.read, ours, 4096):
            shown += more
    os.close(ours)
    assert process.wait() == 0
    assert b"100%" in shown
    assert b"11 added" in shown


async def peak_memory(process):
    """Of a process and its children together, sampled until it ends."""
    peak = 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children())))
        await asyncio.sleep(0.02)
    assert process.returncode == 0
    return peak


async def test_the_largest_messages_go_in_and_out_in_under_500_mb(me, start, tmp_path):
    with (tmp_path / "mail").open("wb") as file:
        for n in range(4):
            head = mail(n, "Content-Type: application/octet-stream", body="")
            noise = random.Random(n).randbytes(MAX_MESSAGE_BYTES - len(head) - 1)
            file.writelines([ENVELOPE, head, noise, b"\n\n"])
    assert await peak_memory(start("import", me, tmp_path / "mail")) < 500e6
    assert [item["size"] for item in await summaries(me)] == [MAX_MESSAGE_BYTES] * 4
    assert await peak_memory(start("export", me, tmp_path / "out")) < 500e6
    assert (tmp_path / "out/Inbox.mbox").stat().st_size > 4 * MAX_MESSAGE_BYTES


@embedded_only
async def test_the_command_exports_what_it_imports_again(site, me, command, run_import, tmp_path):
    await run_import(me, CASES / "takeout.mbox", CASES / "thunderbird.mbox")
    done = await command("export", me, tmp_path / "out", "--format", "maildir")
    assert done.stdout == f"10 exported to {tmp_path}/out\n"
    copy = await site.person()
    assert await run_import(copy, tmp_path / "out") == (10, 0, 0)
    assert await contents(copy) == await contents(me)
