"""What only mail apps see: drafts, deleted mail, keywords and subscriptions."""

import pytest
from msgspec.structs import astuple
from pyroaring import BitMap

from mailstore.mail.model.folders import Appended
from mailstore.mail.model.uids import Flags
from mailstore.mail.model.values import INBOX
from mailstore.service import folders
from mailstore.service.by_uid import folder_reads, folder_writes
from mailstore.transfer.outbound.exporting import export_mail
from mailstore.transfer.outbound.writers import Format
from tests.support.api import letter
from tests.transfer.accounts import import_paths
from tests.transfer.mailboxes import mail, tree

SYSTEM = Flags.__struct_fields__[:5]


async def as_an_app_sees_it(site, person):
    """The folders without a subscription, all keywords, and the flags of the inbox's mail."""
    access = await site.access_of(person)
    found = await folders.tree(access)
    flags = [
        sorted(
            [name for name, is_set in zip(SYSTEM, astuple(entry.flags), strict=False) if is_set]
            + [found.keywords[number] for number in entry.flags.keywords]
        )
        for entry in await folder_reads.entries(access, INBOX, BitMap(range(1, 100)))
    ]
    unsubscribed = {path for path, folder in found.folders.items() if not folder.subscribed}
    return unsubscribed, set(found.keywords.values()), sorted(flags)


@pytest.mark.parametrize("format", Format)
async def test_an_export_and_its_import_keep_them_all(site, me, tmp_path, format):
    access = await site.access_of(me)
    await folders.create(access, ("Old", "Older"))
    await folders.subscribe(access, ("Old", "Older"), True)
    numbers = await folders.ensure_keywords(access, ["$label1", "$Forwarded", "Unused"])
    unused = access.ids.collection(numbers.pop("Unused"))
    await me.patch(f"/v1/collections/{unused}", {"name": "Renamed"})
    new = [
        Appended(letter("Twice"), Flags(deleted=True), 0),
        Appended(letter("Twice"), Flags(), 0),
        Appended(letter("Draft"), Flags(draft=True, keywords=(*numbers.values(),)), 0),
    ]
    await folder_writes.append(access, INBOX, new)
    await export_mail(site.store_of(me), tmp_path / "out", format)
    await import_paths(site, copy := await site.person(), tmp_path / "out")
    assert await as_an_app_sees_it(site, copy) == (
        {("Old",)},
        {"$label1", "$Forwarded", "Unused"},
        [[], ["$Forwarded", "$label1", "draft"], ["deleted"]],
    )


async def test_a_maildir_of_dovecots_brings_them_once(site, me, tmp_path):
    files = {
        "cur/1:2,Dab": mail("draft"),
        "cur/2:2,T": mail("deleted"),
        ".Kept/cur/": b"",
        ".Old.B&APw-ro/cur/": b"",
        "dovecot-keywords": b"0 $label2\n1 NonJunk\n",
        "subscriptions": b"V\t2\n\nKept\n",
    }
    await import_paths(site, me, tree(tmp_path / "Maildir", files))
    keywords, flags = {"$label2", "NonJunk"}, [["$label2", "NonJunk", "draft"]]
    assert await as_an_app_sees_it(site, me) == ({("Old", "Büro")}, keywords, flags)
    collections = await me.collections()
    assert [c["name"] for c in collections.values() if c["kind"] == "tag"] == ["Work"]
    assert collections["trash"]["total"] == 1

    await folders.subscribe(await site.access_of(me), ("Old", "Büro"), True)
    await import_paths(site, me, tmp_path / "Maildir")
    assert await as_an_app_sees_it(site, me) == (set(), keywords, flags)
