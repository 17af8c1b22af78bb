"""The order of the list, and which visits a filter lets through."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count
from operator import attrgetter, itemgetter
from typing import Literal, NamedTuple

from ad_viewer.clinic.worklist.rows import State
from ad_viewer.clinic.worklist.visits import searchable

SortBy = Literal["patient", "date", "probability", "percentile"]


class Key(NamedTuple):
    """The little of a visit that sorting and filtering need."""

    id: int
    patient_key: str
    state: State
    date: str | None
    probability: float | None
    percentile: int | None
    analysed: bool
    words: str


class Changes(NamedTuple):
    revision: int  # to ask from next time
    keys: list[Key]  # of the visits that were added or altered
    removed: list[int]


@dataclass(frozen=True)
class Sort:
    by: SortBy = "date"
    descending: bool = True

    def apply(self, keys: Iterable[Key]) -> list[Key]:
        """A patient stands where their first visit would, with the others below it. Visits that
        lack the value come last, by name."""
        value = itemgetter(Key._fields.index("words" if self.by == "patient" else self.by))
        keys = sorted(keys, key=itemgetter(0))  # equals stand in the order in which they came
        ranked = [key for key in keys if value(key) is not None]
        ranked.sort(key=value, reverse=self.descending)
        if len(ranked) < len(keys):
            ranked += sorted((key for key in keys if value(key) is None), key=attrgetter("words"))
        # Numbers, since a list for each patient would set off a full garbage collection.
        first: dict[str, int] = {}
        places = list(map(first.setdefault, map(attrgetter("patient_key"), ranked), count()))
        return [ranked[place] for place in sorted(range(len(ranked)), key=places.__getitem__)]


@dataclass(frozen=True)
class Filter:
    text: str = ""  # every word must occur
    states: frozenset[State] = frozenset(("unread", "draft", "done"))

    def test(self) -> Callable[[Key], bool]:
        words, states = searchable(self.text).replace(",", " ").split(), self.states
        if not words:
            return lambda key: key.state in states
        return lambda key: key.state in states and all(map(key.words.__contains__, words))
