"""The account behind `serve --demo`."""

import secrets
from collections.abc import Sequence
from functools import partial

from rich.console import Console
from rich.progress import Progress

from mailstore.accounts import directory, lifecycle, tokens
from mailstore.demo.generator import OWNER_NAME
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.service.endpoints import Endpoint
from mailstore.transfer.finding.generated import generated
from mailstore.transfer.inbound.importing import import_mail

ADDRESS = "demo@example.com"
_PROTOCOLS = {"imap": "IMAP", "submission": "SMTP", "pop3": "POP3", "sieve": "Sieve"}
_SECURITY = {"tls": "SSL/TLS", "starttls": "STARTTLS", "none": "no encryption"}


async def prepare(worker: Worker, *, messages: int, url: str, endpoints: Sequence[Endpoint]) -> str:
    """Fills the account unless that is done, gives it a new password, and says how to sign in."""
    engine, password = worker.engine, secrets.token_urlsafe(12)
    account = await directory.resolve(engine, ADDRESS)
    if account and account.address == ADDRESS:
        account = await lifecycle.update(engine, account.id, password=password)
    else:
        account = await lifecycle.create(engine, ADDRESS, password=password, name=OWNER_NAME)
    store = AccountStore(worker, account.id)
    if (await heads.current(store)).next_message <= messages:
        source = partial(generated, messages, owner=ADDRESS, until=account.created_at, text_bytes=0)
        console = Console(stderr=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
            bar = progress.add_task("Making demo mail", total=messages)
            await import_mail(
                store,
                source,
                on_progress=lambda t: progress.update(bar, completed=t.added + t.already_there),
            )
    token, _ = await tokens.issue(engine, account, name="demo")
    return (
        f"Open {url} and sign in:\n"
        f"  address   {ADDRESS}\n"
        f"  password  {password}\n"
        f"Or connect a mail app, with that address and password:\n"
        f"{''.join(map(_line_of, endpoints))}"
        f"  JMAP      {url}.well-known/jmap\n"
        f"Or use the API:\n"
        f'  curl -H "Authorization: Bearer {token}" "{url}v1/messages?in=inbox&limit=3"'
    )


def _line_of(endpoint: Endpoint) -> str:
    protocol, host, port, security = endpoint
    return f"  {_PROTOCOLS[protocol]:<10}{host}, port {port}, {_SECURITY[security]}\n"
