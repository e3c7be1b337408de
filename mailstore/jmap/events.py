"""The event source (RFC 8620 section 7.3), which tells of one's own account and the shared ones.

An event's id names the state of each, so a client that comes back is told what it has missed.
"""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress

import orjson
from sse_starlette import EventSourceResponse, ServerSentEvent
from starlette.requests import Request
from starlette.responses import Response

from mailstore.errors import InvalidRequest, MailstoreError
from mailstore.jmap.call import enter
from mailstore.service import mailboxes, sync
from mailstore.service.access import Access
from mailstore.service.mirroring import states

_LONGEST_PING = 3600
_TOLD = re.compile(r"([0-9a-f]{32}):([0-9a-f]+-[0-9]{1,18})")


async def stream(request: Request, own: Access) -> Response:
    asked = request.query_params
    types, ping, close_after = (
        asked.get("types", "*"),
        asked.get("ping", "0"),
        asked.get("closeafter", "no"),
    )
    if not re.fullmatch("[0-9]{1,9}", ping) or close_after not in ("state", "no"):
        raise InvalidRequest("`ping` takes seconds, and `closeafter` takes state or no.")
    wanted = states.TYPES if types == "*" else states.TYPES.intersection(types.split(","))
    accounts = [own, *[await enter(own, it.account.id) for it in await mailboxes.shared_with(own)]]
    earlier = dict(_TOLD.findall(request.headers.get("last-event-id", "")))
    told = {
        each.account.id: earlier.get(each.account.id) or str((await sync.current_head(each)).state)
        for each in accounts
    }
    events = _events(accounts, told, wanted, min(int(ping), _LONGEST_PING), close_after == "state")
    return EventSourceResponse(events, sep="\n", send_timeout=30)


async def _events(
    accounts: list[Access], told: dict[str, str], wanted: frozenset[str], ping: int, once: bool
) -> AsyncIterator[ServerSentEvent]:
    """It ends when access to any account does. The client reconnects, and is told why."""
    news = asyncio.Queue[tuple[str, str, dict[str, str]] | None](1)

    async def watch(access: Access) -> None:
        account = access.account.id
        seen = told[account]
        with suppress(MailstoreError):
            async with aclosing(sync.watch(access)) as moves:
                async for state in moves:
                    if str(state) != seen:
                        changed, head = await states.changed_since(access, seen, wanted)
                        await news.put((account, seen := str(head.state), changed))
        await news.put(None)

    watchers = [asyncio.create_task(watch(each)) for each in accounts]
    try:
        while True:
            try:
                async with asyncio.timeout(ping or None):
                    event = await news.get()
            except TimeoutError:
                yield ServerSentEvent(f'{{"interval":{ping}}}', event="ping")
                continue
            if event is None:
                return
            account, told[account], changed = event
            if changed:
                yield _state_change(account, changed, told)
                if once:
                    return
    finally:
        for watcher in watchers:
            watcher.cancel()


def _state_change(account: str, changed: dict[str, str], told: dict[str, str]) -> ServerSentEvent:
    data = orjson.dumps({"@type": "StateChange", "changed": {account: changed}}).decode()
    return ServerSentEvent(data, event="state", id=",".join(map(":".join, told.items())))
