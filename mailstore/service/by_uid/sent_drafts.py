"""Some apps file what they have sent by moving its draft to Sent, beside the server's own copy."""

from contextlib import suppress
from functools import partial

from pyroaring import BitMap

from mailstore.accounts.model import Scope
from mailstore.errors import MailstoreError
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.likenesses import likeness_of
from mailstore.mail.model.values import DRAFTS, SENT, MessageRecord
from mailstore.mail.storage import bodies
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import sent_copies
from mailstore.mime.parse import parse
from mailstore.offloading import offload
from mailstore.service.access import Access
from mailstore.service.by_uid import folder_reads
from mailstore.service.operations import writing

_SENT_AT_ONCE = 20  # more than these are somebody's tidying


async def pair(access: Access, source: int, target: int, uids: BitMap) -> None:
    """`uids` are those in `target`. The move stands whatever happens here."""
    if (source, target) != (DRAFTS, SENT) or len(uids) > _SENT_AT_ONCE:
        return
    with suppress(MailstoreError):
        entries = await folder_reads.entries(access, SENT, uids)
        for record in (await folder_reads.records(access, entries.numbers.tolist())).values():
            async with access.room_for(record.fixed.size):
                await _adopt(access, record)


@writing(Scope.READ, shared=True)
async def _adopt(access: Access, store: AccountStore, record: MessageRecord) -> None:
    raw = await bodies.load(store, record.fixed.body)
    likeness = await offload(
        store.account, len(raw), lambda: likeness_of(parse(raw), record.fixed.received_at)
    )
    await commit(store, partial(sent_copies.adopt, record.number, likeness), bulk=True)
