"""Why a scan gets no label: for each cause, the words for one scan, for all, and the remedy."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from ad_viewer.runtime.words import counted
from trainer.cohort.entries import Cohort
from trainer.cohort.problems import examples, set_option

_LEFT_OUT = "until then these scans are left out."


class Cause(Enum):
    """The reason for one scan, the message for all of them, and the remedy. A note has none."""

    NO_ROW = (
        "The table has no row for it",
        "The table has no row for {scans}: {examples}.",
        "Add rows for them; until then they are left out.",
    )
    SAME_NAME = (
        "Other files have the name that the table gives",
        "Several files have the name that a row gives, for {scans}: {examples}.",
        f"Write each file's folder and extension too; {_LEFT_OUT}",
    )
    SEVERAL_NUMBERS = (
        "Its path holds several of the table's IDs",
        "The ID is ambiguous in the paths of {scans}: {examples}.",
        f"Write each scan's path, or its folder's whole name, in the table; {_LEFT_OUT}",
    )
    FILTERED = "The filter drops its row", "The filter leaves out {scans}.", ""
    EMPTY = (
        "Its row has no label",
        "Column {label} is empty for {scans}: {examples}.",
        f"Fill it in; {_LEFT_OUT}",
    )
    TORN = (
        "Its rows disagree about the label",
        "Rows disagree about the label of {scans}: {examples}.",
        "Keep one row each, or name the column that tells visits apart with "
        f"{set_option('session_column', 'NAME')}; {_LEFT_OUT}",
    )
    NO_VISIT = (
        "The table has no row for its visit",
        "The table has no row for the visit of {scans}: {examples}.",
        "Add rows for these visits, or name them as the scans do, or give their dates; "
        + _LEFT_OUT,
    )
    FAR = (
        "No row is within {window} of it",
        "No row is within {window} of {scans}: {examples}.",
        f"Add rows for these visits, or widen the window with {set_option('window_days', 'DAYS')}, "
        f"or ignore the table's dates with {set_option('date_column', 'none')}; {_LEFT_OUT}",
    )
    TIE = (
        "Two visits that disagree are equally near",
        "Two visits that disagree are equally near to {scans}: {examples}.",
        f"Add a row for the day of each scan; {_LEFT_OUT}",
    )
    UNPLACED = (
        "Nothing says which row is of its visit",
        "Nothing says which row is of the visit of {scans}: {examples}.",
        "Put the visit's name or date in each scan's path, and name the table's column for it with "
        f"{set_option('session_column', 'NAME')}; or list the scans themselves; {_LEFT_OUT}",
    )
    LATER = (
        "The label is of the first visit, and this scan is not known to be",
        "The label is of the first visit, and so not given to {scans}: {examples}.",
        "Give the table a row for each visit, or say that labels hold at every visit with "
        f"{set_option('every_visit', 'true')}; {_LEFT_OUT}",
    )
    UNCLEAR_DATE = (
        "A date could have its day or its month first",
        "Dates could have the day or the month first, for {scans}: {examples}.",
        "Write dates as 2024-01-31, or say which comes first with "
        f"{set_option('date_order', 'dmy|mdy')}.",
    )


@dataclass(frozen=True)
class Miss:
    cause: Cause
    detail: str = ""


def leave_out(cohort: Cohort, misses: Iterable[tuple[str, Miss]], window: int) -> None:
    """An exclusion for each named scan, and one problem or note for each cause."""
    words = {"window": counted(window, "day"), "label": cohort.roles["label"]}
    cited: dict[Cause, list[str]] = defaultdict(list)
    for name, miss in misses:
        reason = miss.cause.value[0].format_map(words)
        cohort.exclude(name, f"{reason}: {miss.detail}." if miss.detail else f"{reason}.")
        cited[miss.cause].append(f"{name} ({miss.detail})" if miss.detail else name)
    for cause in filter(cited.__contains__, Cause):
        _, message, remedy = cause.value
        some = examples(cited[cause], 8 if cause is Cause.NO_ROW else 3)
        message = message.format(scans=counted(len(cited[cause]), "scan"), examples=some, **words)
        if remedy:
            cohort.complain(message, remedy, fatal=cause is Cause.UNCLEAR_DATE)
        else:
            cohort.notes.append(message)
