"""What Sieve's `duplicate` test has seen (RFC 7352).

Scripts first run as if nothing had been seen. The delivery's commit then finds out, and has them
run again if that was wrong. So of two copies that arrive together, exactly one is the duplicate.
"""

from collections.abc import Iterable

from mailstore.mail.commit.plan import Plan
from mailstore.schema.tables.filters import SIGHTINGS
from mailstore.sieve import Sighting
from mailstore.sieve.limits import MAX_DUPLICATE_SECONDS


async def seen_among(plan: Plan, sightings: Iterable[Sighting]) -> frozenset[str]:
    rows = await plan.rows(SIGHTINGS, [(each.key,) for each in sightings])
    return frozenset(key for key, expires_at in rows.values() if expires_at > plan.now)


def note(plan: Plan, sightings: Iterable[Sighting], seen: frozenset[str]) -> None:
    for each in sightings:
        if each.seconds and (each.refresh or each.key not in seen):
            plan.put(SIGHTINGS, (each.key, plan.now + each.seconds), ttl=MAX_DUPLICATE_SECONDS)
