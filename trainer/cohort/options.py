"""What a user can say about a label table."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from trainer.cohort.tables import tidy

WINDOW_DAYS = 180


def _as_list(value: Any) -> Any:
    """`CN,AD` is how a list is typed on a command line."""
    if isinstance(value, str):
        return [tidy(part) for part in value.split(",")]
    return [value] if isinstance(value, int | float) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]


class CohortOptions(BaseModel):
    """A recipe's [data] table. A column left unnamed is found under its usual names."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    sheet: str | None = None
    scan_column: str | None = None
    label_column: str | None = None
    subject_column: str | None = None
    age_column: str | None = None
    sex_column: str | None = None
    session_column: str | None = None
    date_column: str | None = None
    site_column: str | None = None
    scanner_column: str | None = None
    split_column: str | None = None
    window_days: int = Field(default=WINDOW_DAYS, ge=0)  # between a scan and its row
    date_order: Literal["dmy", "mdy"] | None = None  # for dates such as 01/02/2024
    every_visit: bool = False  # whether the first visit's label holds at later ones too
    classes: Names = ()  # in order, the normal one first; scans of any other class are left out
    in_order: bool | None = None  # whether the classes are stages; unset: as their names tell
    task: Literal["all", "normal-vs-rest", "normal-vs-worst"] = "all"  # the last two leave two
    label_map: dict[str, str] = {}
    filter: dict[str, Names] = {}
