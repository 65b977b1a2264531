"""Convert a draft's answers into a command's options."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, final

from posterisk.api.preview import ColumnPreview, Meaning, OutcomeValue
from posterisk.app.drafts import times
from posterisk.app.drafts.answers import CODING, SHOWN_IF, TYPES, predictor_rules
from posterisk.app.drafts.fields import FIELDS
from posterisk.app.drafts.mapping import mapping_of, matched
from posterisk.app.drafts.visits import has_visits, times_of
from posterisk.app.workspace import Answers, Draft
from posterisk.cohort.columns.units import DAYS_IN
from posterisk.cohort.conditions import by_column
from posterisk.cohort.loading.roles import ROLES
from posterisk.cohort.options import EVERY_COLUMN, FOLLOW_UP_KEYS
from posterisk.cohort.schema import TimeFrame
from posterisk.core.errors import PosteriskError
from posterisk.core.options.table import keys_for
from posterisk.core.phrases import phrase
from posterisk.core.records import OutcomeKind
from posterisk.core.wording import duration, listed
from posterisk.study.planning.plan import Plan
from posterisk.tables.options import ReadOptions

Options = dict[str, Any]


class OutcomeForm(NamedTuple):
    """All that differs on the pages between a yes-or-no outcome and a time to event."""

    name: OutcomeKind
    choices: Mapping[Meaning, str]  # what a value of the outcome can mean
    implied: Meaning | None  # of a second value beside the event, if it goes without saying
    merged: tuple[Meaning, ...]  # meanings whose values are joined into one level
    listed: Mapping[str, Meaning]  # the plan's keys that list the values with a meaning
    lacks: tuple[str, ...]  # fields that do not apply

    @property
    def is_timed(self) -> bool:
        return self.name == "timed"


_YES_OR_NO = OutcomeForm(
    name="binary",
    choices={"event": "The event", "none": "No event", "unknown": "Not known"},
    implied="none",
    merged=("event", "none"),
    listed={},
    lacks=FOLLOW_UP_KEYS,
)
_TIME_TO_EVENT = OutcomeForm(
    name="timed",
    choices={
        "event": "The event",
        "none": "No event so far (censored)",
        "competing": "Another event that rules it out",
        "unknown": "Not known",
    },
    implied=None,
    merged=("event",),
    listed={"competing": "competing", "censored": "none"},
    lacks=(),
)

# These keys would reach a file or a machine outside the app's folder.
OUTSIDE = ("cohort", "external", "dictionary", "mapping", "mappings", "scheduler")
_KEYS = {*Plan.model_fields} - {*OUTSIDE}
# Once the matching step has said where the outcome or the time is, these fields are not asked.
_ANSWERED_BY_MATCH = {
    "outcome": ("outcome", *CODING),
    "time": ("time", "time_unit"),
    "start": ("start",),
}
_FOR_SCORING = {*keys_for("score"), "horizon", "explain", "carry"}
_FOR_VALIDATING = {*keys_for("validate"), "trade_off"} - {"overwrite", "jobs"}
_NEEDED = {
    "time": "Choose the column of follow-up times.",
    "prevalence": "Give the event rate in the population that the model is for.",
    "weight": "Choose the column of weights.",
    "site": "Choose the column that names each patient's hospital.",
}


@final
class FieldNotReady(PosteriskError):
    """A field that prevents a run, because its answer is either wrong or not given yet."""

    def __init__(self, message: str, field: str, *, is_mistake: bool = False) -> None:
        super().__init__(message)
        self.field, self.is_mistake = field, is_mistake


def outcome_kind(draft: Draft) -> OutcomeForm:
    return _TIME_TO_EVENT if draft.answers.get("followed") == "varies" else _YES_OR_NO


def in_use(draft: Draft) -> Answers:
    """Return the answers, without those to fields that are hidden."""
    answers = draft.answers
    if draft.task == "score":
        return answers
    hidden = [key for key, (other, wanted) in SHOWN_IF.items() if answers.get(other) != wanted]
    hidden += answered_by_match(draft)
    if answers.get("design") == "sites" and "site" in hidden:
        hidden.append("design")
    return {key: answer for key, answer in answers.items() if key not in hidden}


def answered_by_match(draft: Draft) -> list[str]:
    roles = {each.role for each in matched(draft.answers).values()}
    return [key for role, keys in _ANSWERED_BY_MATCH.items() if role in roles for key in keys]


def place_of(field: str, draft: Draft) -> str | None:
    """Find where to send the user for a field.

    That is the field itself or, while it is hidden, the one that shows it. It is None if this task
    never asks for the field.
    """
    if draft.task == "score":
        return field if field in _FOR_SCORING else None
    if draft.task == "validate" and (
        field not in _FOR_VALIDATING or field in outcome_kind(draft).lacks
    ):
        return None
    if field in answered_by_match(draft):
        return "mapping"
    shown_by, wanted = SHOWN_IF.get(field, (field, draft.answers.get(field)))
    return field if draft.answers.get(shown_by) == wanted else shown_by


def reading_options(draft: Draft) -> Options:
    return _validated({k: v for k, v in draft.answers.items() if k in ReadOptions.model_fields})


def column_options(draft: Draft, names: Sequence[str]) -> Options:
    """The options for reading cells. Answers about columns that this sheet lacks are ignored."""
    answers, known = draft.answers, {*names, EVERY_COLUMN}
    options: Options = {k: [n for n in answers.get(k, ()) if n in known] for k in TYPES.values()}
    options["missing"] = {n: codes for n, codes in answers.get("missing", {}).items() if n in known}
    options["merge"] = {n: each for n, each in answers.get("merge", {}).items() if n in known}
    return options | {"decimal": answers.get("decimal"), "derive": answers.get("derive", {})}


def mapping_options(draft: Draft) -> Options:
    rows = {name: row.model_dump() for name, row in mapping_of(draft.answers).items()}
    return {"mapping": rows} if rows else {}


def role_columns(draft: Draft) -> dict[str, str]:
    """Map each column that has a role other than predictor to that role's field."""
    answers = in_use(draft)
    roles = {answers[key]: key for key in ("treatment", *ROLES) if key in answers}
    return dict.fromkeys(answers.get("compare", ()), "compare") | roles


def ticked(draft: Draft, columns: Sequence[ColumnPreview]) -> list[str]:
    """List the ticked predictors in the file's order.

    A copied plan that only says what to drop has all the other columns ticked.
    """
    answers = draft.answers
    names = [c.name for c in columns if c.kind or c.is_ambiguous or c.is_derived]
    if "predictor" in answers or "drop" not in answers:
        wanted = {*answers.get("predictor", ())}
    else:
        wanted = {*filter(predictor_rules(answers).predicts, names)} - {
            *answers["drop"],
            *answers.get("left_out", ()),
        }
    wanted -= {*role_columns(draft), *times_of(in_use(draft), columns)}
    return [name for name in dict.fromkeys(names) if name in wanted]


def options_of(
    draft: Draft, columns: Sequence[ColumnPreview], values: Sequence[OutcomeValue]
) -> Options:
    """Build the options of a study or a validation. A study may have no predictor yet."""
    answers, names = _validated(in_use(draft)), [c.name for c in columns if not c.is_derived]
    for column in columns:
        if column.mistake:
            which = repr(column.name) if column.name else "without a name"
            raise FieldNotReady(f"Correct the derived column {which}.", "derive", is_mistake=True)
    is_as_before = draft.task == "validate" and not draft.has_equation
    if "outcome" not in (*answers, *answered_by_match(draft)) and not is_as_before:
        raise FieldNotReady("Choose the column to predict.", "outcome")
    if draft.task == "study" and answers.get("repeated", "no") != "no" and "id" not in answers:
        raise FieldNotReady("Choose the column that says whose row it is.", "id")
    if draft.task == "study" and has_visits(answers) and "start" not in answers:
        raise FieldNotReady("Choose the column that says when each visit was.", "start")
    for key, request in _NEEDED.items():
        is_known = key in (*answers, *answered_by_match(draft)) or (key == "time" and is_as_before)
        is_known |= key == "site" and draft.task == "validate"
        if answers.get(SHOWN_IF[key][0]) == SHOWN_IF[key][1] and not is_known:
            raise FieldNotReady(request, key)
    if answers.get("randomised") and "treatment" not in answers:
        raise FieldNotReady("Choose the column that holds each patient's arm.", "treatment")
    options = {key: answer for key, answer in answers.items() if key in _KEYS}
    options |= column_options(draft, names)
    if draft.task == "validate":
        codes = column_options(draft, [*names, *matched(draft.answers)])["missing"]
        options |= mapping_options(draft) | {"missing": codes}
        if answers.get("update") != "full":
            options.pop("added", None)
    if draft.task == "study":
        if answers.get("models") == []:
            raise FieldNotReady("Tick at least one model.", "models", is_mistake=True)
        chosen, timing = ticked(draft, columns), times_of(answers, columns)
        options |= {"predictor": chosen, "drop": [name for name in timing if not timing[name]]}
        words = answers.get("columns", {})
        given = {c.name: _words(c, words.get(c.name, {})) for c in columns}
        options["columns"] = {name: own for name, own in given.items() if own}
        for key in ("added", "increasing", "decreasing"):
            options[key] = [
                name for name in answers.get(key, ()) if name in chosen or timing.get(name)
            ]
    if values:
        options = _coded(options, draft, values)
    return {key: answer for key, answer in options.items() if answer not in (None, [], {})}


def with_horizons_in_unit(
    options: Options, unit: str | None, frame: TimeFrame | None
) -> tuple[Options, str]:
    """Convert the horizons that were typed with a unit, and say in words what they became.

    `unit` is that of the file's times, and `frame` is the follow-up of any model.
    """
    typed = options.get("horizon", ())
    if not any(map(times.has_unit, typed)):
        return options, ""
    if frame and unit not in DAYS_IN:
        message = "The model's unit of time is not known, so type a number in that unit."
        raise FieldNotReady(message, "horizon", is_mistake=True)
    if unit not in DAYS_IN:
        message = "Say whether the follow-up times are in days, weeks, months or years."
        raise FieldNotReady(message, "time_unit")
    found = [
        times.for_a_model(x, frame, unit) if frame else times.converted(x, unit) for x in typed
    ]
    units = (frame.unit if frame and x in frame.horizons else unit for x in found)
    said = f"Read as {listed(map(duration, found, units))}."
    # A study is told the unit, so that it cannot take the times for another.
    return options | {"horizon": found} | ({} if frame else {"time_unit": unit}), said


def _words(column: ColumnPreview, words: dict[str, Any]) -> dict[str, Any]:
    """Drop empty words. If the user cleared a file's own label, the column's name replaces it."""
    cleared = {"label": column.name} if column.label and words.get("label") == "" else {}
    return {key: each for key, each in words.items() if each != ""} | cleared


def scoring_options(draft: Draft) -> Options:
    keys = _FOR_SCORING - {*OUTSIDE}
    return _validated({k: x for k, x in draft.answers.items() if k in keys}) | mapping_options(
        draft
    )


def _validated(answers: Answers) -> Answers:
    for key in answers.keys() & FIELDS.keys():
        if mistake := FIELDS[key].mistake(answers[key]):
            raise FieldNotReady(mistake, key, is_mistake=True)
    return answers


def meanings(draft: Draft, values: Sequence[OutcomeValue]) -> dict[str, Meaning | None]:
    """What each of the outcome's values means: as the user said, or else as the file shows."""
    answered = draft.answers.get("meanings")
    if answered is None:
        return {value.text: value.meaning for value in values}
    # A code for missing outranks whatever was said of that value.
    found = {
        v.text: v.meaning if v.meaning == "unknown" else answered.get(v.text) or None
        for v in values
    }
    kind = outcome_kind(draft)
    found = {text: each if each in kind.choices else None for text, each in found.items()}
    if len(found) == 2 and set(found.values()) == {None, "event"}:
        return {text: each or kind.implied for text, each in found.items()}
    return found


def _coded(options: Options, draft: Draft, values: Sequence[OutcomeValue]) -> Options:
    """Add the options that give the outcome's values the meanings that the user chose."""
    found = meanings(draft, values)
    is_as_read = found == {value.text: value.meaning for value in values}
    if is_as_read and (None not in found.values() or len(found) == 1):
        return options
    if None in found.values():
        raise FieldNotReady("Say what each of the outcome's values means.", "event")
    kind, name = outcome_kind(draft), options.get("outcome")
    texts = {each: [text for text in found if found[text] == each] for each in kind.choices}
    event = texts["event"]
    if not event or not (texts["none"] or texts.get("competing") or options.get("blank_is_no")):
        message = "At least one value must be the event, and at least one must not."
        raise FieldNotReady(message, "event", is_mistake=True)
    joined = {" or ".join(texts[each]): texts[each] for each in kind.merged if len(texts[each]) > 1}
    if joined and draft.task == "validate":
        message = phrase("To join values, give them the same one of the model's under {mapping}.")
        raise FieldNotReady(message, "event", is_mistake=True)
    options = {key: answer for key, answer in options.items() if key not in CODING}
    merge = {column: each for column, each in options.get("merge", {}).items() if column != name}
    options |= {"event": " or ".join(event), "merge": merge | ({name: joined} if joined else {})}
    unknown = [v.text for v in values if v.text in texts["unknown"] and v.meaning != "unknown"]
    if unknown:
        options["missing"] = by_column([options["missing"], {name: unknown}])
    return options | {key: texts[meaning] for key, meaning in kind.listed.items()}
