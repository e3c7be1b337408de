"""Mail through an object store, as its users see it."""

import asyncio

from tests.support.blobs import file_of, with_files


async def raw_of(person, id):
    answer = await person.http.get(f"/v1/messages/{id}/raw")
    assert answer.status_code == 200, answer.text
    return answer.content


async def test_a_file_is_stored_once_for_all_accounts(site_with, any_bucket):
    async with site_with(any_bucket) as site:
        file, people = file_of(700_000), [await site.person() for _ in range(3)]
        raws = [with_files(file), with_files(file, width=64), with_files(file, ending=b"\n")]
        added = await asyncio.gather(*(p.add(raw) for p, raw in zip(people, raws, strict=True)))
        (size,) = any_bucket.sizes().values()
        assert size < len(file) + 200
        for person, raw, message in zip(people, raws, added, strict=True):
            assert await raw_of(person, message["id"]) == raw
