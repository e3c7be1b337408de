"""What a server's workers are told."""

import re
from dataclasses import dataclass, field
from ipaddress import ip_network

from mailstore.cache import DEFAULT_BYTES
from mailstore.connections import Limits
from mailstore.connections.listening import Network
from mailstore.engines.port import Level
from mailstore.errors import InvalidRequest
from mailstore.mail.model import destroyed
from mailstore.service.admin import dkim
from mailstore.service.delivery import webhook
from mailstore.service.delivery.scripts import OperatorScripts, load_operator_scripts
from mailstore.service.outgoing import outbox
from mailstore.service.outgoing.relay import parse_relay
from mailstore.service.outgoing.sending import SendingLimits
from mailstore.service.spam_training import parse_controller
from mailstore.smtp.server import check_free


def parse_networks(option: str, text: str | None) -> tuple[Network, ...]:
    try:
        return tuple(ip_network(each.strip()) for each in text.split(",")) if text else ()
    except ValueError:
        raise InvalidRequest(
            f"{option} takes networks, such as 10.0.0.5,10.1.0.0/16, not {text!r}."
        ) from None


@dataclass(frozen=True, kw_only=True)
class MailSettings:
    lmtp: str | None = None
    socketmap: str | None = None
    dkim_keys: str | None = None
    authserv_id: str | None = None
    relay: str | None = field(default=None, repr=False)
    max_recipients: int = SendingLimits().per_message
    daily_recipients: int = SendingLimits().per_day
    retry_hours: float = outbox.PATIENCE / 3600
    webhook: str | None = field(default=None, repr=False)
    webhook_secret: str | None = field(default=None, repr=False)
    webhook_networks: str | None = None
    rspamd: str | None = field(default=None, repr=False)
    rspamd_password: str | None = field(default=None, repr=False)
    sieve_before: str | None = None
    sieve_global: str | None = None

    @property
    def limits(self) -> SendingLimits:
        return SendingLimits(self.max_recipients, self.daily_recipients)

    @property
    def listeners(self) -> dict[str, str]:
        """For the mail server, by option."""
        wanted = {"lmtp": self.lmtp, "socketmap": self.socketmap}
        return {option: text for option, text in wanted.items() if text}

    def operator_scripts(self) -> OperatorScripts:
        return load_operator_scripts(self.sieve_before, self.sieve_global)

    def networks_for_webhooks(self) -> tuple[Network, ...]:
        return parse_networks("--webhook-networks", self.webhook_networks)

    def check(self) -> None:
        """Refuses, before any worker starts, what would make them all fail."""
        if self.authserv_id is not None and not re.fullmatch(r"[\w.-]+", self.authserv_id):
            raise InvalidRequest("--authserv-id takes one name, such as mx.example.com.")
        if self.relay:
            parse_relay(self.relay)
        if self.webhook:
            webhook.parse_endpoint(self.webhook, self.webhook_secret)
        self.networks_for_webhooks()
        if self.rspamd:
            parse_controller(self.rspamd, self.rspamd_password)
        if self.dkim_keys:
            dkim.directory_at(self.dkim_keys)
        self.operator_scripts()
        check_free(self.listeners)


@dataclass(frozen=True, kw_only=True)
class Settings:
    store: str = field(repr=False)
    admin_token: str | None = field(default=None, repr=False)
    cache_bytes: int = DEFAULT_BYTES
    cache_url: str | None = field(default=None, repr=False)
    read_level: Level = Level.QUORUM
    write_level: Level = Level.QUORUM
    is_metered: bool = False
    cors_origins: tuple[str, ...] = ()
    trash_days: float = 30
    undelete_days: float = destroyed.DEFAULT_DAYS
    sso_networks: str | None = None
    mail: MailSettings = field(default_factory=MailSettings)
    # For mail apps, as the options spell them. `mail_apps` reads and checks these.
    imap: str | None = None
    imaps: str | None = None
    submission: str | None = None
    submissions: str | None = None
    pop3: str | None = None
    pop3s: str | None = None
    managesieve: str | None = None
    tls_cert: str | None = None
    tls_key: str | None = None
    proxy_from: str | None = None
    public_host: str | None = None
    public_ports: str | None = None
    max_connections: int = Limits.total
    max_client_connections: int = Limits.per_client
    max_account_connections: int = Limits.per_account

    def networks_for_sso(self) -> tuple[Network, ...]:
        return parse_networks("--sso-networks", self.sso_networks)
