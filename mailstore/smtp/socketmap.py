"""Telling Postfix which domains and recipients there are (its socketmap_table(5)).

A request is the name of a map, a space and a key. Each request and reply is one netstring.
"""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address

from mailstore.connections import Connection
from mailstore.connections.dialogue import Dialogue, Ended
from mailstore.connections.listening import Network
from mailstore.errors import TryLater
from mailstore.service.receiving import NoAccounts, Receiver

log = logging.getLogger(__name__)

_PATIENCE = 300  # seconds; Postfix itself closes a connection that has been idle for ten
_LENGTH = re.compile(rb"([0-9]{1,5}):")
_PART_OF_A_LENGTH = re.compile(rb"[0-9]{0,5}")


class _NoNetstring(Exception):
    """Nothing tells where the next request begins."""


async def serve(receiver: Receiver, clients: Sequence[Network], connection: Connection) -> None:
    """Without `clients`, any may ask."""
    if clients and not any(ip_address(connection.client) in each for each in clients):
        log.warning("Refused %s, which --socketmap does not name in ?from=", connection.client)
        return  # for Postfix that is a failure which passes, so no mail bounces
    connection.signed_in(connection.client)
    with Dialogue(connection, _PATIENCE) as dialogue, suppress(Ended):
        try:
            while True:
                request = await _request(dialogue)
                await dialogue.send(_netstring(await _answer(receiver, request)))
        except _NoNetstring:
            await dialogue.send(_netstring("PERM That is no netstring."))


async def _answer(receiver: Receiver, request: str) -> str:
    name, _, key = request.partition(" ")
    try:
        match name:
            case "domains":
                is_found = await receiver.hosts(key)
            case "recipients":
                is_found = await receiver.destination_of(key) is not None
            case _:
                return "PERM The maps are domains and recipients."
    except NoAccounts:
        return "TEMP The mail store has no accounts."
    except TryLater:
        return "TEMP The mail store is not available."
    return "OK mailstore" if is_found else "NOTFOUND "


async def _request(dialogue: Dialogue) -> str:
    data = b""
    while not (length := _LENGTH.match(data)):
        if not _PART_OF_A_LENGTH.fullmatch(data):
            raise _NoNetstring
        data += await dialogue.next_block()
    end = length.end() + int(length[1])
    while len(data) <= end:
        data += await dialogue.next_block()
    if data[end : end + 1] != b",":
        raise _NoNetstring
    dialogue.put_back(data[end + 1 :])
    return data[length.end() : end].decode(errors="surrogateescape")


def _netstring(reply: str) -> bytes:
    return f"{len(reply)}:{reply},".encode("ascii")
