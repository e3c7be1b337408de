"""LIST with its options (RFC 9051 section 6.3.9, RFC 5258), and the older LSUB and XLIST."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from mailstore.imap.commands import status
from mailstore.imap.state.session import Session
from mailstore.imap.syntax import limits, names
from mailstore.imap.syntax.command import Command
from mailstore.imap.syntax.patterns import Patterns
from mailstore.imap.syntax.status import Bad, No
from mailstore.mail.model.folder_names import SEPARATOR, SPECIAL_USES, name_of
from mailstore.mail.model.folders import FolderTree, Path
from mailstore.mail.model.values import INBOX, SPAM, Collection
from mailstore.offloading import offload
from mailstore.service import folders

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
    tree = await folders.tree(session.access)
    by_subscription = "SUBSCRIBED" in request.selections
    shows_subscriptions = by_subscription or "SUBSCRIBED" in request.returns
    subscribed = await _subscribed(session, tree, with_strays=by_subscription)
    chosen = subscribed if by_subscription else set(tree.folders)
    if "SPECIAL-USE" in request.selections:
        chosen = chosen & {path for path, f in tree.folders.items() if f.number in SPECIAL_USES}
    above = _ancestors(chosen) if "RECURSIVEMATCH" in request.selections else set()
    parents = {folder.parent for folder in tree.folders.values()}
    uses = _XLIST_USES if command.name == "XLIST" else SPECIAL_USES

    matching = await _matching(session, request, tree, chosen | above)
    shown = chosen | _stand_ins(chosen, matching) if above else chosen
    for path in filter(shown.__contains__, matching):
        folder, name = tree.folders.get(path), session.encode_path(path)
        attributes = _attributes(folder, parents, uses) if folder else [r"\NonExistent"]
        if shows_subscriptions and path in subscribed:
            attributes.append(r"\Subscribed")
        child_info = b' ("CHILDINFO" ("SUBSCRIBED"))' if path in above else b""
        session.wire.untagged(_response(command.name, attributes, name) + child_info)
        if folder and path in chosen and (items := request.returns.get("STATUS")):
            await status.send_status(session, name, folder, tree.head, items)
        await session.wire.pace()


async def list_subscriptions(session: Session, command: Command) -> None:
    """LSUB (RFC 3501 section 6.3.9)."""
    request = _Request(set(), command.space().astring(), [command.space().pattern()], {})
    command.end()
    tree = await folders.tree(session.access)
    subscribed = await _subscribed(session, tree, with_strays=True)
    matching = await _matching(session, request, tree, subscribed | _ancestors(subscribed))
    stand_ins = _stand_ins(subscribed, matching) if b"%" in request.patterns[0] else ()
    parents = {folder.parent for folder in tree.folders.values()}
    for path in matching:
        if path in subscribed:
            folder = tree.folders.get(path)
            attributes = _attributes(folder, parents, SPECIAL_USES) if folder else []
        elif path in stand_ins:
            attributes = [r"\Noselect"]
        else:
            continue
        session.wire.untagged(_response("LSUB", attributes, session.encode_path(path)))
        await session.wire.pace()


def describe(session: Session, tree: FolderTree, folder: Collection) -> bytes:
    """The LIST response for one folder."""
    path = next(path for path, each in tree.folders.items() if each is folder)
    attributes = _attributes(folder, {f.parent for f in tree.folders.values()}, SPECIAL_USES)
    return _response("LIST", attributes, session.encode_path(path))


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


async def _subscribed(session: Session, tree: FolderTree, *, with_strays: bool) -> set[Path]:
    strays = await folders.stray_subscriptions(session.access) if with_strays else []
    # An import or REST may since have made the folder, and then its own subscription counts.
    missing = {path for path in strays if path not in tree.folders}
    return missing | {path for path, folder in tree.folders.items() if folder.subscribed}


def _stand_ins(chosen: set[Path], matching: list[Path]) -> set[Path]:
    """The folders above those that the patterns do not reach (RFC 5258 section 3.5)."""
    return _ancestors(chosen.difference(matching))


def _ancestors(paths: Iterable[Path]) -> set[Path]:
    found: set[Path] = set()
    for path in paths:
        while (path := path[:-1]) and path not in found:
            found.add(path)
    return found


async def _matching(
    session: Session, request: _Request, tree: FolderTree, paths: set[Path]
) -> list[Path]:
    """In the order of the tree, and then those that name no folder."""
    if sum(len(request.reference) + len(p) + 1 for p in request.patterns) > limits.PATTERN_BYTES:
        raise No(f"The patterns may have {limits.PATTERN_BYTES} bytes.", "LIMIT")
    patterns = []
    for pattern in filter(None, request.patterns):
        with suppress(No):  # what can be no name matches none (RFC 9051 section 6.3.9)
            patterns.append(names.decode(request.reference + pattern, utf8=session.utf8))
    ordered = [path for path in tree.folders if path in paths] + sorted(paths - tree.folders.keys())
    if "*" in patterns:
        return ordered

    def match() -> list[Path]:
        automaton = Patterns(patterns)
        return [path for path in ordered if automaton.match(name_of(path))]

    # A name costs about as much to match as this many bytes of mail do to parse.
    return await offload(session.access.account.id, 256 * len(ordered), match)


def _attributes(folder: Collection, parents: set[int], uses: dict[int, str]) -> list[str]:
    children = r"\HasChildren" if folder.number in parents else r"\HasNoChildren"
    return [children, uses[folder.number]] if folder.number in uses else [children]


def _response(word: str, attributes: list[str], name: bytes) -> bytes:
    return f'{word} ({" ".join(attributes)}) "{SEPARATOR}" '.encode() + name
