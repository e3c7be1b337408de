"""LIST with its options (RFC 9051 section 6.3.9, RFC 5258), and the older LSUB and XLIST."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from mailstore.imap.commands import status
from mailstore.imap.state import hierarchy
from mailstore.imap.state.hierarchy import Hierarchy, Listed
from mailstore.imap.state.lookup import Found
from mailstore.imap.state.session import Session
from mailstore.imap.syntax import limits, names
from mailstore.imap.syntax.command import Command
from mailstore.imap.syntax.patterns import Patterns
from mailstore.imap.syntax.status import Bad, No
from mailstore.mail.model.folder_names import SEPARATOR, SPECIAL_USES, name_of
from mailstore.mail.model.folders import Path
from mailstore.mail.model.values import INBOX, SPAM
from mailstore.offloading import offload

_XLIST_USES = SPECIAL_USES | {INBOX: r"\Inbox", SPAM: r"\Spam \Junk"}
_SELECTIONS = {"SUBSCRIBED", "REMOTE", "RECURSIVEMATCH", "SPECIAL-USE"}
_RETURNS = {"SUBSCRIBED", "CHILDREN", "SPECIAL-USE"}  # the last two are always returned


class _Request(NamedTuple):
    selections: set[str]
    reference: bytes
    patterns: list[bytes]
    returns: dict[str, list[str]]  # with the items of STATUS


async def list_folders(session: Session, command: Command) -> None:
    request = _read_request(command)
    if request == _Request(set(), request.reference, [b""], {}):  # it asks for the separator
        session.wire.untagged(_response(command.name, [r"\Noselect"], b'""'))
        return
    by_subscription = "SUBSCRIBED" in request.selections
    shows_subscriptions = by_subscription or "SUBSCRIBED" in request.returns
    patterns = _patterns(session, request)
    known = await hierarchy.load(session, patterns, by_subscription=by_subscription)
    chosen = known.subscribed if by_subscription else set(known.names)
    if "SPECIAL-USE" in request.selections:
        chosen = chosen & {at for at, one in known.names.items() if one and one.use in SPECIAL_USES}
    above = _ancestors(chosen) if "RECURSIVEMATCH" in request.selections else set()
    uses = _XLIST_USES if command.name == "XLIST" else SPECIAL_USES

    matching = await _matching(session, patterns, known, chosen | above)
    shown = chosen | _stand_ins(chosen, matching) if above else chosen
    for path in filter(shown.__contains__, matching):
        listed, name = known.names.get(path), session.encode_path(path)
        attributes = _attributes(listed, uses) if path in known.names else [r"\NonExistent"]
        if shows_subscriptions and path in known.subscribed:
            attributes.append(r"\Subscribed")
        child_info = b' ("CHILDINFO" ("SUBSCRIBED"))' if path in above else b""
        session.wire.untagged(_response(command.name, attributes, name) + child_info)
        if listed and path in chosen and (items := request.returns.get("STATUS")):
            access, folder, head, _ = listed
            await status.send_status(session, name, access, folder, head, items)
        await session.wire.pace()


async def list_subscriptions(session: Session, command: Command) -> None:
    """LSUB (RFC 3501 section 6.3.9)."""
    request = _Request(set(), command.space().astring(), [command.space().pattern()], {})
    command.end()
    patterns = _patterns(session, request)
    known = await hierarchy.load(session, patterns, by_subscription=True)
    subscribed = known.subscribed
    matching = await _matching(session, patterns, known, subscribed | _ancestors(subscribed))
    stand_ins = _stand_ins(subscribed, matching) if b"%" in request.patterns[0] else ()
    for path in matching:
        if path in subscribed:
            listed = known.names.get(path)
            attributes = _attributes(listed, SPECIAL_USES) if listed else []
        elif path in stand_ins:
            attributes = [r"\Noselect"]
        else:
            continue
        session.wire.untagged(_response("LSUB", attributes, session.encode_path(path)))
        await session.wire.pace()


def describe(session: Session, found: Found) -> bytes:
    """The LIST response for one folder."""
    every = hierarchy.folders_of(found.access, found.tree)
    path, listed = next((path, each) for path, each in every if each.folder is found.folder)
    return _response("LIST", _attributes(listed, SPECIAL_USES), session.encode_path(path))


def _read_request(command: Command) -> _Request:
    selections, returns = set(), {}
    if command.space().sees(b"("):
        selections = set(command.list_of(command.word, may_be_empty=True))
        command.space()
    reference = command.astring()
    is_list = command.space().sees(b"(")
    patterns = command.list_of(command.pattern) if is_list else [command.pattern()]
    if command.takes(b" RETURN "):
        returns = dict(command.list_of(lambda: _read_return(command), may_be_empty=True))
    command.end()
    if unknown := selections - _SELECTIONS:
        raise Bad(f"There is no selection option {min(unknown)}.")
    if "RECURSIVEMATCH" in selections and "SUBSCRIBED" not in selections:
        raise Bad("RECURSIVEMATCH needs SUBSCRIBED.")
    return _Request(selections, reference, patterns, returns)


def _read_return(command: Command) -> tuple[str, list[str]]:
    option = command.word()
    if option == "STATUS":
        return option, status.read_items(command.space())
    if option not in _RETURNS:
        raise Bad(f"There is no return option {option}.")
    return option, []


def _stand_ins(chosen: set[Path], matching: list[Path]) -> set[Path]:
    """The folders above those that the patterns do not reach (RFC 5258 section 3.5)."""
    return _ancestors(chosen.difference(matching))


def _ancestors(paths: Iterable[Path]) -> set[Path]:
    found: set[Path] = set()
    for path in paths:
        while (path := path[:-1]) and path not in found:
            found.add(path)
    return found


def _patterns(session: Session, request: _Request) -> Patterns:
    if sum(len(request.reference) + len(p) + 1 for p in request.patterns) > limits.PATTERN_BYTES:
        raise No(f"The patterns may have {limits.PATTERN_BYTES} bytes.", "LIMIT")
    patterns = []
    for pattern in filter(None, request.patterns):
        with suppress(No):  # what can be no name matches none (RFC 9051 section 6.3.9)
            patterns.append(names.decode(request.reference + pattern, utf8=session.utf8))
    return Patterns(patterns)


async def _matching(
    session: Session, patterns: Patterns, known: Hierarchy, paths: set[Path]
) -> list[Path]:
    """In the order of the hierarchy, and then those that name no folder."""
    ordered = [path for path in known.names if path in paths] + sorted(paths - known.names.keys())
    if patterns.match_everything:
        return ordered

    def match() -> list[Path]:
        return [path for path in ordered if patterns.match(name_of(path))]

    # A name costs about as much to match as this many bytes of mail do to parse.
    return await offload(session.access.account.id, 256 * len(ordered), match)


def _attributes(listed: Listed | None, uses: dict[int, str]) -> list[str]:
    if listed is None:
        return [r"\Noselect", r"\HasChildren"]
    children = r"\HasChildren" if listed.has_children else r"\HasNoChildren"
    return [children, uses[listed.use]] if listed.use in uses else [children]


def _response(word: str, attributes: list[str], name: bytes) -> bytes:
    return f'{word} ({" ".join(attributes)}) "{SEPARATOR}" '.encode() + name
