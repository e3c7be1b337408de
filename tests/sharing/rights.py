"""Who may do what to a mailbox: every route of REST, and every command of every protocol.

Each row names the least role that may do it. `test_rights.py` tries every row in every role, and
fails when the server has a route or a command that is not here.
"""

from dataclasses import dataclass
from enum import IntEnum, auto


class Role(IntEnum):
    STRANGER = auto()
    FORMER = auto()  # it could send, until a moment ago
    READ = auto()
    ORGANISE = auto()
    SEND = auto()
    OWNER = auto()


ANYONE, _, READ, ORGANISE, SEND, OWNER = Role
NOBODY = OWNER + 1

SECRET = "classified"  # it is in the owner's mail, and in no request

# The first pattern that fits a route counts. Only what no delegate may do is given with a `*`.
ROUTES = {
    "GET /v1/account": READ,
    "GET /v1/mail-apps": READ,
    "GET /v1/mailboxes": READ,
    "GET /v1/addresses": READ,
    "GET /v1/changes": READ,
    "GET /v1/events": READ,
    "GET /v1/landmarks": READ,
    "POST /v1/marks": READ,
    "GET /v1/collections": READ,
    "POST /v1/collections": ORGANISE,
    "PATCH /v1/collections/{}": ORGANISE,
    "DELETE /v1/collections/{}": ORGANISE,
    "GET /v1/messages": READ,
    "GET /v1/messages/{}": READ,
    "GET /v1/messages/{}/attachments/{}": READ,
    "GET /v1/messages/{}/attachments/{}/preview": READ,
    "GET /v1/messages/{}/attachments.zip": READ,
    "GET /v1/messages/{}/sender": READ,
    "GET /v1/messages/{}/rsvp": READ,
    "PUT /v1/messages/{}/rsvp": SEND,
    "POST /v1/messages/{}/unsubscribe": SEND,
    "GET /v1/messages/{}/html": READ,
    "GET /v1/messages/{}/own-addresses": READ,
    "GET /v1/messages/{}/raw": READ,
    "GET /v1/threads": READ,
    "GET /v1/threads/{}": READ,
    "POST /v1/messages": ORGANISE,
    "PATCH /v1/messages/{}": ORGANISE,
    "DELETE /v1/messages/{}": ORGANISE,
    "POST /v1/batch": ORGANISE,
    "GET /v1/tasks": READ,
    "GET /v1/tasks/{}": READ,
    "POST /v1/tasks/{}/undo": ORGANISE,
    "GET /v1/outbox": READ,
    "POST /v1/tasks/{}/retry": SEND,
    "POST /v1/tasks/{}/cancel": SEND,  # of outgoing mail
    "GET /v1/snoozed": READ,
    "POST /v1/snoozed": ORGANISE,
    "POST /v1/snoozed/cancel": ORGANISE,
    "POST /v1/snoozed/wake": ORGANISE,
    "GET /v1/destroyed": READ,
    "GET /v1/destroyed/folders": READ,
    "POST /v1/destroyed/undelete": ORGANISE,
    "POST /v1/destroyed/{}/undelete": ORGANISE,
    "GET /v1/blocked-senders": READ,
    "PUT /v1/blocked-senders/{}": ORGANISE,
    "DELETE /v1/blocked-senders/{}": ORGANISE,
    "GET /v1/image-senders": READ,
    "PUT /v1/image-senders/{}": ORGANISE,
    "DELETE /v1/image-senders/{}": ORGANISE,
    "GET /v1/vacation": READ,
    "PUT /v1/vacation": SEND,
    "POST /v1/uploads": SEND,
    "POST /v1/plain-text": SEND,
    "GET /v1/drafts/{}": READ,
    "POST /v1/drafts": SEND,
    "PUT /v1/drafts/{}": SEND,
    "DELETE /v1/drafts/{}": SEND,
    "POST /v1/send": SEND,
    "POST /v1/send/raw": SEND,
    "GET /v1/scheduled": READ,
    "GET /v1/scheduled/{}": READ,
    "PATCH /v1/scheduled/{}": SEND,
    "POST /v1/scheduled/{}/cancel": SEND,
    "POST /v1/scheduled/{}/send": SEND,
    "PATCH /v1/account": OWNER,
    "POST /v1/account/password": OWNER,
    "POST /v1/destroyed/erase": OWNER,
    "* /v1/app-passwords*": OWNER,
    "* /v1/export*": OWNER,
    "* /v1/factors*": OWNER,
    "* /v1/forward": OWNER,
    "* /v1/imports*": OWNER,
    "* /v1/passkeys*": OWNER,
    "* /v1/rules*": OWNER,
    "* /v1/scripts*": OWNER,
    "* /v1/sessions/current*": OWNER,
    "* /v1/shares*": OWNER,
    "* /v1/sign-ins*": OWNER,
    "* /v1/tokens*": OWNER,
    "* /v1/webhooks*": OWNER,
    "* /v1/admin/*": NOBODY,
}
# These also want a code, a passkey or a provider. It is enough that the owner is asked for that.
WITH_PROOF = ("/v1/factors", "/v1/passkeys", "/v1/sessions/current/")


@dataclass(frozen=True)
class Row:
    """One command, on a connection of its own. It has worked if it is accepted and `shows` that.

    `{box}` is what stands before the names of the owner's folders, `{folder}` is one of those, and
    `{as_owner}` is the actor's own secret in PLAIN, with the owner as whom to act.
    """

    least: int
    command: str
    shows: str = ""
    before: tuple[str, ...] = ()  # these may fail, and a former delegate still has its share
    then: str = ""  # this must work too
    signed_in: bool = True

    @property
    def verb(self):
        first, *rest = self.command.split()
        return f"UID {rest[0]}" if first == "UID" else first


def selected(least, command, shows=""):
    """The folder has one message, which is unread and marked as deleted."""
    return Row(least, command, shows, before=('SELECT "{folder}"',))


def by_number_and_uid(least, command, shows=""):
    return [selected(least, command, shows), selected(least, f"UID {command}", shows)]


NOTE = "{{12+}}\r\nSubject: x\r\n"
WITH_OWN_MAIL = (f"APPEND INBOX {NOTE}", "SELECT INBOX")
IMAP = [
    Row(ANYONE, "STARTTLS", signed_in=False),
    Row(OWNER, 'LOGIN {owner} "{secret}"', signed_in=False),
    Row(OWNER, "AUTHENTICATE PLAIN {as_owner}", signed_in=False),
    *(Row(ANYONE, verb) for verb in ("CAPABILITY", "NAMESPACE", "NOOP", "LOGOUT")),
    Row(ANYONE, "ID NIL"),
    Row(ANYONE, "ENABLE CONDSTORE"),
    *(Row(READ, f'{verb} "" "{{box}}*"', "Archive") for verb in ("LIST", "XLIST", "LSUB")),
    Row(READ, 'STATUS "{folder}" (MESSAGES)', "MESSAGES 1"),
    Row(READ, 'SELECT "{folder}"', "1 EXISTS"),
    Row(READ, 'EXAMINE "{folder}"', "1 EXISTS"),
    Row(READ, 'MYRIGHTS "{folder}"', "lr"),
    Row(READ, 'GETQUOTAROOT "{folder}"', "STORAGE"),
    Row(READ, 'GETQUOTA "{root}"', "STORAGE"),
    Row(READ, 'UNSUBSCRIBE "{folder}"'),
    Row(READ, 'SUBSCRIBE "{folder}"'),
    Row(ORGANISE, 'CREATE "{folder}/Inner"'),
    Row(ORGANISE, 'RENAME "{folder}" "{folder} renamed"'),
    Row(ORGANISE, 'DELETE "{folder}"'),
    Row(ORGANISE, f'APPEND "{{folder}}" {NOTE}'),
    Row(NOBODY, 'SETQUOTA "{root}" (STORAGE 1)'),
    Row(NOBODY, 'GETACL "{folder}"'),
    Row(NOBODY, 'SETACL "{folder}" {actor} lrswi'),
    Row(NOBODY, 'DELETEACL "{folder}" {actor}'),
    Row(NOBODY, 'LISTRIGHTS "{folder}" {actor}'),
    *(selected(READ, verb) for verb in ("CHECK", "UNSELECT")),
    Row(READ, "IDLE\r\nDONE", before=('SELECT "{folder}"',), then="CHECK"),
    *by_number_and_uid(READ, "FETCH 1 BODY[]", SECRET),
    *by_number_and_uid(READ, "SEARCH ALL", "SEARCH 1"),
    *by_number_and_uid(READ, "SORT (DATE) UTF-8 ALL", "SORT 1"),
    *by_number_and_uid(READ, "THREAD REFERENCES UTF-8 ALL", "THREAD (1)"),
    *by_number_and_uid(READ, "COPY 1 INBOX"),
    *by_number_and_uid(ORGANISE, 'COPY 1 "{box}Archive"'),
    *by_number_and_uid(ORGANISE, 'MOVE 1 "{box}Archive"'),
    *by_number_and_uid(ORGANISE, "MOVE 1 INBOX"),
    *by_number_and_uid(ORGANISE, r"STORE 1 +FLAGS (\Flagged)", r"\Flagged"),
    Row(ORGANISE, 'COPY 1 "{folder}"', before=WITH_OWN_MAIL),
    Row(ORGANISE, 'MOVE 1 "{folder}"', before=WITH_OWN_MAIL),
    selected(ORGANISE, "EXPUNGE", "1 EXPUNGE"),
    selected(ORGANISE, "UID EXPUNGE 1", "1 EXPUNGE"),
    selected(READ, "CLOSE"),  # it expunges only for whoever may
]

AS_OWNER = "DATA\r\nFrom: {owner}\r\nTo: {actor}\r\nSubject: Hello\r\n\r\nHello.\r\n."
SUBMISSION = [
    Row(ANYONE, "STARTTLS", signed_in=False),
    Row(OWNER, "AUTH PLAIN {as_owner}", signed_in=False),
    *(Row(ANYONE, f"{verb} app.test") for verb in ("EHLO", "HELO")),
    *(Row(ANYONE, verb) for verb in ("NOOP", "RSET", "QUIT", "VRFY {owner}")),
    Row(ANYONE, "RCPT TO:<{owner}>", before=("MAIL FROM:<{actor}>",)),
    Row(SEND, "MAIL FROM:<{owner}>"),
    Row(SEND, AS_OWNER, before=("MAIL FROM:<{owner}>", "RCPT TO:<{actor}>")),
    Row(SEND, AS_OWNER, before=("MAIL FROM:<{actor}>", "RCPT TO:<{actor}>")),
    Row(SEND, AS_OWNER, before=("MAIL FROM:<>", "RCPT TO:<{actor}>")),
]

# These two cannot name another mailbox, so a delegate gets only its own, which is empty.
POP = [
    Row(ANYONE, "STLS", signed_in=False),
    Row(ANYONE, "USER {owner}", signed_in=False),
    Row(OWNER, "PASS {secret}", before=("USER {owner}",), signed_in=False),
    Row(OWNER, "AUTH PLAIN {as_owner}", signed_in=False),
    *(Row(ANYONE, verb) for verb in ("CAPA", "NOOP", "RSET", "QUIT")),
    Row(OWNER, "STAT", "+OK 1 "),
    Row(OWNER, "LIST 1"),
    Row(OWNER, "UIDL 1"),
    Row(OWNER, "TOP 1 0", SECRET),
    Row(OWNER, "RETR 1", SECRET),
    Row(OWNER, "DELE 1", then="QUIT"),
]

MANAGESIEVE = [
    Row(ANYONE, "STARTTLS", signed_in=False),
    Row(OWNER, 'AUTHENTICATE "PLAIN" "{as_owner}"', signed_in=False),
    *(Row(ANYONE, verb) for verb in ("CAPABILITY", "NOOP", "UNAUTHENTICATE", "LOGOUT")),
    Row(ANYONE, 'HAVESPACE "new" 5'),
    Row(ANYONE, 'CHECKSCRIPT "keep;"'),
    Row(OWNER, "LISTSCRIPTS", "team"),
    Row(OWNER, 'GETSCRIPT "team"', SECRET),
    Row(OWNER, 'PUTSCRIPT "new" "keep;"', "team", then="LISTSCRIPTS"),
    Row(OWNER, 'SETACTIVE "team"', then='SETACTIVE ""'),
    Row(OWNER, 'RENAMESCRIPT "team" "crew"', then='RENAMESCRIPT "crew" "team"'),
    Row(OWNER, 'DELETESCRIPT "team"'),
]
