"""Fills a mailbox with mail that is prepared already, without the rest of an import."""

from collections.abc import Iterable

from mailstore.mail.model.preparing import PreparedMessage
from mailstore.mail.model.values import MessageRecord, MessageState
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import intake


async def import_prepared(
    store: AccountStore, mail: Iterable[tuple[PreparedMessage, MessageState]]
) -> list[MessageRecord | None]:
    """Gives None for a message that an earlier call has brought to the same folder."""
    by_fingerprint = {intake.fingerprint_of(*each): each for each in mail}
    return await intake.import_stored(store, await intake.store_imported(store, by_fingerprint))
