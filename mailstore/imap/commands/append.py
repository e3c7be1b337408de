"""APPEND, of one message or of several at once (RFC 9051 section 6.3.12, RFC 3502)."""

import time
from functools import partial
from typing import NamedTuple

from mailstore.imap.state.flags import NamedFlags, ensure_keywords
from mailstore.imap.state.lookup import find_folder
from mailstore.imap.state.session import Session
from mailstore.imap.syntax.command import Command
from mailstore.imap.syntax.sequences import format_set
from mailstore.imap.syntax.status import No, Ok
from mailstore.mail.model.folders import Appended
from mailstore.mime import binary
from mailstore.offloading import offload
from mailstore.service.by_uid import folder_writes


class _Message(NamedTuple):
    flags: NamedFlags
    received_at: int
    size: int
    is_binary: bool


async def append(session: Session, command: Command) -> Ok:
    name = command.space().astring()
    messages = command.space().several(lambda: _read_message(command))
    command.end()
    access, _, folder, _ = await find_folder(session, name, if_missing="TRYCREATE")
    if not all(message.size for message in messages):  # which is how a client cancels
        raise No("A message cannot be empty.", "CANNOT")
    numbers = await ensure_keywords(access, [k for each in messages for k in each.flags.keywords])
    async with access.room_for(command.messages.size):
        data, start, new = await command.messages.read(), 0, []
        for flags, received_at, size, is_binary in messages:
            raw = data[start : start + size]
            if is_binary:  # so that apps without BINARY get it whole (RFC 3516 section 4.4)
                raw = await offload(access.account.id, size, partial(binary.as_text, raw))
            new.append(Appended(raw, flags.numbered(numbers), received_at))
            start += size
        placed = await folder_writes.append(access, folder.number, new)
    return Ok("Appended.", f"APPENDUID {placed.uid_validity} {format_set(placed.uids)}")


def _read_message(command: Command) -> _Message:
    names, received_at = [], int(time.time())
    if command.sees(b"("):
        names = command.list_of(command.flag, may_be_empty=True)
        command.space()
    if command.sees(b'"'):
        received_at = command.date_time()
        command.space()
    is_wrapped = command.takes(b"UTF8 (")  # RFC 6855 section 4
    is_binary, size = command.sees(b"~"), command.message_size()
    if is_wrapped:
        command.expect(b")")
    return _Message(NamedFlags.of(names), received_at, size, is_binary)
