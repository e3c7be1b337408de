"""What the server says that it can do."""

from mailstore.connections import sasl
from mailstore.imap.state.session import Session, State
from mailstore.imap.syntax import limits

_ALWAYS = "IMAP4rev1 IMAP4rev2 ENABLE ID IDLE LITERAL+ SASL-IR"
_MECHANISMS = " ".join(f"AUTH={mechanism}" for mechanism in sasl.MECHANISMS)
_SIGNED_IN = (
    "NAMESPACE ACL RIGHTS=texk UNSELECT UIDPLUS MOVE CONDSTORE QRESYNC UTF8=ACCEPT "
    "CHILDREN LIST-EXTENDED LIST-STATUS SPECIAL-USE XLIST STATUS=SIZE QUOTA QUOTA=RES-STORAGE "
    f"MULTIAPPEND APPENDLIMIT={limits.SIGNED_IN.message_bytes} BINARY PREVIEW "
    "ESEARCH SEARCHRES WITHIN PARTIAL SORT SORT=DISPLAY ESORT "
    "THREAD=REFERENCES THREAD=ORDEREDSUBJECT"
)


def capabilities(session: Session) -> str:
    """As a response, or as a response code."""
    connection, offered = session.wire.connection, ["CAPABILITY", _ALWAYS]
    if session.state is not State.NOT_AUTHENTICATED:
        return " ".join([*offered, _SIGNED_IN])
    if connection.can_start_tls:
        offered.append("STARTTLS")
    offered.append(_MECHANISMS if connection.takes_password else "LOGINDISABLED")
    return " ".join(offered)
