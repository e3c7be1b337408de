"""`mailstore recover`."""

from contextlib import suppress
from typing import Annotated

import typer

from mailstore.accounts import audit, directory
from mailstore.accounts.shares import ShareRow
from mailstore.admin import recovery
from mailstore.cli.commands.account_shares import print_shares
from mailstore.cli.options import Store, run
from mailstore.cli.output.checks import describe
from mailstore.engines.url import is_url, parse_url
from mailstore.errors import InvalidRequest, NotFound
from mailstore.mail.commit.committer import committer_of
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.service.deferred import replaying
from mailstore.service.delivery import webhook

KeepTokens = Annotated[
    bool,
    typer.Option(
        "--keep-tokens", help="End no session, token or app password, though revoked ones work."
    ),
]
KeepSending = Annotated[
    bool, typer.Option("--keep-sending", help="Hold no outgoing mail, though some may go twice.")
]
KeepShares = Annotated[
    bool, typer.Option("--keep-shares", help="End no share of a mailbox, though ended ones work.")
]


def recover(
    store: Store,
    address: Annotated[str | None, typer.Argument(help="By default, every account.")] = None,
    lost_dc: Annotated[
        str | None,
        typer.Option(help="First take this datacenter, whose nodes are removed, off the keyspace."),
    ] = None,
    keep_tokens: KeepTokens = False,
    keep_sending: KeepSending = False,
    keep_shares: KeepShares = False,
) -> None:
    """After a restore or a lost site, with the servers stopped: make the store safe to serve.

    It repairs, voids old states, ends all sessions, tokens, app passwords and shares, and holds
    outgoing mail.
    """
    if lost_dc:
        _forget_datacenter(store, lost_dc)
    keep = recovery.Keep(tokens=keep_tokens, sending=keep_sending, shares=keep_shares)

    async def work(worker: Worker) -> bool:
        engine, is_clean, held = worker.engine, True, 0
        committer_of(worker).delivery_hooks.append(webhook.leave_event)
        accounts = (
            [await directory.find(engine, address)]
            if address
            else await directory.all_accounts(engine)
        )
        for account in accounts:
            with suppress(NotFound):  # it was being removed
                done = await recovery.recover(worker, account, keep)
                await audit.record(engine, audit.command_user(), "account.recover", account.address)
                report, held = done.report, held + done.held
                # If a single replica is left, the servers look for these only once an hour.
                await replaying.replay_reachable(worker, account.id)
                head = await heads.current(AccountStore(worker, account.id))
                print(f"{describe(account.address, report)}\n  new state: {head.state}", flush=True)
                is_clean &= not report.differences
        tell_what_is_left(keep, held, await recovery.end_shares(engine, accounts, keep))
        return is_clean

    if not run(store, work):
        raise typer.Exit(1)


def tell_what_is_left(keep: recovery.Keep, held: int, shares: list[ShareRow]) -> None:
    if not keep.tokens:
        print("Sessions, tokens and app passwords are ended.")
        print("To make a token: mailstore account token ADDRESS")
    if held:
        print(f"Outgoing messages held: {held:,}. To see them: mailstore outbox list")
    if shares:
        print("These shares are ended:")
        print_shares(sorted(shares))
        print("To give one again: mailstore account share OWNER DELEGATE --rights RIGHTS")


def _forget_datacenter(store: str, name: str) -> None:
    # The driver is slow to import, and the embedded store does without it.
    from mailstore.engines.cassandra.session import connect
    from mailstore.schema.sites import forget_datacenter

    if not is_url(store):
        raise InvalidRequest("The embedded store has no datacenters: leave out --lost-dc.")
    url = parse_url(store)
    if url.writing_dc == name:
        raise InvalidRequest(f"The store's URL still has writing_dc={name}: name the new site.")
    session = connect(url)
    try:
        forget_datacenter(session, url.keyspace, name)
    finally:
        session.cluster.shutdown()
