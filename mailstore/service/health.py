"""Whether a worker can serve."""

import asyncio

from mailstore.schema.tables.mail import HEADS
from mailstore.service.core import Service

# In a large ring, two lost nodes can hold any one partition. That must not unready every server.
_PROBES = ("nobody", "no one", "none")


async def require_ready(service: Service) -> None:
    """The store must answer at the lower of the two levels, and have room for new mail."""
    worker = service.worker
    level = min(worker.read_level, worker.write_level, key=worker.engine.replicas.needed)
    reads = (worker.engine.get(HEADS, probe, level=level, columns=("seq",)) for probe in _PROBES)
    answers = await asyncio.gather(*reads, return_exceptions=True)
    failures = [answer for answer in answers if isinstance(answer, BaseException)]
    if len(failures) == len(_PROBES):
        raise failures[0]
    await worker.engine.require_room()
