"""`mailstore import-all`."""

import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from mailstore.accounts import directory, domain_index, domains
from mailstore.accounts.model import Account
from mailstore.cli.commands import transfer
from mailstore.cli.options import Json, Store, run
from mailstore.cli.output.imports import counts_json, counts_line, remark_sentence, total_of
from mailstore.cli.output.progress import printable, progress_bar, say
from mailstore.engines.port import Engine
from mailstore.errors import InvalidRequest
from mailstore.mail.storage.worker import Worker
from mailstore.transfer.imap.login import PASSWORD_VARIABLE
from mailstore.transfer.inbound.importing import Tally
from mailstore.transfer.inbound.many import Outcome, Watcher, import_many, moves_of


def import_all(
    source: Annotated[
        str,
        typer.Argument(
            help=f"imaps://HOST, with the master user's password in {PASSWORD_VARIABLE}."
            " Or a path like /var/vmail/{domain}/{local}/Maildir.",
        ),
    ],
    store: Store,
    domain: Annotated[
        list[str] | None, typer.Option(help="Only this domain's accounts. May be repeated.")
    ] = None,
    accounts: Annotated[
        Path | None,
        typer.Option(
            exists=True, dir_okay=False, help="Only the accounts in this file, one on each line."
        ),
    ] = None,
    jobs: Annotated[int, typer.Option(min=1, max=64, help="How many accounts at once.")] = 4,
    mirror: transfer.Mirror = False,
    restore: transfer.Restore = False,
    master_user: transfer.MasterUser = None,
    ca_file: transfer.CaFile = None,
    managesieve_port: transfer.ManageSievePort = None,
    index: transfer.Index = True,
    as_json: Json = False,
) -> None:
    """Import the mail of every account, and compare the counts. A second run goes on."""
    mode = transfer.mode_of(mirror, restore)
    pattern = transfer.origin_of(source, master_user, ca_file, managesieve_port)
    if domain and accounts:
        raise InvalidRequest("Give --domain or --accounts, but not both.")
    addresses = _addresses_in(accounts) if accounts else None

    async def work(worker: Worker) -> tuple[list[Outcome], int]:
        moves = moves_of(await _chosen(worker.engine, domain, addresses), pattern)
        if not moves:
            raise InvalidRequest("There are no such accounts. See `mailstore account import`.")
        with progress_bar() as show:
            watcher = _watcher(worker, len(moves), show)
            done = await import_many(worker, moves, watcher, lanes=jobs, mode=mode, index=index)
        return done, len(moves) - len(done)

    outcomes, untried = run(store, work)
    if as_json:
        print(json.dumps({"accounts": list(map(_json, outcomes)), "untried": untried}))
    else:
        _compare(outcomes, untried)
    if any(outcome.falls_short for outcome in outcomes):
        raise typer.Exit(1)


def _addresses_in(file: Path) -> list[str]:
    lines = map(str.strip, file.read_text("utf-8-sig", errors="replace").splitlines())
    return [line for line in lines if line and not line.startswith("#")]


async def _chosen(
    engine: Engine, names: Sequence[str] | None, addresses: Sequence[str] | None
) -> list[Account]:
    if addresses is not None:
        found = await domain_index.for_each(addresses, lambda each: directory.find(engine, each))
    elif names:
        hosted = [await domains.find(engine, name) for name in names]
        found = [one for each in hosted for one in await domain_index.accounts(engine, each.name)]
    else:
        found = await directory.all_accounts(engine)
    return list({account.id: account for account in found if not account.is_group}.values())


def _watcher(worker: Worker, total: int, show: Callable[[str, int, int], None]) -> Watcher:
    """A line for each account, which suits a log, and on a terminal a bar too."""
    began, finished, added = time.monotonic(), 0, 0
    under_way: dict[str, int] = {}

    def advance(address: str, tally: Tally) -> None:
        under_way[address] = tally.added
        messages = added + sum(under_way.values())
        rate = messages / (time.monotonic() - began)
        text = f"{finished} of {total} accounts, {messages} messages, {rate:.0f} a second"
        show(text, finished, total)

    async def finish(outcome: Outcome) -> None:
        nonlocal finished, added
        finished += 1
        advance(outcome.address, outcome.tally)
        added += under_way.pop(outcome.address)
        result = outcome.error or counts_line(outcome.tally)
        say(f"[{finished}/{total}] {outcome.address}: {result}")
        await transfer.record(worker, outcome.address, outcome.tally)

    return Watcher(
        advance, lambda address, remark: say(f"{address}: {remark_sentence(remark)}"), finish
    )


def _json(outcome: Outcome) -> dict[str, object]:
    return {
        "address": outcome.address,
        **counts_json(outcome.tally),
        "at_source": None if outcome.error else outcome.at_source,
        "here": None if outcome.error else outcome.here,
        "error": outcome.error,
        "complete": not outcome.falls_short,
    }


def _compare(outcomes: Sequence[Outcome], untried: int) -> None:
    for each in outcomes:
        if each.error:
            print(printable(f"{each.address} failed: {each.error}"))
        elif each.falls_short or each.here != each.at_source:
            verdict = "is incomplete" if each.falls_short else "has more here"
            counts = f"{each.at_source} at the source, {each.here} here"
            print(f"{each.address} {verdict}: {counts}, {each.tally.skipped} skipped")
    if untried:
        print(f"The first accounts all failed, so the other {untried} were not tried.")
    print(counts_line(total_of(each.tally for each in outcomes)))
    complete = sum(not each.falls_short for each in outcomes)
    at_source, here = sum(e.at_source for e in outcomes), sum(e.here for e in outcomes)
    accounts = f"{complete} of {len(outcomes) + untried} accounts are complete"
    print(f"{accounts}: {at_source} messages at the source, {here} here")
