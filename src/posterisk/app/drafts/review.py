"""All that is known of a draft: how its file reads, and what stands between it and a run."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple, TypeVar, final

from posterisk.api import dry_run, preview
from posterisk.api.dry_run import Rehearsal
from posterisk.api.preview import ColumnPreview, OutcomeValue
from posterisk.app.drafts import planning
from posterisk.app.drafts.answers import CODING
from posterisk.app.drafts.fields import FIELDS
from posterisk.app.drafts.planning import Options, Unsettled
from posterisk.app.wording import without_source
from posterisk.app.workspace import Draft, Entry
from posterisk.core.errors import PosteriskError
from posterisk.core.phrases import Option, pieces_of
from posterisk.scoring.model import RiskModel, load
from posterisk.tables.table import Table

Found = TypeVar("Found")


@final
class NotReady(Exception):
    """It has yet to be worked out, and the page would not wait."""


@final
@dataclass
class Memory:
    """The last result of each kind of work. One is done at a time, which bounds memory."""

    _last: dict[str, tuple[str, Any]] = field(default_factory=dict)
    _turn: Lock = field(default_factory=Lock)

    def recall(self, kind: str, key: str, work: Callable[[], Found], *, wait: bool) -> Found:
        if (last := self._last.get(kind, ("", None)))[0] != key:
            if not wait:
                raise NotReady
            with self._turn:
                if (last := self._last.get(kind, ("", None)))[0] != key:
                    self._last.pop(kind, None)
                    last = self._last[kind] = key, _or_refusal(work)
        if isinstance(last[1], PosteriskError):
            raise last[1].with_traceback(None)
        found: Found = last[1]
        return found

    def forget(self) -> None:
        self._last.clear()


def _or_refusal(work: Callable[[], Found]) -> Found | PosteriskError:
    try:
        return work()
    except PosteriskError as error:
        return error


class Obstacle(NamedTuple):
    message: str
    field: str | None  # the one to stand beside
    is_mistake: bool


@final
class Review:
    """Its parts are filled in order, as far as the answers allow and `wait` lets them."""

    def __init__(self, entry: Entry, draft: Draft, memory: Memory, *, wait: bool) -> None:
        self.entry, self.draft, self._memory, self._wait = entry, draft, memory, wait
        self.sheets: tuple[str, ...] = ()
        self.table: Table | None = None
        self.columns: tuple[ColumnPreview, ...] = ()
        self.values: tuple[OutcomeValue, ...] = ()
        self.checks: Rehearsal | None = None
        self.options: Options | None = None  # once it can be run
        self.obstacle: Obstacle | None = None
        self.is_pending = False
        try:
            self.options = self._settled()
        except NotReady:
            self.is_pending = True
        except Unsettled as error:
            self.obstacle = Obstacle(error.message, error.field, error.is_mistake)
        except PosteriskError as error:
            self.obstacle = self._placed(error.message)

    @cached_property
    def model(self) -> RiskModel | None:
        if self.draft.task == "study":
            return None
        path = self.entry.given_model
        return self._memory.recall("model", _version(path), partial(load, path), wait=True)

    @property
    def ticked(self) -> list[str]:
        return planning.ticked(self.draft, self.columns)

    def _settled(self) -> Options:
        draft, model = self.draft, self.model
        if draft.file is None:
            raise Unsettled("Choose the file.", "file")
        if not (path := self.entry.data(draft.file)).exists():
            raise Unsettled(
                "The app's copy is gone. Choose the file again.", "file", is_mistake=True
            )

        def recall(kind: str, work: Callable[[], Found], *choices: object) -> Found:
            key = json.dumps([_version(path), choices], sort_keys=True)
            return self._memory.recall(kind, key, work, wait=self._wait)

        self.sheets = recall("sheets", partial(preview.sheets_of, path))
        reading = planning.reading_options(draft)
        if model and draft.task == "score":
            given = planning.scoring_options(draft)
            self.checks = recall(
                "checks", partial(dry_run.rehearse_scoring, model, path, given), given
            )
            return given
        schema = model and model.schema
        table = recall("table", partial(preview.table_of, path, reading, schema), reading)
        self.table, cells = table, planning.column_options(draft, [c.name for c in table.columns])
        work = partial(preview.columns_of, table, cells, schema)
        self.columns = recall("columns", work, reading, cells)
        answers = planning.in_use(draft)
        if len(table.matches(answers.get("outcome", ""))) == 1:
            keys = ("outcome", "blank_is_no", "merge", *CODING[1:])
            coding = cells | {key: answers[key] for key in keys if key in answers}
            values = partial(preview.outcome_values, table, coding, schema, draft.is_timed)
            self.values = recall("values", values, reading, coding, draft.is_timed)
        # The run reads the very sheet and header that the page showed.
        decided = {key: value for key, value in table.decided.items() if value is not None}
        options = decided | planning.options_of(draft, self.columns, self.values)
        if model:
            check = partial(dry_run.rehearse_validation, model)
        else:
            has_any = "predictor" in options
            check = partial(dry_run.rehearse_study if has_any else dry_run.rehearse_question)
        self.checks = recall("checks", partial(check, path, options), options)
        if not model and "predictor" not in options:
            raise Unsettled("Tick the predictors.", "predictor")
        return options

    def _placed(self, message: str) -> Obstacle:
        """Beside a field that it names, itself or by its column, or else the one last changed."""
        draft = self.draft
        named = [piece.key for piece in pieces_of(message) if isinstance(piece, Option)]
        fields = ["event" if key in CODING else key for key in named if self._shows(key)]
        if all(FIELDS[key].page == "data" for key in fields):
            roles = planning.taken(draft).items()
            fields = [key for name, key in roles if repr(name) in message] or fields
        if self.table is None:
            fields = [key for key in fields if draft.task == "score" or FIELDS[key].page == "data"]
        elif draft.changed and not fields and self._shows(draft.changed):
            fields = [draft.changed]
        field = draft.changed if draft.changed in fields else [*fields, "file"][0]
        is_request = field in ("horizon", "sheet") and field not in draft.answers
        return Obstacle(without_source(message, draft.file), field, not is_request)

    def _shows(self, key: str) -> bool:
        return key in FIELDS and planning.place_of(key, self.draft) == key


def _version(path: Path) -> str:
    status = path.stat()
    return f"{path} {status.st_mtime_ns} {status.st_size}"
