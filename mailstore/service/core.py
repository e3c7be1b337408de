"""The parts of one worker that the operations use."""

from collections.abc import AsyncGenerator, Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from cachetools import TTLCache

from mailstore.accounts.oidc.access_tokens import AccessTokens
from mailstore.accounts.oidc.client import Client
from mailstore.accounts.sign_in.grants import Grants
from mailstore.accounts.sign_in.history import REWRITE_SECONDS
from mailstore.accounts.sign_in.known_passwords import KnownPasswords
from mailstore.accounts.sign_in.revocations import Revocations
from mailstore.connections.listening import Network
from mailstore.connections.outbound import Guard
from mailstore.mail.reads.watching import Watcher
from mailstore.mail.storage.budget import Budget
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.search.indexing.indexer import Indexer
from mailstore.service.admission import Admission
from mailstore.service.delivery.scripts import OperatorScripts
from mailstore.service.endpoints import Endpoint
from mailstore.service.outgoing.backlog import Backlog
from mailstore.service.outgoing.relay import Relay
from mailstore.service.outgoing.routing import Router
from mailstore.service.outgoing.sending import SendingLimits
from mailstore.service.painting.painter import Painter
from mailstore.tasks.runner import Runner

# Gives the bytes of an export of those folders, or of all.
Exporter = Callable[[AccountStore, Collection[int] | None], AsyncGenerator[bytes, None]]


@dataclass(frozen=True, kw_only=True, eq=False)
class Service:
    worker: Worker
    indexer: Indexer
    runner: Runner
    backlog: Backlog
    watcher: Watcher
    grants: Grants
    passwords: KnownPasswords
    revocations: Revocations
    providers: Client
    access_tokens: AccessTokens  # those of providers
    exporter: Exporter
    admission: Admission = field(default_factory=Admission)
    painter: Painter = field(default_factory=Painter)
    guard: Guard  # for posts that unsubscribe from a list, or verify a push subscription
    # What `sign_in.requests` has lately given, by a digest of the credential.
    signed_in: TTLCache[bytes, Any] = field(
        default_factory=lambda: TTLCache(10_000, REWRITE_SECONDS)
    )
    sending_limits: SendingLimits
    operator_scripts: OperatorScripts
    trash_days: float  # 0 keeps trash and spam for ever
    endpoints: tuple[Endpoint, ...]  # best first
    public_host: str | None = None
    relay: Relay | None = None
    dkim_keys: str | None = None  # the directory from which the mail server's signer reads them
    authserv_id: str | None = None  # the mail server whose Authentication-Results are believed
    webhook_networks: tuple[Network, ...] = ()  # private ones that accounts may post to
    admin_token: str | None = field(repr=False)

    @property
    def undelete_days(self) -> float:
        return self.worker.undelete_days

    @property
    def router(self) -> Router:
        return Router(self.worker, self.runner, self.sending_limits, self.operator_scripts)

    @property
    def budget(self) -> Budget:
        return self.worker.budget
