"""Messages a second over LMTP, one to a transaction."""

import secrets
import smtplib
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor


def rate(port: int, recipient: str, mail: Sequence[bytes], connections: int) -> float:
    def deliver(share: Sequence[bytes]) -> None:
        with smtplib.LMTP("127.0.0.1", port, local_hostname="loadtest", timeout=60) as lmtp:
            for raw in share:
                lmtp.sendmail("post@example.com", [recipient], raw)

    # mailstore would keep only one of two equal messages.
    unique = [b"X-Run: %b\r\n%b" % (secrets.token_hex(8).encode(), raw) for raw in mail]
    with ThreadPoolExecutor(connections) as threads:
        start = time.perf_counter()
        list(threads.map(deliver, (unique[first::connections] for first in range(connections))))
        return len(mail) / (time.perf_counter() - start)
