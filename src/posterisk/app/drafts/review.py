"""Review a draft: read its file, run its checks, and find what still prevents a run."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple, TypeVar, final

from posterisk.api import dry_run, preview
from posterisk.api.dry_run import DryRun
from posterisk.api.matching import match_columns
from posterisk.api.preview import ColumnPreview, OutcomeValue
from posterisk.app.comparison import Comparison, comparisons
from posterisk.app.drafts import planning, visits
from posterisk.app.drafts.answers import CODING, MAY_BE_A_SHARE
from posterisk.app.drafts.equations import TypedEquation
from posterisk.app.drafts.fields import FIELDS
from posterisk.app.drafts.planning import FieldNotReady, Options
from posterisk.app.drafts.times import unit_of_file
from posterisk.app.finished import model_in
from posterisk.app.wording import without_source
from posterisk.app.workspace import EQUATION, Draft, Entry
from posterisk.cohort.columns.names import unit_of_time
from posterisk.core.errors import PosteriskError
from posterisk.core.numbers import level, percent
from posterisk.core.phrases import Option, phrase, pieces_of
from posterisk.core.wording import quoted, when
from posterisk.scoring.matching.misfit import Misfit
from posterisk.scoring.model import RiskModel
from posterisk.tables.formats import format_of
from posterisk.tables.table import Table

Found = TypeVar("Found")

_AFTER_MATCHING = ("horizon", "explain", "carry")


@final
class NotReady(Exception):
    """A result is not cached yet, and the page asked not to wait for it."""


@final
@dataclass
class Cache:
    """Caches the latest result of each kind of work. One runs at a time, which bounds memory."""

    _last: dict[str, tuple[str, Any]] = field(default_factory=dict)
    _lock: Lock = field(default_factory=Lock)

    def cached(self, kind: str, key: str, work: Callable[[], Found], *, wait: bool) -> Found:
        last = self._last.get(kind, ("", None))
        if last[0] != key:
            if not wait:
                raise NotReady
            with self._lock:
                # Another request may have computed it while this one waited.
                last = self._last.get(kind, ("", None))
                if last[0] != key:
                    self._last.pop(kind, None)
                    last = self._last[kind] = key, _or_refusal(work)
        if isinstance(last[1], PosteriskError):
            raise last[1].with_traceback(None)
        found: Found = last[1]
        return found

    def clear(self) -> None:
        """Forget every result, once the work in hand has ended and has closed its file."""
        with self._lock:
            self._last.clear()


def _or_refusal(work: Callable[[], Found]) -> Found | PosteriskError:
    try:
        return work()
    except PosteriskError as error:
        return error


class Obstacle(NamedTuple):
    message: str
    field: str | None  # the field beside which the message is shown
    is_mistake: bool


@final
class Review:
    """A draft's previews and checks, filled in order as far as the answers and `wait` allow."""

    def __init__(self, entry: Entry, draft: Draft, cache: Cache, *, wait: bool) -> None:
        self.entry, self.draft, self._cache, self._wait = entry, draft, cache, wait
        self.sheets: tuple[str, ...] = ()
        self.table: Table | None = None
        self.columns: tuple[ColumnPreview, ...] = ()
        self.values: tuple[OutcomeValue, ...] = ()
        self.file_columns: dict[str, str | None] = {}  # as the matching step offers them
        self.comparisons: tuple[Comparison, ...] = ()
        self.why_not_compared: str | None = None
        self.horizons_as_read = ""  # if they were typed with a unit
        self.checks: DryRun | None = None
        self.options: Options | None = None  # once it can be run
        self.obstacle: Obstacle | None = None
        self.is_pending = False
        try:
            self.options = self._checked_options()
        except NotReady:
            self.is_pending = True
        except FieldNotReady as error:
            self.obstacle = Obstacle(error.message, error.field, error.is_mistake)
        except Misfit as error:
            offer = phrase(" If it is right as it is, {confirm:use}.", confirm=error.confirmable)
            message = phrase("{}{}", error.message, when(error.confirmable, offer))
            self.obstacle = Obstacle(message, "mapping", is_mistake=True)
        except PosteriskError as error:
            self.obstacle = self._obstacle_for(error.message)

    @cached_property
    def equation(self) -> TypedEquation | None:
        return TypedEquation(self.draft.answers[EQUATION]) if self.draft.has_equation else None

    @cached_property
    def model(self) -> RiskModel | None:
        if self.draft.task == "study":
            return None
        return self.equation.model if self.equation else model_in(self.entry.given_model)

    @property
    def ticked(self) -> list[str]:
        return planning.ticked(self.draft, self.columns)

    @property
    def has_visits(self) -> bool:
        """Whether the checks read the rows as visits."""
        return bool(self.checks and any(note.code == "visits" for note in self.checks.notes))

    @property
    def times(self) -> dict[str, bool]:
        return visits.times_of(planning.in_use(self.draft), self.columns)

    @property
    def predictors(self) -> list[str]:
        """Those that are ticked, and any that the start of follow-up or a treatment adds."""
        added = [name for name, predicts in self.times.items() if predicts]
        return [*self.ticked, *added, *filter(None, [self.draft.answers.get("treatment")])]

    @property
    def unmatched(self) -> list[str]:
        """The model's columns that the file lacks, or that may have been misread."""
        return [each.name for each in self.comparisons if each.is_open]

    @property
    def unreadable(self) -> str | None:
        """Why the file cannot be read at all, if no answer would change that."""
        obstacle = self.obstacle
        if self.table or self.comparisons or self.sheets[1:] or not obstacle:
            return None
        repairs = {piece.key for piece in pieces_of(obstacle.message) if isinstance(piece, Option)}
        if repairs == {"encoding"} and _is_binary(self.entry.data(str(self.draft.file))):
            return "It is not a table. Save the patients' rows as an Excel or CSV file."
        return None if repairs or obstacle.field != "file" else obstacle.message

    def _cached(self, kind: str, work: Callable[[], Found], *choices: object) -> Found:
        file = _version(self.entry.data(str(self.draft.file)))
        key = json.dumps([file, self.draft.answers.get(EQUATION), choices], sort_keys=True)
        return self._cache.cached(kind, key, work, wait=self._wait)

    def _match(self, model: RiskModel, path: Path, options: Options) -> None:
        """Compare the file with the model, and stop where the run would."""
        is_validation = self.draft.task == "validate"
        if not is_validation:
            model = replace(model, schema=model.schema.for_new_patients)
        # The model's own name for the outcome is a default, for which another column may be found.
        options = {
            k: x for k, x in options.items() if (k, x) != ("outcome", model.schema.outcome.name)
        }
        work = partial(match_columns, model, path, options, with_outcome=is_validation)
        matching = self._cached("matching", work, options)
        self.file_columns, self.why_not_compared = matching.file_columns, matching.fault
        self.comparisons = comparisons(matching, self.draft, model.schema)
        if any(
            c.is_faulty or c.is_absent or (c.is_open and is_validation) for c in self.comparisons
        ):
            message = f"The file does not fit the model yet. Look at {quoted(self.unmatched, 6)}."
            raise FieldNotReady(message, "mapping")

    def _checked_options(self) -> Options:
        draft, model = self.draft, self.model
        if draft.file is None:
            raise FieldNotReady("Choose the file.", "file")
        path = self.entry.data(draft.file)
        if not path.exists():
            raise FieldNotReady(
                "The app's copy is gone. Choose the file again.", "file", is_mistake=True
            )
        cached = self._cached
        self.sheets = cached("sheets", partial(preview.sheets_of, path))
        reading = planning.reading_options(draft)
        if model and draft.task == "score":
            given = planning.scoring_options(draft)
            self._match(model, path, {k: given[k] for k in given.keys() - {*_AFTER_MATCHING}})
            given["carry"] = [name for name in given.get("carry", ()) if name in self.file_columns]
            given = self._with_horizons({key: x for key, x in given.items() if x != []})
            self.checks = cached(
                "checks", partial(dry_run.check_scoring, model, path, given), given
            )
            return given
        schema = model and model.schema
        table = cached("table", partial(preview.table_of, path, reading, schema), reading)
        self.table, cells = table, planning.column_options(draft, [c.name for c in table.columns])
        work = partial(preview.columns_of, table, cells, schema)
        self.columns = cached("columns", work, reading, cells, [*cells["derive"]])
        # The run reads the very sheet and header that the page showed.
        decided = {key: value for key, value in table.decided.items() if value is not None}
        try:
            options = decided | self._with_horizons(self._answered(table, reading, cells))
        except PosteriskError:
            # A file that does not fit comes first, and may be the cause. An equation has no
            # outcome of its own, so it cannot be matched until the questions are answered.
            if model and not self.equation:
                known = {key: cells[key] for key in ("missing", "decimal")}
                known |= {key: draft.answers[key] for key in ("confirm",) if key in draft.answers}
                self._match(model, path, reading | known | planning.mapping_options(draft))
            raise
        if model:
            self._match(model, path, options)
            check = partial(dry_run.check_validation, model)
        else:
            has_any = "predictor" in options
            check = partial(dry_run.check_study if has_any else dry_run.check_question)
        self.checks = cached("checks", partial(check, path, options), options)
        if not (model or visits.has_visits(draft.answers)) and self.has_visits:
            self.checks = None
            raise FieldNotReady(visits.READ_AS_VISITS, "repeated", is_mistake=True)
        self._query_threshold(self.checks)
        if not model and "predictor" not in options:
            raise FieldNotReady("Tick the predictors.", "predictor")
        return options

    def _with_horizons(self, options: Options) -> Options:
        answers = planning.in_use(self.draft)
        if frame := self.model and self.model.schema.outcome.follow_up:
            unit = frame.unit and (unit_of_time(answers.get("time_unit")) or frame.unit)
        else:
            unit = unit_of_file(answers, self.columns)
        options, self.horizons_as_read = planning.with_horizons_in_unit(options, unit, frame)
        return options

    def _query_threshold(self, checks: DryRun) -> None:
        """Ask whether 0.2 was meant as 20%, unless 0.2% is the nearer of the two to the risk."""
        answers, cohort = self.draft.answers, checks.cohort
        if not (cohort and MAY_BE_A_SHARE in answers):
            return
        typed, observed = answers["threshold"], cohort.observed_risk
        risk = (observed and observed.estimate) or (cohort.events or 0) / cohort.rows
        if risk > 10 * typed:
            meant = Option("threshold", float(f"{100 * typed:.12g}"))
            message = phrase(
                "That is {}, and the average risk here is {}. Which did you mean? {} or {}",
                *(level(typed), percent(risk), meant, Option("threshold", typed)),
            )
            raise FieldNotReady(message, "threshold")

    def _answered(self, table: Table, reading: Options, cells: Options) -> Options:
        """Find the outcome's values, and turn the answers into options."""
        draft, schema = self.draft, self.model and self.model.schema
        answers = planning.in_use(draft)
        outcome = answers.get("outcome", "")
        is_found = len(table.matches(outcome)) == 1 or outcome in cells["derive"]
        if is_found and not any(column.mistake for column in self.columns):
            keys = ("outcome", "blank_is_no", *CODING[1:])
            coding = cells | {key: answers[key] for key in keys if key in answers}
            timed = planning.outcome_kind(draft).is_timed
            values = partial(preview.outcome_values, table, coding, schema, timed)
            self.values = self._cached("values", values, reading, coding, timed)
        return planning.options_of(draft, self.columns, self.values)

    def _obstacle_for(self, message: str) -> Obstacle:
        """Choose the field beside which to show an error.

        It is one that the message names, directly or by its column, or else the one last changed.
        """
        draft, stop = self.draft, visits.stop_in(message)
        if stop == visits.EPISODES and draft.task == "study":
            said = without_source(visits.with_one_repair(message), draft.file)
            return Obstacle(said, "repeated", is_mistake=True)
        if stop and self._shows("start"):
            return Obstacle(without_source(message, draft.file), "start", is_mistake=True)
        named = [piece.key for piece in pieces_of(message) if isinstance(piece, Option)]
        fields = ["event" if key in CODING else key for key in named if self._shows(key)]
        if all(FIELDS[key].page == "data" for key in fields):
            roles = planning.role_columns(draft).items()
            fields = [key for name, key in roles if repr(name) in message] or fields
        if self.table is None:
            fields = [key for key in fields if draft.task == "score" or FIELDS[key].page == "data"]
        elif draft.changed and not fields and self._shows(draft.changed):
            fields = [draft.changed]
        field = draft.changed if draft.changed in fields else [*fields, "file"][0]
        is_request = field in ("horizon", "sheet", "start") and field not in draft.answers
        return Obstacle(without_source(message, draft.file), field, not is_request)

    def _shows(self, key: str) -> bool:
        return key in FIELDS and planning.place_of(key, self.draft) == key


def _is_binary(path: Path) -> bool:
    """Whether a file that is in no known format is not text either. UTF-16 has single zeros."""
    with path.open("rb") as file:
        return format_of(path) == "text" and b"\0" * 8 in file.read(2**16)


def _version(path: Path) -> str:
    status = path.stat()
    return f"{path} {status.st_mtime_ns} {status.st_size}"
