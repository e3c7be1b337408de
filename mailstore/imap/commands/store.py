"""STORE (RFC 9051 section 6.4.6, RFC 7162 section 3.1.3)."""

from contextlib import suppress
from typing import Literal

from pyroaring import BitMap

from mailstore.errors import TryLater
from mailstore.imap.state import flags
from mailstore.imap.state.session import Session
from mailstore.imap.syntax.command import Command
from mailstore.imap.syntax.sequences import format_set
from mailstore.imap.syntax.status import Bad, Ok
from mailstore.mail.model.folders import FlagChange, FlagsStored
from mailstore.service.by_uid import folder_writes

_ACTIONS: dict[str, Literal["add", "remove", "replace"]] = {
    "+FLAGS": "add",
    "-FLAGS": "remove",
    "FLAGS": "replace",
}


async def store_flags(session: Session, command: Command) -> Ok | None:
    wanted, unchanged_since = command.space().sequence_set(), None
    if command.space().takes(b"(UNCHANGEDSINCE "):
        unchanged_since = command.number64()
        command.expect(b")").space()
    item = command.word()
    action = _ACTIONS.get(item.removesuffix(".SILENT"))
    if action is None:
        raise Bad("Only FLAGS, +FLAGS and -FLAGS can be stored.")
    named = flags.NamedFlags.of(_read_flags(command.space()))
    command.end()

    selected = session.selected
    uids = selected.resolve(wanted, by_uid=command.by_uid)
    selected.require_writable()
    if unchanged_since is not None:
        session.enable_condstore()
    if not uids:
        return None
    look_up = flags.find_keywords if action == "remove" else flags.ensure_keywords
    change = FlagChange(action, named.numbered(await look_up(selected.access, named.keywords)))
    stored = await folder_writes.store_flags(
        selected.access, selected.number, uids, change, unchanged_since
    )

    with suppress(TryLater):  # the flags are stored, and are then told after a later command
        if item.endswith(".SILENT"):
            await _answer_silently(session, stored, is_conditional=unchanged_since is not None)
        else:
            await flags.send(session, stored.entries)
            selected.note_told(stored.entries)
    if failed := stored.modified:
        numbers = failed if command.by_uid else BitMap(map(selected.sequence_number, failed))
        return Ok("Some have changed since.", f"MODIFIED {format_set(numbers)}")
    if len(stored.entries) < len(uids) and not command.by_uid:
        return Ok("Some have been expunged.", "EXPUNGEISSUED")
    return None


def _read_flags(command: Command) -> list[str]:
    if command.sees(b"("):
        return command.list_of(command.flag, may_be_empty=True)
    return command.several(command.flag)


async def _answer_silently(session: Session, stored: FlagsStored, *, is_conditional: bool) -> None:
    """The client can work out the new flags, unless it had yet to hear of an earlier change."""
    selected, earlier = session.selected, stored.earlier_modseqs
    if session.condstore:
        shown = stored.entries if is_conditional else stored.entries.among(BitMap(earlier))
        await flags.send(session, shown, with_flags=False)
    foreseen = (u for u, at in earlier.items() if at <= selected.known.get(u, selected.modseq))
    selected.note_told(stored.entries.among(BitMap(foreseen)))
