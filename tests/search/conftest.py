import pytest

from mailstore.search.indexing.upkeep import Sizes
from tests.support.api import TINY, running_site

SMALL = Sizes(steps=(2, 4, 8, 32), tail_weight=4_000, built_weight=20_000)


@pytest.fixture
async def site(engine):
    """Its runs are so small that a few messages make it build and merge them."""
    async with running_site(engine, tuning=TINY) as site:
        site.indexer = site.service.indexer
        site.indexer.sizes, site.indexer.delay, site.indexer.grace = SMALL, 0, 0
        yield site


async def found(person, q, **params):
    """The subjects of the results, sorted."""
    return sorted(item["subject"] for item in await person.walk(q=q, **params))
