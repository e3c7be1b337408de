"""Bringing a source's Sieve scripts up to date, without undoing what their owner has done here.

The account remembers a digest of each script as the source last showed it, and which one an import
last made active. What still matches that follows the source. What does not is the owner's.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from hashlib import blake2b

from mailstore.errors import MailstoreError
from mailstore.mail.model import scripts as edits
from mailstore.mail.model.filters import Filters, Script
from mailstore.mail.model.origins import GivenScripts
from mailstore.mail.writes.filters import require_fit
from mailstore.transfer.found import Notice, Skipped


@dataclass(frozen=True, slots=True)
class Offer:
    """What the source has now."""

    sources: Mapping[str, str]
    active: str | None
    faulty: Collection[str]  # those that cannot run
    is_whole: bool


@dataclass(slots=True)
class Merged:
    filters: Filters
    given: GivenScripts
    written: list[str] = field(default_factory=list)
    remarks: list[Skipped | Notice] = field(default_factory=list)


def merge(
    here: Filters, given: GivenScripts, offer: Offer, *, mirror: bool, restore: bool
) -> Merged:
    untouched = {s.name for s in here.scripts if given.digests.get(s.name) == _digest(s.source)}
    merged, digests = Merged(here, given), dict(given.digests)
    for name, source in offer.sources.items():
        script, is_news = here.script(name), digests.get(name) != _digest(source)
        if script is None:
            if (name not in digests or restore) and not _write(merged, Script(name, source)):
                continue
        elif script.source != source and name in untouched:
            if restore or not _write(merged, Script(name, source)):
                continue
        elif script.source != source and is_news:
            text = f'The script "{name}" has been written here too, and stays as it is here.'
            merged.remarks.append(Notice(text))
        digests[name] = _digest(source)

    active = _follow_active(merged, offer, untouched, restore=restore)
    if mirror and offer.is_whole:
        for name in sorted(untouched - offer.sources.keys() - {merged.filters.active}):
            merged.filters = edits.delete(merged.filters, name)
            del digests[name]
    merged.given = GivenScripts(digests, active)
    return merged


def _write(merged: Merged, script: Script) -> bool:
    try:
        require_fit(filters := edits.put(merged.filters, script))
    except MailstoreError as error:
        reason = f"cannot be stored ({str(error).rstrip('.')})"
        merged.remarks.append(Skipped(f'the script "{script.name}"', reason))
        return False
    merged.filters = filters
    merged.written.append(script.name)
    return True


def _follow_active(
    merged: Merged, offer: Offer, untouched: set[str], *, restore: bool
) -> str | None:
    """Gives the name to remember as the one that an import made active."""
    now, last = merged.filters.active, merged.given.active
    script = merged.filters.script(offer.active)
    is_as_offered = script is not None and script.source == offer.sources.get(script.name)
    wanted = offer.active if is_as_offered and offer.active not in offer.faulty else None
    is_owners_choice = now != last or (now is not None and (restore or now not in untouched))
    if not is_owners_choice and (wanted or offer.is_whole):
        now = wanted
    if now in offer.faulty and now in merged.written:
        now = None
    if now != merged.filters.active:
        merged.filters = edits.activate(merged.filters, now)
        text = f'The script "{now}" is now active.' if now else "No script is active any more."
        merged.remarks.append(Notice(text))
    elif wanted in merged.written and wanted != now:
        text = f'The script "{wanted}" is not made active, because its owner has chosen otherwise.'
        merged.remarks.append(Notice(text))
    return now if now == wanted or not is_owners_choice else last


def _digest(source: str) -> bytes:
    return blake2b(source.encode(), digest_size=16).digest()
