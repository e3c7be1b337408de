"""Following what has become of a source's folders."""

from collections.abc import Sequence, Set
from contextlib import suppress
from functools import partial

from msgspec.structs import replace
from pyroaring import BitMap

from mailstore.errors import Conflict, NotFound
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.origins import Link
from mailstore.mail.model.values import BUILT_IN, NO_PARENT, Kind
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import collections
from mailstore.mail.writes.origins import remove_link, set_link
from mailstore.mail.writes.steps import in_steps
from mailstore.transfer.collections import Numbers, paths_of
from mailstore.transfer.found import NamePath
from mailstore.transfer.top_up.history import History
from mailstore.transfer.top_up.matching import Matcher


async def relink(store: AccountStore, history: History, matcher: Matcher) -> list[Link]:
    """The source's links, once it has taken over its kin's and its renames are noted."""
    source, own = matcher.source, history.links.get(matcher.source, [])
    inherited = (link for each in sorted(matcher.kin) for link in history.links.get(each, ()))
    links = {(link.kind, link.path): link for link in (*inherited, *own)}
    here = {path: number for number, path in paths_of(history.collections, Kind.FOLDER).items()}
    before = {old: links.pop((Kind.FOLDER, old), None) for old in matcher.renames}
    for old, new in matcher.renames.items():
        if link := before[old]:
            links[Kind.FOLDER, new] = replace(link, path=new)
        elif old in here:
            links[Kind.FOLDER, new] = Link(Kind.FOLDER, new, here[old], new)
    stale = [link for link in own if (link.kind, link.path) not in links]
    edits = [*(set(links.values()) - set(own)), *stale]

    async def save(places: Sequence[int], plan: Plan) -> None:
        for link in (edits[at] for at in places):
            if (link.kind, link.path) in links:
                set_link(plan, source, link)
            else:
                await remove_link(plan, source, link)

    async for _ in in_steps(store, BitMap(range(len(edits))), save):
        pass
    return list(links.values())


async def follow_renames(
    store: AccountStore, source: bytes, numbers: Numbers, links: Sequence[Link]
) -> None:
    """A folder keeps its name if another has the new one."""

    async def rename(link: Link, parent: int, plan: Plan) -> None:
        await collections.update(plan, link.number, name=link.path[-1], parent=parent)
        set_link(plan, source, replace(link, named_after=link.path))

    for link in sorted(links, key=lambda link: link.path):
        if link.named_after != link.path and numbers.find(link.kind, link.path):
            above = link.path[:-1]
            await numbers.ensure(link.kind, [above] if above else [])
            parent = (above and numbers.find(link.kind, above)) or NO_PARENT
            with suppress(Conflict, NotFound):
                await commit(store, partial(rename, link, parent), bulk=True)


async def follow_deletions(
    store: AccountStore, source: bytes, links: Sequence[Link], listed: Set[NamePath]
) -> None:
    """Deletes the folders that the source no longer has, unless something is left in them."""
    standing = {path[:depth] for path in listed for depth in range(1, len(path) + 1)}
    folders = [link for link in links if link.kind is Kind.FOLDER]
    in_use = {link.number for link in folders if link.path in standing} | BUILT_IN.keys()

    async def delete(link: Link, plan: Plan) -> None:
        counts = (await plan.collection(link.number)).counts
        if not (counts.total or counts.flagged_deleted):
            await collections.retire(plan, link.number)
            await collections.erase(plan, link.number)
            await remove_link(plan, source, link)

    for link in sorted(folders, key=lambda link: link.path, reverse=True):
        if link.number not in in_use:
            with suppress(Conflict, NotFound):
                await commit(store, partial(delete, link), bulk=True)
