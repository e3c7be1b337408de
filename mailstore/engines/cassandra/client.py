"""Statements sent through the driver and awaited, with failures in the port's terms.

Requests are made from the driver's messages, not by `Session.execute_async`: that way values are
encoded once, and a batch takes a stamp.
"""

import asyncio
import time
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from cassandra.cluster import EXEC_PROFILE_DEFAULT, NoHostAvailable, ResponseFuture, Session
from cassandra.policies import FallthroughRetryPolicy
from cassandra.protocol import BatchMessage, ExecuteMessage
from cassandra.query import BatchType, PreparedStatement, tuple_factory

from mailstore.engines.cassandra.answers import ResultPage, answer
from mailstore.engines.cassandra.batches import Call
from mailstore.engines.cassandra.cql import Statement
from mailstore.engines.cassandra.encoding import encode
from mailstore.engines.cassandra.failures import (
    DRIVER_ERRORS,
    NextHostIfBroken,
    is_busy,
    is_read_timeout,
    reason,
    took_no_effect,
    was_outbid,
)
from mailstore.engines.cassandra.session import REQUEST_SECONDS
from mailstore.engines.cassandra.sites import consistencies
from mailstore.engines.port import Level, Replicas
from mailstore.engines.url import CassandraUrl
from mailstore.errors import OutcomeUnknown, Unavailable
from mailstore.retrying import Backoff

RECONNECT_SECONDS = 2.0  # how long requests wait for a lost connection to come back
PAUSE_SECONDS = 0.01


class _Route(NamedTuple):
    """What the driver's policies ask of a statement."""

    routing_key: bytes | None
    keyspace: str | None = None


class _Kind(NamedTuple):
    writes: bool
    conditional: bool
    retry_policy: Any


_READ = _Kind(False, False, NextHostIfBroken())
_WRITE = _Kind(True, False, NextHostIfBroken())  # its stamp makes a repeat harmless
_CONDITIONAL = _Kind(True, True, FallthroughRetryPolicy())


class Client:
    def __init__(self, session: Session, url: CassandraUrl, replicas: Replicas) -> None:
        self._session = session
        self._place = url.place
        self._replicas = replicas
        self._levels = consistencies(url, replicas)
        self._balancer = session.get_execution_profile(EXEC_PROFILE_DEFAULT).load_balancing_policy
        # The driver needs these to prepare again on a restarted node, but holds them only weakly.
        self._prepared: dict[str, PreparedStatement] = {}
        self._preparing: dict[str, asyncio.Task[None]] = {}
        self._away_since: float | None = None

    async def read(
        self,
        partition: str | None,
        statement: Statement,
        values: Sequence[Any],
        level: Level,
        page_rows: int | None = None,
        after: bytes | None = None,
    ) -> ResultPage:
        if partition == "":  # Cassandra refuses to look for it
            return ResultPage([], None)
        encoded = encode(statement.encoders, values)
        prepared = self._prepared.get(statement.text) or await self._prepare(statement.text)
        message = ExecuteMessage(
            prepared.query_id, encoded, self._levels[level], None, page_rows, after, skip_meta=True
        )
        return await self._send(_READ, partition, level, message, prepared)

    async def change_if(
        self, partition: str, statement: Statement, values: Sequence[Any], level: Level
    ) -> bool:
        encoded = encode(statement.encoders, values)
        prepared = self._prepared.get(statement.text) or await self._prepare(statement.text)
        message = ExecuteMessage(
            prepared.query_id, encoded, self._levels[level], self._levels[Level.SERIAL]
        )
        page = await self._send(_CONDITIONAL, partition, level, message, prepared)
        return bool(page.rows[0][0])

    async def write(self, partition: str, calls: Iterable[Call], level: Level, stamp: int) -> None:
        queries = []
        for statement, values in calls:
            prepared = self._prepared.get(statement.text) or await self._prepare(statement.text)
            queries.append((True, prepared.query_id, encode(statement.encoders, values)))
        if queries:
            # With one partition key it is one mutation, atomic without the batch log.
            message = BatchMessage(
                BatchType.UNLOGGED, queries, self._levels[level], timestamp=stamp
            )
            await self._send(_WRITE, partition, level, message, None)

    async def close(self) -> None:
        await asyncio.to_thread(self._session.cluster.shutdown)

    async def _send(
        self,
        kind: _Kind,
        partition: str | None,
        level: Level,
        message: Any,
        prepared: PreparedStatement | None,
    ) -> ResultPage:
        route = _Route(partition.encode() if partition else None)
        is_hopeless = partial(self._has_too_few, route, level)
        began, sent, backoff, has_timed_out = time.monotonic(), 0, Backoff(), False
        while True:
            self._require_open(sent if kind.writes else 0)
            request = ResponseFuture(
                self._session,
                message,
                route,
                timeout=None,
                prepared_statement=prepared,
                retry_policy=kind.retry_policy,
                row_factory=tuple_factory,
                load_balancer=self._balancer,
            )
            try:
                page = await answer(request, is_hopeless, hedged=not kind.writes)
            except DRIVER_ERRORS as error:
                sent += len(request.attempted_hosts)
                if was_outbid(error):  # a slow one is no rival's doing, but a sign of an outage
                    pause = backoff.undecided(only_if_quick=True)
                elif is_read_timeout(error) and not (has_timed_out or is_hopeless()):
                    pause, has_timed_out = 0, True
                elif not (kind.conditional and sent) and self._worth_waiting(error, began):
                    pause = PAUSE_SECONDS
                else:
                    pause = None
                if pause is None:
                    lost = took_no_effect(error, sent=sent, conditional=kind.conditional)
                    raise self._failure(error, unknown=kind.writes and not lost) from error
            else:
                self._away_since = None
                return page
            await asyncio.sleep(pause)

    async def _prepare(self, text: str) -> PreparedStatement:
        """Calls that need one statement at once share the work, which none of them can cancel."""
        task = self._preparing.get(text)
        if task is None or task.done():
            task = self._preparing[text] = asyncio.create_task(self._try_prepare(text))
            task.add_done_callback(lambda task: task.cancelled() or task.exception())
        await asyncio.shield(task)
        return self._prepared[text]

    async def _try_prepare(self, text: str) -> None:
        began = time.monotonic()
        while text not in self._prepared:
            self._require_open(0)
            try:
                prepared = await asyncio.to_thread(self._session.prepare, text)
            except DRIVER_ERRORS as error:
                if not self._worth_waiting(error, began):
                    raise self._failure(error, unknown=False) from error
                await asyncio.sleep(PAUSE_SECONDS)
            else:
                self._prepared[text] = prepared

    def _has_too_few(self, route: _Route, level: Level) -> bool:
        """The driver knows of a lost node in seconds, and the other nodes only after twenty."""
        if route.routing_key is None:
            return False
        session = self._session
        hosts = session.cluster.metadata.get_replicas(session.keyspace, route.routing_key)
        lost = sum(host.is_up is False for host in hosts)
        return self._replicas.total - lost < self._replicas.needed(level)

    def _require_open(self, sent: int) -> None:
        if self._session.is_shutdown:
            raise (OutcomeUnknown if sent else Unavailable)("the store is closed")

    def _worth_waiting(self, error: Exception, began: float) -> bool:
        """Waits out a full socket or a reconnection, but not an outage that lasts."""
        now = time.monotonic()
        if is_busy(error):
            return now - began < REQUEST_SECONDS
        if not isinstance(error, NoHostAvailable):
            return False
        self._away_since = self._away_since or now
        return now - min(began, self._away_since) < RECONNECT_SECONDS

    def _failure(self, error: Exception, *, unknown: bool) -> Exception:
        if unknown:
            return OutcomeUnknown(
                f"Cassandra at {self._place} did not confirm a write: {reason(error)}"
            )
        return Unavailable(f"Cassandra at {self._place} is unavailable: {reason(error)}")
