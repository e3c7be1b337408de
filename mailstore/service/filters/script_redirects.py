"""Where an account's scripts could redirect mail to, as far as reading them can tell."""

from collections.abc import Mapping
from contextlib import suppress
from hashlib import blake2b

from mailstore import sieve
from mailstore.mail.model.filters import Filters

Includes = Mapping[sieve.Include, sieve.Script]


def possible(filters: Filters, shared: Includes) -> list[str]:
    """By the active script and all that it includes, whichever tests the mail passes.

    An address that is built from variables cannot be known, and any of those scripts may set them.
    It is listed as a phrase that changes with their text, so that each edit is a new forward.
    """
    running = _running(filters, shared)
    found = [address for script in running.values() for address in script.redirects]
    own = [each for each in filters.scripts if sieve.Include(each.name, personal=True) in running]
    version = blake2b(ascii((filters.active, own)).encode(), digest_size=16).hexdigest()
    unknown = f"an address that the script builds from variables (version {version})"
    return [unknown if address is None else address for address in found]


def deciding(filters: Filters, shared: Includes) -> list[str]:
    """The texts that decide which mail is redirected, with the active script's first."""
    own = (filters.script(each.name) for each in _running(filters, shared) if each.personal)
    return [script.source for script in own if script]


def _running(filters: Filters, shared: Includes) -> Includes:
    """One of the operator's `shared` scripts may in turn include one of the account's."""
    waiting = [] if filters.active is None else [sieve.Include(filters.active, personal=True)]
    running, met = dict[sieve.Include, sieve.Script](), set(waiting)
    while waiting:
        wanted = waiting.pop()
        if script := _compiled(filters, wanted.name) if wanted.personal else shared.get(wanted):
            running[wanted] = script
            waiting += [each for each in script.includes if each not in met]
            met.update(script.includes)
    return running


def _compiled(filters: Filters, name: str) -> sieve.Script | None:
    """A script that is missing, or that does not compile, does nothing."""
    with suppress(sieve.ScriptError):
        if stored := filters.script(name):
            return sieve.compile_script(stored.source)
    return None
