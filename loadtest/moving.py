"""How long a host takes to move from Dovecot, and how fast one large account does."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from loadtest.harness import rig
from loadtest.harness.timing import table
from loadtest.scenarios.dovecot import server
from loadtest.scenarios.dovecot.host import MASTER, Host, hosting
from mailstore.demo.generator import generate
from mailstore.transfer.found import Listing
from mailstore.transfer.imap.login import PASSWORD_VARIABLE, Login
from mailstore.transfer.imap.source import read

_LARGE = f"large@{rig.DOMAIN}"
_ACCOUNTS_A_DOMAIN = 50
_PER_APPEND = 200


def main(
    store: rig.StoreOption = None,
    accounts: Annotated[int, typer.Option(min=1)] = 2000,
    each: Annotated[int, typer.Option(min=1, help="Messages in each of those accounts.")] = 10,
    messages: Annotated[int, typer.Option(min=1, help="In the one large account.")] = 20_000,
    jobs: Annotated[int, typer.Option(min=1, help="Accounts at once.")] = 4,
) -> None:
    """Everything is made for the run, in a store of its own beside `store`."""
    server.program()
    with rig.opened(store) as beside, rig.scratch_store(beside) as url, hosting() as host:
        os.environ[PASSWORD_VARIABLE] = host.master_password
        move = _Move(host, url)
        table(
            f"Moving {accounts:,} accounts of {each:,} messages, {jobs} at once",
            ("Step", "seconds", "accounts a second"),
            (
                (step, seconds, accounts / seconds)
                for step, seconds in move.many_accounts(accounts, each, jobs)
            ),
        )
        table(
            f"Moving one account of {messages:,} messages over IMAP",
            ("By", "seconds", "messages a second"),
            ((way, seconds, messages / seconds) for way, seconds in move.one_account(messages)),
        )


@dataclass(frozen=True)
class _Move:
    host: Host
    store: str

    def many_accounts(self, accounts: int, each: int, jobs: int) -> Iterator[tuple[str, float]]:
        addresses = [f"u{n}@d{n // _ACCOUNTS_A_DOMAIN}.{rig.DOMAIN}" for n in range(accounts)]
        self._fill(addresses, each)
        hashed = self.host.doveadm("pw", "-s", "SHA512-CRYPT", "-p", "an old password").strip()
        with tempfile.NamedTemporaryFile("w") as users:
            Path(users.name).write_text("".join(f"{address}:{hashed}\n" for address in addresses))
            yield "`account import`", _timed(self._command("account", "import", users.name))
        # It fails unless every account's count is its source's.
        copy = ("import-all", self._url(), "--master-user", MASTER, "--jobs", str(jobs))
        yield "first copy", _timed(self._command(*copy))
        self._fill(addresses[::10], 1, seed=1)
        yield "top-up, with new mail for a tenth", _timed(self._command(*copy, "--mirror"))

    def one_account(self, messages: int) -> Iterator[tuple[str, float]]:
        self._fill([_LARGE], messages)
        self._fetch()  # so that nobody is the first to read Dovecot's files
        yield "fetching alone", _timed(self._fetch)
        for flag in ("--no-index", "--index"):
            address = rig.fresh_account(self.store, "moved").address
            copy = ("import", address, self._url(f"{_LARGE}@"), "--master-user", MASTER, flag)
            yield f"`mailstore import {flag}`", _timed(self._command(*copy))
        yield "`doveadm backup`, into mdbox", _timed(self._doveadm_backup)
        status = self.host.doveadm("mailbox", "status", "-u", f"copy{_LARGE}", "messages", "INBOX")
        if status.split() != ["INBOX", f"messages={messages}"]:
            raise RuntimeError(f"doveadm backup made {status!r}.")

    def _fill(self, addresses: list[str], each: int, seed: int = 0) -> None:
        mail = iter(generate(len(addresses) * each, seed=seed, text_bytes=rig.FIVE_KB))
        for address in addresses:
            with self.host.dovecot.imap(address) as imap:
                for start in range(0, each, _PER_APPEND):
                    imap.append(list(islice(mail, min(each - start, _PER_APPEND))))

    def _url(self, user: str = "") -> str:
        return f"imap://{user}127.0.0.1:{self.host.dovecot.imap_port}"

    def _command(self, *arguments: str) -> Callable[[], object]:
        return partial(rig.mailstore, *arguments, store=self.store)

    def _fetch(self) -> None:
        dovecot = self.host.dovecot
        for item in read(Login("127.0.0.1", dovecot.imap_port, False, _LARGE, dovecot.password)):
            if isinstance(item, Listing):
                for _ in item.fetch([listed.uid for listed in item.messages]):
                    pass

    def _doveadm_backup(self) -> None:
        """With the settings that Dovecot gives for a migration, and its usual `mail_fsync`."""
        settings = {
            "imapc_host": "127.0.0.1",
            "imapc_port": self.host.dovecot.imap_port,
            "imapc_user": _LARGE,
            "imapc_password": self.host.dovecot.password,
            "imapc_features": "rfc822.size fetch-headers",
            "mail_prefetch_count": 20,
            "mail_fsync": "optimized",
        }
        options = [part for name, value in settings.items() for part in ("-o", f"{name}={value}")]
        self.host.doveadm(*options, "backup", "-R", "-u", f"copy{_LARGE}", "imapc:")


def _timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


if __name__ == "__main__":
    typer.run(main)
