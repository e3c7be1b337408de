"""Which folder of a source becomes each built-in one.

A source may have several that could, such as `Trash` and a `Bin` in which its owner keeps things.
The best name wins, by `names.rank`, and the others stay what they are. So the choice depends only
on which names the source has, and not on the order in which they are met or on the account.
"""

from collections.abc import Callable, Iterator
from functools import cached_property

from mailstore.transfer.formats import names
from mailstore.transfer.found import Choice, NamePath


class BuiltIns:
    """`survey` reads the whole source, and offers each of its folders and labels to a `Choose`."""

    def __init__(self, survey: Callable[[names.Choose], None]) -> None:
        self._survey = survey
        self._choices: dict[NamePath, Choice] = {}
        self._untold: list[Choice] = []

    def choose(self, source: NamePath, built_in: str) -> bool:
        key = _folded(source)
        if key not in self._choices:
            # Nothing beats the built-in's own name, so most sources are spared the survey.
            best = source if key == _folded((built_in,)) else self._best.get(built_in, source)
            self._choices[key] = Choice(source, built_in, None if _folded(best) == key else best)
            self._untold.append(self._choices[key])
        return self._choices[key].lost_to is None

    def news(self) -> Iterator[Choice]:
        """The choices that were made since the last call."""
        while self._untold:
            yield self._untold.pop(0)

    @cached_property
    def _best(self) -> dict[str, NamePath]:
        offers: dict[str, set[NamePath]] = {}

        def note(source: NamePath, built_in: str) -> bool:
            offers.setdefault(built_in, set()).add(source)
            return False  # so that the folder above it is offered too

        self._survey(note)
        return {built_in: min(sources, key=names.rank) for built_in, sources in offers.items()}


def _folded(path: NamePath) -> NamePath:
    return tuple(names.fold(name).strip() for name in path)
