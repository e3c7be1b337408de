"""Email/set. All of a call's updates share commits, and so do all of its destructions."""

from collections.abc import Iterator
from functools import partial

from mailstore.jmap.call import Call
from mailstore.jmap.email import adding, getting
from mailstore.jmap.email.ids import find_email, id_of_step
from mailstore.jmap.email.revisions import MUTABLE, refusal_for, revision_of
from mailstore.jmap.errors import Json, MethodError, invalid_properties, not_found
from mailstore.jmap.standard.patches import changes_in
from mailstore.jmap.standard.setting import Logged, Outcome, Set
from mailstore.jmap.values import arguments_as
from mailstore.service.mirroring import filing
from mailstore.service.mirroring.finding import InThread
from mailstore.service.mirroring.history import Kind


async def set_(call: Call, arguments: Json) -> Json:
    given = arguments_as(Set, arguments)
    logged = await Logged.begin(call, Kind.MESSAGES, given.if_in_state)
    outcome = logged.outcome
    await outcome.create_each(given.create, partial(adding.create, outcome))
    await _update(outcome, given.updates(call))
    await _destroy(outcome, given.destroys(call))
    return await logged.states(partial(id_of_step, call.access.ids)) | outcome.response()


async def _update(outcome: Outcome, patches: dict[str, Json]) -> None:
    call, named, revisions = outcome.call, {}, {}
    for id, message in _named(outcome, "updated", list(patches)).items():
        with outcome.attempt("updated", id):
            await _require_unchanged(call, id, patches[id])
            revisions[message[0]], named[id] = revision_of(call, patches[id]), message
    if named:
        with outcome.attempt("updated", *named):
            threads = dict(named.values())
            refusals = await filing.revise(call.access, threads, revisions, outcome.condition)
            outcome.updated |= dict.fromkeys(_succeeded(outcome, "updated", named, refusals))


async def _destroy(outcome: Outcome, ids: list[str]) -> None:
    if named := _named(outcome, "destroyed", ids):
        with outcome.attempt("destroyed", *named):
            threads = dict(named.values())
            refusals = await filing.destroy(outcome.call.access, threads, outcome.condition)
            outcome.destroyed += _succeeded(outcome, "destroyed", named, refusals)


def _named(outcome: Outcome, what: str, ids: list[str]) -> dict[str, InThread]:
    """A merge leads to an older thread, so of two ids of one message only that can be its own."""
    found = {id: message for id in ids if (message := find_email(outcome.call.access.ids, id))}
    oldest = dict(sorted(found.values(), reverse=True))
    named = {id: message for id, message in found.items() if oldest[message[0]] == message[1]}
    outcome.refused[what] |= {id: not_found().json for id in ids if id not in named}
    return named


def _succeeded(
    outcome: Outcome, what: str, named: dict[str, InThread], refusals: filing.Refusals
) -> Iterator[str]:
    for id, (number, _) in named.items():
        if number in refusals:
            outcome.refused[what][id] = refusal_for(refusals[number]).json
        else:
            yield id


async def _require_unchanged(call: Call, id: str, patch: Json) -> None:
    """A patch may repeat what cannot change."""
    if rest := {path: it for path, it in patch.items() if path.partition("/")[0] not in MUTABLE}:
        names = list({path.partition("/")[0] for path in rest})
        try:
            found = (await getting.get(call, {"ids": [id], "properties": names}))["list"]
        except MethodError:
            raise invalid_properties("There is no such property.", *names) from None
        if not found:
            raise not_found()
        changes_in(rest, found[0], ())
