"""The folders and tags that a stored query names, so that it keeps its meaning through renames."""

from collections.abc import Iterator, Mapping, Sequence

from mailstore.mail.model.filters import Named
from mailstore.mail.model.ids import Ids
from mailstore.mail.model.values import Collection
from mailstore.search.query import language
from mailstore.search.query.matching import meant
from mailstore.search.text.syntax import ANYWHERE, In, Query, conditions


def bind(query: Query, ids: Ids, known: list[Collection]) -> tuple[Named, ...]:
    distinct = dict.fromkeys(_names_in(query))
    return tuple(Named(c.collection, c.tag, tuple(meant(ids, c, known))) for c in distinct)


def sets_of(named: Sequence[Named]) -> dict[In, tuple[int, ...]]:
    return {In(each.name, each.tag): each.collections for each in named}


def renamed(q: str, named: Sequence[Named], ids: Ids, known: list[Collection]) -> str:
    """`q`, as it must be typed today to mean what it did. What has been deleted keeps its name."""
    if not named:
        return q
    sets, by_number = sets_of(named), {collection.number: collection for collection in known}
    typed = [(each.span, each) for each in _names_in(language.parse(q)) if each.span]
    for (start, end), condition in reversed(typed):
        standing = [number for number in sets[condition] if number in by_number]
        if standing and set(meant(ids, condition, known)) != set(standing):
            names = [_name_of(number, condition.tag, ids, by_number) for number in standing]
            name = names[0] if len(names) == 1 else f"{{{' '.join(names)}}}"
            q = q[:start] + name + q[end:]
    return q


def _names_in(query: Query) -> Iterator[In]:
    """In the order in which they were typed."""
    for condition, _ in conditions(query):
        if isinstance(condition, In) and condition.collection != ANYWHERE:
            yield condition


def _name_of(number: int, tag: bool, ids: Ids, known: Mapping[int, Collection]) -> str:
    """Its path, or its id if the path would mean something else."""
    names, at = list[str](), known.get(number)
    while at:
        names.insert(0, at.name)
        at = known.get(at.parent)
    path = "/".join(names)
    read = In(path.strip().lower(), tag)
    is_clear = read.collection != ANYWHERE and meant(ids, read, list(known.values())) == [number]
    return (is_clear and language.as_name(path)) or ids.collection(number)
