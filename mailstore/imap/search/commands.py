"""SEARCH (RFC 9051 section 6.4.4), and SORT and THREAD (RFC 5256, RFC 5267, RFC 5957)."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np
from pyroaring import BitMap

from mailstore.errors import MailstoreError
from mailstore.imap.search import responses
from mailstore.imap.search.keys import UTF_8, KeyReader, read_charset
from mailstore.imap.search.returns import Returns
from mailstore.imap.state.session import Session
from mailstore.imap.syntax.command import Command
from mailstore.imap.syntax.status import Bad, No
from mailstore.mail.model.criteria import Criteria, Sorting, SortKey, Threading
from mailstore.mail.model.uids import bitmap_of
from mailstore.offloading import offload
from mailstore.service.by_uid import folder_queries


async def search(session: Session, command: Command) -> None:
    returns = Returns.read(command.space()) or (Returns() if session.rev2 else None)
    with _saving_nothing_on_failure(session, returns):
        charset = UTF_8
        if command.takes(b"CHARSET "):
            charset = read_charset(command)
            command.space()
        await _find(session, command, charset, returns, order=())


async def sort(session: Session, command: Command) -> None:
    returns, order = Returns.read(command.space()), dict[SortKey, Sorting]()
    for sorting in command.list_of(partial(_read_sorting, command)):
        order.setdefault(sorting.key, sorting)  # a repeat could decide nothing
    with _saving_nothing_on_failure(session, returns):
        charset = read_charset(command.space())
        await _find(session, command.space(), charset, returns, list(order.values()))


async def thread(session: Session, command: Command) -> None:
    algorithm = Threading.__members__.get(command.space().word())
    if algorithm is None:
        raise Bad("Threads are made by REFERENCES or by ORDEREDSUBJECT.")
    charset = read_charset(command.space())
    criteria, _ = await _read_criteria(session, command.space(), charset)
    selected = session.selected
    forest = await folder_queries.thread(
        selected.access, selected.number, selected.uids, criteria, algorithm
    )
    response = partial(responses.thread, forest, _naming(session, command))
    await _send(session, len(forest.uids), response)


async def _find(
    session: Session,
    command: Command,
    charset: str,
    returns: Returns | None,
    order: Sequence[Sorting],
) -> None:
    criteria, has_modseq = await _read_criteria(session, command, charset)
    selected, naming = session.selected, _naming(session, command)
    uids, modseqs = await folder_queries.find(
        selected.access, selected.number, selected.uids, criteria, order
    )
    covered = (returns or Returns()).covered(len(uids))
    modseq = int(modseqs[covered].max(initial=0)) if has_modseq else None
    if returns is None:
        name = b"SORT" if order else b"SEARCH"
        await _send(session, len(uids), partial(responses.listing, name, uids, naming, modseq))
        return
    if "SAVE" in returns.options:
        selected.saved = bitmap_of(uids[covered])
    if returns.options != {"SAVE"}:
        response = partial(
            responses.esearch, command.tag, returns, uids, naming, modseq, by_uid=command.by_uid
        )
        await _send(
            session, len(uids[returns.partial.window] if returns.partial else uids), response
        )


async def _read_criteria(session: Session, command: Command, charset: str) -> tuple[Criteria, bool]:
    """And whether they ask about modseqs."""
    reader = KeyReader(session, command, charset)
    criteria = await reader.keys()
    command.end()
    if reader.has_modseq:
        session.enable_condstore()
    return criteria, reader.has_modseq


def _read_sorting(command: Command) -> Sorting:
    reverse, name = command.takes(b"REVERSE "), command.word()
    if name not in SortKey.__members__:
        raise Bad(f"There is no sort key {name}.")
    return Sorting(SortKey[name], reverse)


def _naming(session: Session, command: Command) -> responses.Naming:
    if command.by_uid:
        return lambda uids: uids
    known = np.frombuffer(session.selected.uids.to_array(), np.uint32)
    return lambda uids: np.searchsorted(known, uids) + 1


async def _send(session: Session, messages: int, response: Callable[[], bytes]) -> None:
    session.wire.untagged(await offload(session.access.account.id, 4 * messages, response))
    await session.wire.pace()


@contextmanager
def _saving_nothing_on_failure(session: Session, returns: Returns | None) -> Iterator[None]:
    """So that a command that is sent behind this one acts on no earlier result (RFC 5182)."""
    try:
        yield
    except (No, MailstoreError):
        if returns and "SAVE" in returns.options:
            session.selected.saved = BitMap()
        raise
