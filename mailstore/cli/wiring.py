"""One worker, put together: its store, its tasks and its ways in."""

import asyncio
import gc
import os
import sys
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

import msgspec
from fastapi import FastAPI

from mailstore.accounts.grants import Grants
from mailstore.api.app import create_app
from mailstore.cache import Cache
from mailstore.cache.shared import Shared
from mailstore.cli.post import running_post
from mailstore.cli.settings import Settings
from mailstore.engines.connect import open_engine
from mailstore.engines.metered import metered
from mailstore.jobs import emptying, retention, selections
from mailstore.jobs.parking import replaying
from mailstore.mailbox import heads
from mailstore.mailbox.watching import Watcher
from mailstore.mailbox.worker import Mailbox, Worker
from mailstore.search.indexer import Indexer
from mailstore.tasks.rounds import Chore
from mailstore.tasks.runner import Handler, Runner

# Carries the settings to worker processes. Unlike arguments, other users cannot read it.
SETTINGS_VARIABLE = "_MAILSTORE_WORKER_SETTINGS"


def app_from_environment() -> FastAPI:
    settings = msgspec.json.decode(os.environ[SETTINGS_VARIABLE], type=Settings)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        engine = await open_engine(settings.store, create=False)
        shared = Shared(settings.cache_url) if settings.cache_url else None
        cache = Cache(settings.cache_bytes, shared)
        worker = Worker(metered(engine) if settings.is_metered else engine, cache)
        try:
            async with wired(app, worker, settings):
                _tune_interpreter()
                yield
        finally:
            await worker.close()

    return create_app(lifespan)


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
    app.state.indexer = indexer = Indexer(worker)
    worker.listeners.append(indexer.hear)
    handlers: dict[str, Handler] = {
        selections.KIND: partial(selections.run, worker, indexer),
        emptying.KIND: partial(emptying.run, worker),
    }
    chores: list[Chore] = [partial(replaying.chore, worker), indexer.chore]
    if settings.trash_days:
        chores.append(partial(retention.purge, worker, settings.trash_days))

    async def settle(account: str) -> None:
        await heads.current(Mailbox(worker, account))

    app.state.worker = worker
    app.state.runner = runner = Runner(worker.engine, handlers, chores=chores, settle=settle)
    app.state.watcher = watcher = Watcher(worker)
    app.state.grants = Grants(worker.engine)
    app.state.trash_days = settings.trash_days
    app.state.admin_token = settings.admin_token
    app.state.sending_limits = settings.post.limits
    async with AsyncExitStack() as stack:
        stack.push_async_callback(indexer.close)
        await stack.enter_async_context(_in_background(watcher.poll()))
        await stack.enter_async_context(_in_background(replaying.watch(worker)))
        if worker.cache.shared:
            await stack.enter_async_context(_in_background(worker.cache.shared.run(watcher.hear)))
        await stack.enter_async_context(running_post(settings.post, worker, runner, handlers))
        runner.start()
        stack.push_async_callback(runner.stop)
        yield


@asynccontextmanager
async def _in_background(work: Coroutine[None, None, None]) -> AsyncIterator[None]:
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
