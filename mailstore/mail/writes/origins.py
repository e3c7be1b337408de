"""Noting where mail came from, in the commit that adds or changes it."""

from collections import defaultdict
from collections.abc import Mapping

from mailstore.engines.port import Key
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.origins import GivenScripts, Link, Origin
from mailstore.mail.storage.origins import (
    CHUNK,
    chunk_key,
    link_key,
    origins_of,
    scripts_key,
    scripts_of,
    uidls_of,
)
from mailstore.mail.storage.rows import pack
from mailstore.schema.tables.origins import ORIGINS, UIDLS


async def set_origins(plan: Plan, source: bytes, edits: Mapping[int, Origin | None]) -> None:
    """Sets or removes a source's origins, by message number."""
    by_chunk: dict[Key, dict[int, Origin | None]] = defaultdict(dict)
    for number, origin in edits.items():
        by_chunk[chunk_key(source, number)][number] = origin
    stored = await plan.rows(ORIGINS, by_chunk)
    for key, edited in by_chunk.items():
        old = origins_of(stored[key][-1]) if key in stored else []
        if new := [*(o for o in old if o.number not in edited), *filter(None, edited.values())]:
            plan.put(ORIGINS, (*key, pack(new)))
        else:
            plan.delete(ORIGINS, key)


def set_link(plan: Plan, source: bytes, link: Link) -> None:
    plan.put(ORIGINS, (*link_key(source, link.kind, link.path), pack(link)))


async def remove_link(plan: Plan, source: bytes, link: Link) -> None:
    if await plan.row(ORIGINS, key := link_key(source, link.kind, link.path)):
        plan.delete(ORIGINS, key)


async def given_scripts(plan: Plan, source: bytes) -> GivenScripts:
    row = await plan.row(ORIGINS, scripts_key(source))
    return scripts_of(row[-1]) if row else GivenScripts()


def set_given_scripts(plan: Plan, source: bytes, given: GivenScripts) -> None:
    plan.put(ORIGINS, (*scripts_key(source), pack(given)))


async def set_uidls(plan: Plan, uidls: Mapping[int, str]) -> None:
    by_chunk: dict[Key, dict[int, str]] = defaultdict(dict)
    for number, uidl in uidls.items():
        by_chunk[number // CHUNK,][number] = uidl
    stored = await plan.rows(UIDLS, by_chunk)
    for key, new in by_chunk.items():
        old = uidls_of(stored[key][-1]) if key in stored else {}
        plan.put(UIDLS, (*key, pack(old | new)))
