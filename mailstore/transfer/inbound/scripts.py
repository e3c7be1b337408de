"""Brings the Sieve scripts that belong with a source of mail."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from mailstore import sieve
from mailstore.errors import MailstoreError
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import filters, origins
from mailstore.transfer.finding import sources
from mailstore.transfer.formats import dovecot_sieve
from mailstore.transfer.found import FoundScripts, Notice, Skipped
from mailstore.transfer.imap import managesieve
from mailstore.transfer.imap.login import Login
from mailstore.transfer.inbound.importing import Mode, Tally
from mailstore.transfer.top_up.history import source_id
from mailstore.transfer.top_up.scripts import Merged, Offer, merge

Remark = Skipped | Notice


async def import_scripts(
    store: AccountStore,
    places: Sequence[Login | Path],
    mode: Mode,
    tally: Tally,
    on_remark: Callable[[Remark], None],
) -> Tally:
    """Gives `tally` with the scripts that were skipped. One that cannot run is kept, inactive."""
    remarks: list[Remark] = []
    for place in places:
        if offer := await asyncio.to_thread(_offer_of, place, remarks):
            name = place.name if isinstance(place, Login) else sources.name_of([place])
            merged = await _merge(store, source_id(name, ()), offer, mode)
            if merged.written:
                names = ", ".join(f'"{name}"' for name in merged.written)
                remarks.append(Notice(f"Sieve scripts brought: {names}."))
            remarks += merged.remarks
    for remark in remarks:
        on_remark(remark)
    return replace(tally, skipped=tally.skipped + sum(isinstance(r, Skipped) for r in remarks))


async def _merge(store: AccountStore, source: bytes, offer: Offer, mode: Mode) -> Merged:
    async def operation(plan: Plan) -> Merged:
        here, given = await filters.current(plan), await origins.given_scripts(plan, source)
        merged = merge(here, given, offer, mirror=mode is Mode.MIRROR, restore=mode is Mode.RESTORE)
        await filters.change(plan, lambda _: merged.filters)
        if merged.given != given:
            origins.set_given_scripts(plan, source, merged.given)
        return merged

    merged, _ = await commit(store, operation)
    return merged


def _offer_of(place: Login | Path, remarks: list[Remark]) -> Offer | None:
    found = dovecot_sieve.read(place) if isinstance(place, Path) else _fetch(place)
    if not isinstance(found, FoundScripts):
        remarks += [found] if found else []
        return None
    remarks += found.skipped
    texts = {}
    for name, raw in found.sources.items():
        if len(raw) > sieve.MAX_SCRIPT_BYTES:
            reason = f"is larger than the {sieve.MAX_SCRIPT_BYTES:,} bytes that a script may have"
            remarks.append(Skipped(f'the script "{name}"', reason))
        else:
            texts[name] = _decoded(raw)
    faults = _faults(texts)
    for name, fault in faults.items():
        which = "active script" if name == found.active else "script"
        text = f'The {which} "{name}" cannot run here: {fault.rstrip(".")}. Its text is kept.'
        remarks.append(Notice(text))
    is_whole = not found.skipped and len(texts) == len(found.sources)
    return Offer(texts, found.active, faults.keys(), is_whole)


def _fetch(login: Login) -> FoundScripts | Remark | None:
    """An IMAP server on an unusual port may be a tunnel's end, and another's server be at 4190."""
    is_asked = login.managesieve_port is not None
    port = login.managesieve_port if is_asked else login.has_usual_port and managesieve.PORT
    if not port:
        return None
    called = f"the Sieve scripts at {login.host}, port {port},"
    try:
        return managesieve.read(login, port)
    except managesieve.Absent:
        if is_asked:
            return Skipped(called, "could not be read (nothing answers there)")
        return Notice(f"{login.host} has no ManageSieve at port {port}, so no scripts are brought.")
    except (OSError, MailstoreError) as error:
        return Skipped(called, f"could not be read ({str(error).rstrip('.')})")


def _decoded(raw: bytes) -> str:
    """Dovecot does not insist on UTF-8, and scripts from before it are in Latin-1."""
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        return raw.decode("latin-1")


def _faults(texts: dict[str, str]) -> dict[str, str]:
    """A script that includes a faulty one cannot run either."""
    faults, includes = dict[str, str](), dict[str, set[str]]()
    for name, text in texts.items():
        try:
            includes[name] = {i.name for i in sieve.compile_script(text).includes if i.personal}
        except sieve.ScriptError as error:
            faults[name] = str(error)
    while spread := {
        name: f'it includes "{min(included & faults.keys())}"'
        for name, included in includes.items()
        if name not in faults and included & faults.keys()
    }:
        faults |= spread
    return faults
