"""`mailstore serve`."""

import os
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Annotated

import msgspec

from mailstore.cache.shared import Shared
from mailstore.cli import demo, loading, settings_file
from mailstore.cli.amounts import parse_size
from mailstore.cli.commands import app_options, mail_options, server_options
from mailstore.cli.options import default_store, run, setting
from mailstore.engines.buckets.url import parse_url
from mailstore.engines.levels import level_named
from mailstore.engines.sqlite.database import FILE_NAME
from mailstore.mail.storage.blobs import attachment
from mailstore.mail.storage.worker import Worker
from mailstore.server.settings import MailSettings, Settings


def load_settings(path: str | None) -> None:
    if path:
        settings_file.load(path, serve)


Config = Annotated[
    str | None,
    setting(
        "Server",
        "config",
        "Read settings from this TOML file.",
        "FILE",
        callback=load_settings,
        is_eager=True,
    ),
]


def _is_set_aside(store: str) -> bool:
    """Whether this place is meant for a new store, as no mistyped path is.

    A service manager, or a container's volume, starts the server on an empty directory.
    """
    directory = Path(store).expanduser()
    if directory == Path(default_store()):
        return True
    with suppress(OSError):
        # Another command may be making the store at this moment.
        return all(path.name.startswith(("lost+found", FILE_NAME)) for path in directory.iterdir())
    return False


def serve(
    *,
    _config: Config = None,
    host: server_options.Host = "127.0.0.1",
    port: server_options.Port = 8080,
    workers: server_options.Workers = 1,
    store: server_options.Store,
    blobs: server_options.Blobs = None,
    trash_days: server_options.TrashDays = Settings.trash_days,
    undelete_days: server_options.UndeleteDays = Settings.undelete_days,
    with_demo: server_options.Demo = False,
    demo_messages: server_options.DemoMessages = None,
    lmtp: mail_options.Lmtp = None,
    socketmap: mail_options.Socketmap = None,
    dkim_keys: mail_options.DkimKeys = None,
    authserv_id: mail_options.AuthservId = None,
    relay: mail_options.RelayUrl = None,
    max_recipients: mail_options.MaxRecipients = MailSettings.max_recipients,
    daily_recipients: mail_options.DailyRecipients = MailSettings.daily_recipients,
    retry_hours: mail_options.RetryHours = MailSettings.retry_hours,
    webhook: mail_options.WebhookUrl = None,
    webhook_secret: mail_options.WebhookSecret = None,
    rspamd: mail_options.RspamdUrl = None,
    sieve_before: mail_options.SieveBefore = None,
    sieve_global: mail_options.SieveGlobal = None,
    imap: app_options.Imap = None,
    imaps: app_options.Imaps = None,
    submission: app_options.Submission = None,
    submissions: app_options.Submissions = None,
    pop3: app_options.Pop3 = None,
    pop3s: app_options.Pop3s = None,
    managesieve: app_options.ManageSieve = None,
    tls_cert: app_options.TlsCert = None,
    tls_key: app_options.TlsKey = None,
    proxy_from: app_options.ProxyFrom = None,
    public_host: app_options.PublicHost = None,
    public_ports: app_options.PublicPorts = None,
    max_connections: app_options.MaxConnections = Settings.max_connections,
    max_client_connections: app_options.MaxClientConnections = Settings.max_client_connections,
    max_account_connections: app_options.MaxAccountConnections = Settings.max_account_connections,
    cache_size: server_options.CacheSize = "128MiB",
    cache: server_options.Cache = None,
    read_level: server_options.ReadLevel = "quorum",
    write_level: server_options.WriteLevel = "quorum",
    cors_origins: server_options.CorsOrigins = None,
    sso_networks: server_options.SsoNetworks = None,
    webhook_networks: server_options.WebhookNetworks = None,
    metrics: server_options.Metrics = None,
    log_requests: server_options.LogRequests = False,
) -> None:
    """Serve REST, the browser client and mail apps, and run tasks.

    Each option is also a variable and a key of the settings file: --cache-size
    is MAILSTORE_CACHE_SIZE and cache-size. A flag beats a variable, which beats
    the file.
    """
    # Imported here, so that the other commands start quickly.
    with loading.for_good():
        from mailstore.api import cors
        from mailstore.server import listening, logs, mail_apps, monitoring, wiring

    settings = Settings(
        store=store,
        admin_token=os.environ.get("MAILSTORE_ADMIN_TOKEN"),
        cache_bytes=parse_size(cache_size),
        cache_url=cache,
        read_level=level_named(read_level),
        write_level=level_named(write_level),
        is_metered=metrics is not None,
        cors_origins=cors.parse_origins(cors_origins),
        trash_days=trash_days,
        undelete_days=undelete_days,
        sso_networks=sso_networks,
        mail=MailSettings(
            lmtp=lmtp,
            socketmap=socketmap,
            dkim_keys=dkim_keys,
            authserv_id=authserv_id,
            relay=relay,
            max_recipients=max_recipients,
            daily_recipients=daily_recipients,
            retry_hours=retry_hours,
            webhook=webhook,
            webhook_secret=webhook_secret,
            webhook_networks=webhook_networks,
            sieve_before=sieve_before,
            sieve_global=sieve_global,
            rspamd=rspamd,
            rspamd_password=os.environ.get("MAILSTORE_RSPAMD_PASSWORD"),
        ),
        imap=imap,
        imaps=imaps,
        submission=submission,
        submissions=submissions,
        pop3=pop3,
        pop3s=pop3s,
        managesieve=managesieve,
        tls_cert=tls_cert,
        tls_key=tls_key,
        proxy_from=proxy_from,
        public_host=public_host,
        public_ports=public_ports,
        max_connections=max_connections,
        max_client_connections=max_client_connections,
        max_account_connections=max_account_connections,
    )
    if cache:
        Shared(cache)  # which refuses a bad URL
    if blobs:
        parse_url(blobs)  # likewise
    with mail_apps.checked(settings):
        settings.mail.check()
        settings.networks_for_sso()
        bound, url = listening.claim(host, port)

    async def greeting(worker: Worker) -> str:
        wiring.set_levels(worker, settings)  # which refuses one that can never be met
        if blobs:
            await attachment.attach(worker, blobs)
        if with_demo or demo_messages:
            endpoints, messages = mail_apps.nearby_endpoints(settings), demo_messages or 3000
            return await demo.prepare(worker, messages=messages, url=url, endpoints=endpoints)
        return f"Serving {url}"

    # Opening the store here too turns its absence into one line, before any worker starts.
    create = bool(with_demo or demo_messages) or _is_set_aside(store)
    print(run(store, greeting, create=create), flush=True)
    os.environ[wiring.SETTINGS_VARIABLE] = msgspec.json.encode(settings).decode()
    with monitoring.serving_metrics(metrics, workers) if metrics else nullcontext():
        listening.serve(
            "mailstore.server.wiring:app_from_environment",
            bound,
            workers=workers,
            log_config=logs.configuration(requests=log_requests),
        )
