"""Answers become a command's options."""

from collections.abc import Sequence
from typing import Any, final

from posterisk.api.preview import ColumnPreview, Meaning, OutcomeValue
from posterisk.app.drafts.answers import CODING, SHOWN_IF, TYPES
from posterisk.app.drafts.fields import FIELDS
from posterisk.app.workspace import Answers, Draft
from posterisk.cohort.conditions import by_column
from posterisk.cohort.loading.roles import ROLES
from posterisk.cohort.options import EVERY_COLUMN, FOLLOW_UP_KEYS, CohortOptions
from posterisk.core.errors import PosteriskError
from posterisk.core.options.table import keys_for
from posterisk.study.planning.plan import Plan
from posterisk.tables.options import ReadOptions

Options = dict[str, Any]

# These keys would reach a file or a machine outside the app's folder.
OUTSIDE = ("cohort", "external", "dictionary", "scheduler")
_KEYS = {*Plan.model_fields} - {*OUTSIDE}
_FOR_SCORING = {*keys_for("score"), "horizon", "explain"}
_FOR_VALIDATING = {*keys_for("validate"), "trade_off"} - {"overwrite"}
_NEEDED = {
    "time": "Choose the column of follow-up times.",
    "prevalence": "Give the event rate in the population that the model is for.",
    "weight": "Choose the column of weights.",
}


@final
class Unsettled(PosteriskError):
    """A field that stands in the way: a mistake, or else only a question with no answer yet."""

    def __init__(self, message: str, field: str, *, is_mistake: bool = False) -> None:
        super().__init__(message)
        self.field, self.is_mistake = field, is_mistake


def in_use(draft: Draft) -> Answers:
    """Without the answers to fields that are hidden."""
    answers = draft.answers
    if draft.task == "score":
        return answers
    hidden = [key for key, (other, wanted) in SHOWN_IF.items() if answers.get(other) != wanted]
    return {key: answer for key, answer in answers.items() if key not in hidden}


def place_of(field: str, draft: Draft) -> str | None:
    """The field itself, or while it is hidden the one that shows it. None if it is never asked."""
    if draft.task == "score":
        return field if field in _FOR_SCORING else None
    if draft.task == "validate" and (
        field not in _FOR_VALIDATING or (field in FOLLOW_UP_KEYS and not draft.is_timed)
    ):
        return None
    shown_by, wanted = SHOWN_IF.get(field, (field, draft.answers.get(field)))
    return field if draft.answers.get(shown_by) == wanted else shown_by


def reading_options(draft: Draft) -> Options:
    return _typed_right({k: v for k, v in draft.answers.items() if k in ReadOptions.model_fields})


def column_options(draft: Draft, names: Sequence[str]) -> Options:
    """How cells are read. What is said of a column that this sheet lacks is kept, unused."""
    answers, known = draft.answers, {*names, EVERY_COLUMN}
    options: Options = {k: [n for n in answers.get(k, ()) if n in known] for k in TYPES.values()}
    options["missing"] = {n: codes for n, codes in answers.get("missing", {}).items() if n in known}
    return options | {"decimal": answers.get("decimal")}


def taken(draft: Draft) -> dict[str, str]:
    """The columns that have another role than to predict, each with that role's field."""
    answers = in_use(draft)
    roles = {answers[key]: key for key in ROLES if key in answers}
    return dict.fromkeys(answers.get("compare", ()), "compare") | roles


def ticked(draft: Draft, columns: Sequence[ColumnPreview]) -> list[str]:
    """In the file's order. A plan that only says what to drop has all the rest ticked."""
    answers = draft.answers
    formulas = CohortOptions(derive=answers.get("derive", {}))
    names = [c.name for c in columns if c.kind or c.is_ambiguous] + [*formulas.derive]
    if "predictor" in answers or "drop" not in answers:
        wanted = {*answers.get("predictor", ())}
    else:
        wanted = {*names} - {*answers["drop"], *answers.get("left_out", ()), *formulas.parts}
    wanted -= {*taken(draft)}
    return [name for name in dict.fromkeys(names) if name in wanted]


def options_of(
    draft: Draft, columns: Sequence[ColumnPreview], values: Sequence[OutcomeValue]
) -> Options:
    """For a study or a validation. A study may have no predictor yet."""
    answers, names = _typed_right(in_use(draft)), [column.name for column in columns]
    if draft.task == "study" and "outcome" not in answers:
        raise Unsettled("Choose the column to predict.", "outcome")
    for key, request in _NEEDED.items():
        is_known = key in answers or (key == "time" and draft.task == "validate")
        if answers.get(SHOWN_IF[key][0]) == SHOWN_IF[key][1] and not is_known:
            raise Unsettled(request, key)
    options = {key: answer for key, answer in answers.items() if key in _KEYS}
    options |= column_options(draft, names)
    if draft.task == "study":
        if answers.get("models") == []:
            raise Unsettled("Tick at least one model.", "models", is_mistake=True)
        chosen = ticked(draft, columns)
        options |= {"predictor": chosen, "drop": []}
        words = answers.get("columns", {})
        options["columns"] = {
            c.name: own for c in columns if (own := _words(c, words.get(c.name, {})))
        }
        for key in ("added", "increasing", "decreasing"):
            options[key] = [name for name in answers.get(key, ()) if name in chosen]
    if values:
        options = _coded(options, draft, values)
    return {key: answer for key, answer in options.items() if answer not in (None, [], {})}


def _words(column: ColumnPreview, words: dict[str, Any]) -> dict[str, Any]:
    """A file's own label gives way only to another, so clearing it leaves the column's name."""
    cleared = {"label": column.name} if column.label and words.get("label") == "" else {}
    return {key: each for key, each in words.items() if each != ""} | cleared


def scoring_options(draft: Draft) -> Options:
    return _typed_right({key: each for key, each in draft.answers.items() if key in _FOR_SCORING})


def _typed_right(answers: Answers) -> Answers:
    for key in answers.keys() & FIELDS.keys():
        if mistake := FIELDS[key].mistake(answers[key]):
            raise Unsettled(mistake, key, is_mistake=True)
    return answers


def meanings(draft: Draft, values: Sequence[OutcomeValue]) -> dict[str, Meaning | None]:
    """What each of the outcome's values means: as the user said, or else as the file shows."""
    said = draft.answers.get("meanings")
    if said is None:
        return {value.text: value.meaning for value in values}
    # A code for missing outranks whatever was said of that value.
    found = {
        v.text: v.meaning if v.meaning == "unknown" else said.get(v.text) or None for v in values
    }
    if not draft.is_timed:
        found = {text: None if each == "competing" else each for text, each in found.items()}
        if sorted(map(str, found.values())) == ["None", "event"]:
            return {text: each or "none" for text, each in found.items()}
    return found


def _coded(options: Options, draft: Draft, values: Sequence[OutcomeValue]) -> Options:
    found = meanings(draft, values)
    is_as_read = found == {value.text: value.meaning for value in values}
    if is_as_read and (None not in found.values() or len(found) == 1):
        return options
    if None in found.values():
        raise Unsettled("Say what each of the outcome's values means.", "event")
    event, none, competing, unknown = (
        [text for text in found if found[text] == meaning]
        for meaning in ("event", "none", "competing", "unknown")
    )
    is_timed, name = draft.is_timed, options.get("outcome")
    if not event or not (none or competing or options.get("blank_is_no")):
        said = "At least one value must be the event, and at least one must not."
        raise Unsettled(said, "event", is_mistake=True)
    joined = {" or ".join(g): g for g in ([event] if is_timed else [event, none]) if len(g) > 1}
    if joined and draft.task == "validate":
        said = "A validation cannot join values. Give them one code in the file."
        raise Unsettled(said, "event", is_mistake=True)
    options = {key: answer for key, answer in options.items() if key not in CODING}
    merge = {column: each for column, each in options.get("merge", {}).items() if column != name}
    options |= {"event": " or ".join(event), "merge": merge | ({name: joined} if joined else {})}
    if unknown := [v.text for v in values if v.text in unknown and v.meaning != "unknown"]:
        options["missing"] = by_column([options["missing"], {name: unknown}])
    return options | ({"competing": competing, "censored": none} if is_timed else {})
