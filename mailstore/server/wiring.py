"""One worker, put together: its store, its tasks and its ways in."""

import asyncio
import gc
import os
import sys
from collections.abc import AsyncIterator, Coroutine, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

import msgspec
from fastapi import FastAPI
from starlette.types import Lifespan

from mailstore.accounts.oidc.access_tokens import AccessTokens
from mailstore.accounts.oidc.client import Client
from mailstore.accounts.sign_in.grants import Grants
from mailstore.accounts.sign_in.known_passwords import KnownPasswords
from mailstore.accounts.sign_in.revocations import Revocations
from mailstore.admin import collecting, purging
from mailstore.api.app import create_app
from mailstore.cache import Cache
from mailstore.cache.shared import Shared
from mailstore.connections.outbound import Guard
from mailstore.engines.connect import open_engine
from mailstore.engines.metered import metered
from mailstore.jmap import endpoints
from mailstore.mail.commit.committer import committer_of
from mailstore.mail.model.webhooks import POSTING
from mailstore.mail.reads.watching import Watcher
from mailstore.mail.storage import heads
from mailstore.mail.storage.blobs import attachment
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.search.indexing.indexer import Indexer
from mailstore.search.text import tokens
from mailstore.server import mail_apps, process
from mailstore.server.settings import MailSettings, Settings
from mailstore.service import spam_training
from mailstore.service.bulk import copying, emptying, rederiving, retention, selections, undoing
from mailstore.service.core import Service
from mailstore.service.deferred import deliveries, replaying
from mailstore.service.delivery import quota_warning, troubles, webhook
from mailstore.service.destroyed import erasing, undeleting
from mailstore.service.moving import uploaded
from mailstore.service.outgoing import outbox, progress
from mailstore.service.outgoing.backlog import Backlog
from mailstore.service.outgoing.relay import parse_relay
from mailstore.service.posting import notices
from mailstore.service.posting.poster import Poster
from mailstore.service.timers import dispatching, ringing
from mailstore.smtp.server import serving_mail_server
from mailstore.tasks.periodic import PeriodicJob
from mailstore.tasks.runner import Handler, Runner
from mailstore.transfer.disk import scratch
from mailstore.transfer.inbound.uploads import Importer
from mailstore.transfer.outbound.zipped import zipped

# Carries the settings to worker processes. Unlike arguments, other users cannot read it.
SETTINGS_VARIABLE = "_MAILSTORE_WORKER_SETTINGS"


def app_from_environment() -> FastAPI:
    settings = msgspec.json.decode(os.environ[SETTINGS_VARIABLE], type=Settings)
    process.return_freed_memory()
    process.end_with_supervisor()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        engine = await open_engine(settings.store, create=False)
        shared = Shared(settings.cache_url) if settings.cache_url else None
        cache = Cache(settings.cache_bytes, shared)
        worker = Worker(metered(engine) if settings.is_metered else engine, cache)
        try:
            async with wired(app, worker, settings), _in_background(process.watch_descriptors()):
                _tune_interpreter()
                yield
        finally:
            await worker.close()

    return new_app(lifespan, settings)


def new_app(lifespan: Lifespan[FastAPI], settings: Settings) -> FastAPI:
    return create_app(lifespan, settings.cors_origins, endpoints.ROUTES)


def _tune_interpreter() -> None:
    gc.freeze()  # or each full collection stops the loop to walk all that was imported
    gc.set_threshold(20_000)  # more than the requests under way hold, unlike the stock 700
    # While a thread parses or indexes mail, the loop waits this long after every system call.
    sys.setswitchinterval(0.0002)


def set_levels(worker: Worker, settings: Settings) -> None:
    replicas = worker.engine.replicas
    worker.read_level = replicas.resolve(settings.read_level, to_read=True)
    worker.write_level = replicas.resolve(settings.write_level, to_read=False)


@asynccontextmanager
async def wired(app: FastAPI, worker: Worker, settings: Settings) -> AsyncIterator[None]:
    set_levels(worker, settings)
    handlers: dict[str, Handler] = {}
    app.state.service = service = new_service(worker, handlers, settings)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(service.indexer.close)
        stack.push_async_callback(service.providers.aclose)
        stack.push_async_callback(service.guard.close)
        _add_handlers(handlers, service, settings.mail, stack)
        for work in _background_work(service, settings.mail):
            await stack.enter_async_context(_in_background(work))
        await stack.enter_async_context(serving_mail_server(service, settings.mail.listeners))
        service.runner.start()
        stack.push_async_callback(service.runner.stop)
        await stack.enter_async_context(mail_apps.serving_mail_apps(service, settings))
        yield


def new_service(worker: Worker, handlers: Mapping[str, Handler], settings: Settings) -> Service:
    indexer, grants = Indexer(worker), Grants(worker.engine)
    providers = Client(settings.networks_for_sso())
    worker.listeners.append(indexer.hear)
    worker.undelete_days = settings.undelete_days
    periodic_jobs = [
        replaying.periodic_job(worker),
        PeriodicJob(f"index {tokens.VERSION}", indexer.periodic_job, follows_commits=True),
        rederiving.periodic_job(worker),
        erasing.periodic_job(worker),
        ringing.periodic_job(worker),
        collecting.periodic_job(worker),
    ]
    if settings.trash_days:
        periodic_jobs.append(retention.periodic_job(worker, settings.trash_days))

    async def settle(account: str) -> None:
        await heads.current(AccountStore(worker, account))

    return Service(
        worker=worker,
        indexer=indexer,
        runner=Runner(
            worker.engine,
            handlers,
            periodic_jobs=periodic_jobs,
            settle=settle,
            unmetered=[POSTING, uploaded.KIND],
            ring=partial(ringing.ring, worker),
        ),
        backlog=Backlog(worker.engine),
        watcher=Watcher(worker),
        grants=grants,
        passwords=KnownPasswords(worker.engine, grants),
        revocations=Revocations(worker.engine, grants),
        providers=providers,
        access_tokens=AccessTokens(worker.engine, providers),
        exporter=zipped,
        guard=Guard(settings.mail.networks_for_webhooks(), at_once=32),
        sending_limits=settings.mail.limits,
        operator_scripts=settings.mail.operator_scripts(),
        trash_days=settings.trash_days,
        endpoints=mail_apps.endpoints(settings),
        public_host=settings.public_host,
        relay=parse_relay(settings.mail.relay) if settings.mail.relay else None,
        dkim_keys=settings.mail.dkim_keys,
        authserv_id=settings.mail.authserv_id,
        webhook_networks=settings.mail.networks_for_webhooks(),
        admin_token=settings.admin_token,
    )


def _add_handlers(
    handlers: dict[str, Handler], service: Service, settings: MailSettings, stack: AsyncExitStack
) -> None:
    worker = service.worker
    handlers[selections.KIND] = partial(selections.run, worker, service.indexer)
    handlers[copying.KIND] = partial(copying.run, worker)
    handlers[emptying.KIND] = partial(emptying.run, worker)
    handlers[undoing.KIND] = partial(undoing.run, worker)
    handlers[undeleting.KIND] = partial(undeleting.run, worker)
    handlers[erasing.KIND] = partial(erasing.run, worker)
    handlers[uploaded.KIND] = Importer(worker)
    handlers[progress.KIND] = outbox.Outbox(
        service.router, service.relay, settings.retry_hours * 3600
    )
    handlers[deliveries.KIND] = service.router.resume
    handlers[troubles.KIND] = partial(troubles.run, worker)
    handlers[dispatching.KIND] = dispatching.Dispatcher(worker, service.runner, settings.limits)
    committer_of(worker).growth_hooks.append(partial(quota_warning.hook, service.runner))
    handlers[quota_warning.KIND] = partial(quota_warning.run, worker)
    worker.task_starters.append(service.runner.run_soon)
    handlers[POSTING] = poster = Poster(worker, service.webhook_networks)
    stack.push_async_callback(poster.close)
    handlers[notices.KIND] = partial(notices.run, worker)
    handlers[webhook.KIND] = webhook.keep_event
    if settings.webhook:
        endpoint = webhook.parse_endpoint(settings.webhook, settings.webhook_secret)
        hook = webhook.Webhook(endpoint, service.runner)
        stack.push_async_callback(hook.close)
        committer_of(worker).delivery_hooks.append(hook.hook)
        handlers[webhook.KIND] = hook.post


def _background_work(
    service: Service, settings: MailSettings
) -> Iterator[Coroutine[None, None, None]]:
    worker = service.worker
    yield service.watcher.run()
    yield service.revocations.run()
    yield replaying.watch(worker)
    yield attachment.watch(worker)
    yield purging.watch(worker)
    yield service.backlog.watch()
    yield asyncio.to_thread(scratch.remove_abandoned)
    if settings.rspamd:
        controller = spam_training.parse_controller(settings.rspamd, settings.rspamd_password)
        trainer = spam_training.Trainer(worker, controller)
        committer_of(worker).move_hooks.append(trainer.hook)
        worker.listeners.append(trainer.hear)
        yield trainer.run()
    if worker.cache.shared:
        yield worker.cache.shared.run(service.watcher.hear)


@asynccontextmanager
async def _in_background(work: Coroutine[None, None, None]) -> AsyncIterator[None]:
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
