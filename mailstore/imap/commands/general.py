"""The commands that concern no folder."""

from mailstore.imap.capabilities import capabilities
from mailstore.imap.state.session import Session, State
from mailstore.imap.syntax.command import Command
from mailstore.imap.syntax.namespaces import OTHER_USERS
from mailstore.imap.syntax.status import Bad, Bye
from mailstore.mail.model.folder_names import SEPARATOR


async def capability(session: Session, command: Command) -> None:
    command.end()
    session.wire.untagged(capabilities(session).encode())


async def noop(session: Session, command: Command) -> None:
    """Also CHECK, since whatever has been acknowledged is stored."""
    command.end()


async def logout(session: Session, command: Command) -> None:
    command.end()
    session.wire.untagged(Bye("Goodbye."))
    session.state = State.LOGOUT


async def identify(session: Session, command: Command) -> None:
    """ID (RFC 2971). What a client says of itself changes nothing."""
    if not command.space().takes_word("NIL"):
        fields = command.list_of(command.nstring, may_be_empty=True)
        if len(fields) % 2:
            raise Bad("Each field needs a value.")
    command.end()
    session.wire.untagged(b'ID ("name" "mailstore")')


async def namespace(session: Session, command: Command) -> None:
    command.end()
    own, others = (f'(("{prefix}" "{SEPARATOR}"))' for prefix in ("", OTHER_USERS + SEPARATOR))
    session.wire.untagged(f"NAMESPACE {own} {others} NIL".encode())


async def enable(session: Session, command: Command) -> None:
    """RFC 5161. An unknown extension is passed over."""
    asked = command.space().several(command.word)
    command.end()
    known = {name.upper(): name for name in ("IMAP4rev2", "UTF8=ACCEPT", "CONDSTORE", "QRESYNC")}
    enabled = [known[name] for name in dict.fromkeys(asked) if name in known]
    session.wire.untagged(" ".join(["ENABLED", *enabled]).encode())
    session.rev2 |= "IMAP4rev2" in enabled
    session.utf8 |= "UTF8=ACCEPT" in enabled or session.rev2
    session.qresync |= "QRESYNC" in enabled
    if "CONDSTORE" in enabled or session.qresync:
        session.enable_condstore()
