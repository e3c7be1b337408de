"""The operator's Sieve scripts and an account's: compiling them once, and running them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from mailstore import sieve
from mailstore.errors import InvalidRequest
from mailstore.mail.model.filters import Filters
from mailstore.mail.model.folders import FolderTree, tree_of
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.catalog import all_collections
from mailstore.mail.storage.worker import AccountStore
from mailstore.offloading import ON_THE_LOOP_BYTES, offload
from mailstore.service.delivery.arrivals import Incoming
from mailstore.service.delivery.folder_lookup import Folders

SUFFIX = ".sieve"

_WORK_PER_BYTE = 8  # of a script, against a byte of mail
_MEMORY_PER_BYTE = 40
# With these, the work of a run does not follow from the sizes of the script and the message.
_COSTLY = frozenset({"body", "regex", "variables", "include"})

Includes = Mapping[sieve.Include, sieve.Script]


@dataclass(frozen=True, slots=True)
class Program:
    """A script, with those that it may include."""

    script: sieve.Script
    includes: Includes
    size: int  # of its own source


@dataclass(frozen=True, slots=True)
class OperatorScripts:
    before: Program | None = None  # runs before every account's filters
    shared: Includes = field(default_factory=dict)  # for `include :global`


def load_operator_scripts(before: str | None, directory: str | None) -> OperatorScripts:
    """Refuses a script that has an error, with its file and line."""
    if directory and not Path(directory).is_dir():
        raise InvalidRequest(f"--sieve-global names {directory}, which is not a directory.")
    files = sorted(Path(directory).glob(f"*{SUFFIX}")) if directory else []
    shared = {sieve.Include(file.stem, personal=False): _compile_file(file)[0] for file in files}
    if not before:
        return OperatorScripts(None, shared)
    script, size = _compile_file(Path(before))
    return OperatorScripts(Program(script, shared, size), shared)


async def active_program(
    store: AccountStore, filters: Filters, revision: int, operator: OperatorScripts
) -> Program | str | None:
    """The account's own, if it has one. If that cannot be compiled, the reason."""
    if filters.script(filters.active) is None:
        return None
    cache, key = store.worker.cache, ("sieve", store.account, revision)
    program: Program | str | None = cache.get(key)
    if program is None:
        size = sum(len(script.source) for script in filters.scripts)
        work = partial(_compile_own, filters, operator.shared)
        program = await offload(store.account, size * _WORK_PER_BYTE, work)
        cache.put(key, program, size * _MEMORY_PER_BYTE)
    return program


class Runs:
    """Runs scripts on one message. It reads the account's folders only if one asks for them."""

    def __init__(self, store: AccountStore, incoming: Incoming, seen: frozenset[str]) -> None:
        self._store, self._incoming, self._seen = store, incoming, seen
        self._tree: FolderTree | None = None

    async def run(self, program: Program) -> sieve.Outcome:
        arrival, folders = self._incoming.arrival, Folders(self._tree)
        envelope = sieve.Envelope(arrival.sender, arrival.recipient)
        account = sieve.Account(folders, self._seen)
        work = partial(
            sieve.run, program.script, self._message, envelope, account, program.includes
        )
        size = len(self._incoming.stored) + program.size * _WORK_PER_BYTE
        if program.script.extensions & _COSTLY:
            size += ON_THE_LOOP_BYTES
        outcome = await offload(self._store.account, size, work)
        if not folders.was_missed:
            return outcome
        self._tree = tree_of(*await read(self._store, all_collections))
        return await self.run(program)

    @cached_property
    def _message(self) -> sieve.Message:
        return sieve.Message(self._incoming.stored)


def _compile_file(file: Path) -> tuple[sieve.Script, int]:
    try:
        source = file.read_bytes()
        return sieve.compile_script(source), len(source)
    except OSError as error:
        raise InvalidRequest(f"{file} cannot be read: {error.strerror}.") from None
    except sieve.ScriptError as error:
        raise InvalidRequest(f"{file}, {error}") from None


def _compile_own(filters: Filters, shared: Includes) -> Program | str:
    sources = {script.name: script.source for script in filters.scripts}
    assert filters.active is not None
    own: dict[sieve.Include, sieve.Script] = {}
    waiting = [active := sieve.Include(filters.active, personal=True)]
    waiting += [each for script in shared.values() for each in script.includes]
    while waiting:
        wanted = waiting.pop()
        if wanted.personal and wanted.name in sources and wanted not in own:
            try:
                own[wanted] = sieve.compile_script(sources[wanted.name])
            except sieve.ScriptError as error:
                return f'line {error.line} of "{wanted.name}": {error.reason}'
            waiting += own[wanted].includes
    return Program(own[active], {**shared, **own}, len(sources[active.name]))
