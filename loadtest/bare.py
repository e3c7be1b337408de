"""The floor: a FastAPI app that sends the queries of a page or a message, and does nothing else."""

import os
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
import zstandard
from fastapi import FastAPI, Response

from loadtest import rig
from mailstore.engines.connect import open_engine
from mailstore.engines.port import Engine, Level
from mailstore.mail.model.orders import Order, message_of, view_of
from mailstore.mail.model.values import INBOX
from mailstore.mail.storage.bodies import chunk_keys
from mailstore.mail.storage.rows import record_of
from mailstore.schema.tables.mail import COLLECTION_INDEX, HEADERS, HEADS, MESSAGES

_HEAD = tuple(column for column in HEADS.columns if column != "redo")


@contextmanager
def serving(store: str) -> Iterator[rig.Server]:
    port = rig.free_port()
    with rig.listening([sys.executable, "-m", __name__, str(port)], store, port) as server:
        yield server


def create_app(store: str) -> FastAPI:
    engine: Engine

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        nonlocal engine
        engine = await open_engine(store)
        yield
        await engine.close()

    app = FastAPI(lifespan=lifespan)

    @app.get("/page/{account}")
    async def first_page(account: str) -> Response:
        """Of an inbox that has only grown, so that all of it is in generation 0."""
        prefix, level = (view_of(INBOX, Order.DATE), 0), Level.QUORUM
        keys = await engine.slice(
            COLLECTION_INDEX, account, prefix, limit=50, level=level, columns=("sort_key",)
        )
        numbers = [(message_of(key, Order.DATE),) for (key,) in keys]
        rows = await engine.get_many(HEADERS, account, numbers, level=level)
        await engine.get(HEADS, account, level=level, columns=_HEAD)
        return Response(b"[%b]" % b",".join([row[1] for row in rows]))

    @app.get("/message/{account}/{number}")
    async def message(account: str, number: int) -> Response:
        """As it was received: nothing is parsed or sanitised."""
        level = Level.QUORUM
        (row,) = await engine.get_many(HEADERS, account, [(number,)], level=level)
        await engine.get(HEADS, account, level=level, columns=_HEAD)
        body = record_of(row).fixed.body
        chunks = await engine.get_many(MESSAGES, body.pack, chunk_keys(body), level=level)
        return Response(zstandard.decompress(b"".join([data for *_, data in sorted(chunks)])))

    @app.get("/readyz")
    async def is_ready() -> bool:
        return True

    return app


if __name__ == "__main__":
    uvicorn.run(
        create_app(os.environ["MAILSTORE_STORE"]), port=int(sys.argv[1]), log_level="warning"
    )
