"""The relay, which takes all mail and notes whom it was for."""

from email.parser import BytesHeaderParser

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, Envelope, Session

from loadtest.faults.automatic.history import Post
from loadtest.faults.process import PATIENCE
from loadtest.faults.servers import RELAY_PORT


class Relay:
    def __init__(self) -> None:
        self.posts: list[Post] = []

    def start(self) -> None:
        """In a thread, which ends with the process."""
        Controller(
            self, "127.0.0.1", RELAY_PORT, server_hostname="relay.test", ready_timeout=PATIENCE
        ).start()

    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:
        header = BytesHeaderParser().parsebytes(envelope.original_content or b"")
        message_id = str(header["Message-ID"]).strip("<> \r\n")
        self.posts += [Post(recipient, message_id) for recipient in envelope.rcpt_tos]
        return "250 OK"
