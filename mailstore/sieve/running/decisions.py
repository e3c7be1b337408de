"""How the actions of a run add up (RFC 5228 section 2.10)."""

from collections.abc import Hashable
from dataclasses import replace

from mailstore.sieve.actions import Action, Discard, FileInto, Keep, Redirect, Reject, Vacation
from mailstore.sieve.errors import Fault
from mailstore.sieve.limits import MAX_ACTIONS, MAX_REDIRECTS


class Decisions:
    def __init__(self) -> None:
        self._actions: dict[Hashable, Action] = {}
        self._keeps = True

    def add(self, action: Action, *, cancels_keep: bool = True) -> None:
        """A repeated action stays in its place, with the later flags (RFC 5232 section 3)."""
        identity = _identity(action)
        earlier = self._actions.get(identity)
        if earlier is None:
            self._check_new(action)
        elif isinstance(action, Reject | Vacation):
            raise Fault(f"{_name(action)} may be used only once for a message")
        elif isinstance(action, FileInto) and isinstance(earlier, FileInto):
            action = replace(action, create=action.create or earlier.create)
        elif isinstance(action, Redirect):
            action = earlier
        self._actions[identity] = action
        self._keeps = self._keeps and not cancels_keep

    def actions(self, flags: tuple[str, ...]) -> tuple[Action, ...]:
        """`flags` are for the implicit keep."""
        implicit = [Keep(flags, implicit=True)] if self._keeps else []
        return (*self._actions.values(), *implicit)

    def _check_new(self, action: Action) -> None:
        earlier = self._actions.values()
        if len(earlier) >= MAX_ACTIONS:
            raise Fault(f"a message may have at most {MAX_ACTIONS} actions")
        redirects = sum(isinstance(other, Redirect) for other in earlier)
        if isinstance(action, Redirect) and redirects >= MAX_REDIRECTS:
            raise Fault(f"a message may be redirected to at most {MAX_REDIRECTS} addresses")
        for other in earlier:  # RFC 5429 section 2.4
            kinds = {type(action), type(other)}
            if Reject in kinds and Discard not in kinds:
                raise Fault(f"{_name(action)} cannot be used together with {_name(other)}")


def _identity(action: Action) -> Hashable:
    if isinstance(action, FileInto):
        return action.folder, action.special_use
    if isinstance(action, Redirect):
        local, _, domain = action.address.rpartition("@")
        return f"{local}@{domain.lower()}"
    return _name(action)


def _name(action: Action) -> str:
    return f'"{type(action).__name__.lower()}"'
