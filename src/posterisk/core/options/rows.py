"""The types of a row in the table of options. They are plain data, so `--help` is quick."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, auto
from math import inf
from typing import Any, Literal, final

Page = Literal["equation", "data", "match", "question", "predictors", "run", "size"]
Control = Literal["text", "texts", "choice", "column", "several", "switch", "number", "numbers"]


class Stage(Enum):
    """The stage at which an option acts. It decides whether a change invalidates cached fits."""

    ROWS = auto()  # it acts on the cohort, so a fit is kept if its rows are unchanged
    FITS = auto()  # it changes every fit
    JOBS = auto()  # it changes which fits are made, or only some of them
    EVIDENCE = auto()  # it changes the results, after fitting
    NO_NUMBER = auto()  # it changes only the wording, or where the work runs


@final
@dataclass(frozen=True)
class Flag:
    """How an option is typed after a command. A flag whose type is a list can be repeated."""

    placeholder: str
    type: Any = str
    name: str | None = None  # if it is not the key, with hyphens


@final
@dataclass(frozen=True)
class Numbers:
    """The numbers that are accepted as the answer to a question."""

    wanted: str  # completes the sentence "Type ..."
    low: float = 0
    high: float = inf
    is_whole: bool = False  # whole numbers may also equal `low` or `high`
    is_percent: bool = False
    is_time: bool = False  # it may be typed with its unit


def whole_numbers(low: int, high: int) -> Numbers:
    return Numbers(f"a whole number from {low:,} to {high:,}", low, high, is_whole=True)


PERCENT = Numbers("a percentage between 0 and 100, such as 12.5", high=100, is_percent=True)
TIME = Numbers("a time above 0, such as 1826 or 5 years", is_time=True)


@dataclass(frozen=True)
class Question:
    """How the app asks for something."""

    page: Page
    kind: Control
    label: str
    hint: str = ""
    numbers: Numbers | None = None
    choices: Mapping[str, str] = field(default_factory=dict)


@final
@dataclass(frozen=True)
class Row:
    """One option. If it has no flag, it can be set only in a plan or in Python."""

    help: str
    commands: tuple[str, ...] = ("study",)
    flag: Flag | None = None
    question: Question | None = None
    _: KW_ONLY
    stage: Stage = Stage.FITS  # the safe default, which never leaves a stale fit
    adds: bool = False  # as a flag, it adds to a plan's entries and does not replace them
