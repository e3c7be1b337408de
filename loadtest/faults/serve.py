"""`mailstore serve` as the harness runs it: `python -m loadtest.faults.serve SABOTAGE OPTIONS…`."""

import sys
import threading
from functools import partial
from unittest.mock import patch

from loadtest.faults import sabotage
from loadtest.faults.traps import Trap
from mailstore.cli.main import main
from mailstore.engines.connect import open_engine
from mailstore.mail.storage.worker import Tuning, Worker

_SEGMENT_SIZE = 16  # so that a few dozen messages are enough for splits and rewrites


if __name__ == "__main__":
    patch("mailstore.server.wiring.open_engine", Trap().around(open_engine)).start()
    if sys.argv[1]:
        sabotage.commit(sabotage.Sabotage(sys.argv[1]))
    tuning = Tuning(segment_size=_SEGMENT_SIZE, strip_size=4)
    patch("mailstore.server.wiring.Worker", partial(Worker, tuning=tuning)).start()
    # Under libfaketime 0.9.10, `time.sleep` fails with EINVAL, and the driver calls it.
    patch("time.sleep", threading.Event().wait).start()
    sys.argv[1] = "serve"
    main()
