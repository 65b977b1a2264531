"""Words for a study's patients, event and design, which captions and sentences share."""

from dataclasses import replace
from functools import partial

from posterisk.cohort.visits import since_entry
from posterisk.cohort.words import ColumnWords
from posterisk.core import numbers
from posterisk.core.wording import counted, when
from posterisk.evidence.tallies import Binned
from posterisk.report import cells
from posterisk.report.censoring_words import censoring_words
from posterisk.report.document import Cell
from posterisk.report.outcome_words import OutcomeWords, words_for
from posterisk.study.results import Results

# The event rates of stratified folds differ by less than this share, which is not worth a sentence.
_SAME_THRESHOLD = 0.05
_NO_WORDS = ColumnWords()


def event_of(results: Results) -> str:
    return results.outcome.in_words


def coded_event(results: Results) -> str:
    """The event in words, with what the file calls it if that differs."""
    coded = f"{results.outcome.name} = {results.outcome.event}"
    return coded if event_of(results) == coded else f"{event_of(results)}, recorded as {coded}"


def label_of(results: Results, column: str, *, unit: bool = False) -> str:
    """A column's label or name, and its unit where values are shown."""
    words = results.words.get(column, _NO_WORDS)
    label = words.label or column
    return label + when(unit and words.unit and f"({words.unit})" not in label, f" ({words.unit})")


def level_of(results: Results, column: str | None, level: str) -> str:
    return results.words.get(column or "", _NO_WORDS).name_of(level)


def predictor_cell(results: Results, name: str, level: str | None = None) -> Cell:
    """The heading of a predictor's row of values, or of the row of one of its levels."""
    words = results.words.get(name, _NO_WORDS)
    cell = cells.predictor(name, words.label, level)
    text = label_of(results, name, unit=True) if level is None else words.name_of(level)
    return replace(cell, text=text)


def patients_of(results: Results) -> str:
    return counted(results.cohort.patients, "simulated patient" if results.simulated else "patient")


def unit_of(results: Results) -> str:
    """The unit of analysis: "patient", or "visit" or "row" if a patient can have several."""
    if results.cohort.visits:
        return "visit"
    return "patient" if results.assessed.rows == results.assessed.patients else "row"


def named_subgroups(results: Results) -> list[str]:
    """Those that the user asked for. Visits are always grouped by time, and a trial by arm."""
    by_time = results.cohort.visits and since_entry(results.outcome.time_unit)
    unasked = {by_time, *(each.column for each in results.treatment.values())}
    return [name for name in results.models[results.focus].subgroups if name not in unasked]


def event_rate(results: Results) -> float:
    return results.assessed.event_rate


def outcome_words(results: Results) -> OutcomeWords:
    words = words_for(results.outcome, censoring_words(results, partial(label_of, results)))
    if not results.cohort.visits:
        return words
    return replace(
        words, by_horizon=f" within {words.period(results.outcome.horizons[0])} of a visit"
    )


def by_horizon(results: Results) -> str:
    """A phrase such as " by 5 years". It is empty for a binary outcome."""
    return outcome_words(results).by_horizon


def censored_note(results: Results) -> str:
    """A caption's note on how censored rows are counted."""
    if results.assessed.counts_censored:
        return " To hide a small count, the censored are counted as having no event."
    return outcome_words(results).counts_note


def weights_note(results: Results) -> str:
    """A caption's note for a table that has unweighted counts beside weighted percentages."""
    sampled = " Counts are of real rows, while shares are weighted to the population."
    note = censored_note(results) + outcome_words(results).shares_note
    return note + when(results.cohort.sampling, sampled)


def messages_for(results: Results, code: str) -> list[str]:
    """The messages of the findings that have this code."""
    return [each.message for each in results.findings if each.code == code]


def pooling_note(results: Results) -> str:
    """A caption's warning that held-out sites are pooled."""
    note = " The held-out sites are pooled here, which can hide their differences."
    return when(results.assessed.sites_held_out, note)


def threshold_note(results: Results) -> str:
    """A caption's note that the folds chose different thresholds, if they did."""
    model = results.models[results.focus]
    low, high = model.threshold_range or (0, 0)
    return when(
        high - low > _SAME_THRESHOLD * model.threshold,
        f" Each fit of the main model chose its own threshold, from {numbers.level(low)} to "
        f"{numbers.level(high)}; net benefit is priced at {numbers.level(model.threshold)}.",
    )


def binned_note(grid: Binned) -> str:
    hidden = f" Small bins are hidden ({grid.hidden_cells:,} here)."
    return " Patients are binned; a larger dot holds more." + when(grid.hidden_cells, hidden)


def authors_answers(results: Results) -> dict[str, str]:
    """The authors' answers in the plan, by checklist item. Only a study has a plan."""
    given = results.development.plan.authors if results.development else {}
    return {item.strip().lower(): text.strip() for item, text in given.items()}
