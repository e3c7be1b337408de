"""`mailstore serve` as the harness runs it: `python -m loadtest.faults.serve SABOTAGE OPTIONS…`.

A kill at a random moment seldom falls between a commit's point and its batch, where it matters
most. So this server can be asked to die, or to freeze, just there.
"""

import signal
import sys
import threading
from contextlib import suppress
from functools import partial
from typing import Any
from unittest.mock import patch

from loadtest.faults import sabotage
from mailstore.cli.main import main
from mailstore.engines.cassandra.engine import CassandraEngine
from mailstore.mail.storage.worker import Tuning, Worker

DIE_IN_A_COMMIT, FREEZE_IN_A_COMMIT = signal.SIGUSR1, signal.SIGUSR2

_WITHOUT_A_COMMIT_SECONDS = 4  # there may be no quorum to commit with
_SEGMENT_SIZE = 16  # so that a few dozen messages are enough for splits and rewrites


def _lay_traps() -> None:
    armed: list[int] = []
    apply = CassandraEngine.apply

    def spring() -> None:
        with suppress(IndexError):
            signal.raise_signal(armed.pop())

    def arm(effect: int, *_: object) -> None:
        armed.append(effect)
        threading.Timer(_WITHOUT_A_COMMIT_SECONDS, spring).start()

    async def trapped_apply(*args: Any, **options: Any) -> None:
        spring()
        await apply(*args, **options)

    signal.signal(DIE_IN_A_COMMIT, partial(arm, signal.SIGKILL))
    signal.signal(FREEZE_IN_A_COMMIT, partial(arm, signal.SIGSTOP))
    patch.object(CassandraEngine, "apply", trapped_apply).start()


if __name__ == "__main__":
    _lay_traps()
    if sys.argv[1]:
        sabotage.commit(sabotage.Sabotage(sys.argv[1]))
    tuning = Tuning(segment_size=_SEGMENT_SIZE, strip_size=4)
    patch("mailstore.server.wiring.Worker", partial(Worker, tuning=tuning)).start()
    # Under libfaketime 0.9.10, `time.sleep` fails with EINVAL, and the driver calls it.
    patch("time.sleep", threading.Event().wait).start()
    sys.argv[1] = "serve"
    main()
