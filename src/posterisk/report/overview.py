"""The first screen: the overall answer, what to do, the verdicts and the essential measures."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, final

from posterisk.core import numbers
from posterisk.core.options.flags import as_flag, in_flags
from posterisk.core.phrases import Idiom, Option, pieces_of
from posterisk.core.shell import command_line
from posterisk.core.wording import counted, listed, when
from posterisk.evidence.validation.external import CODE
from posterisk.evidence.verdicts import treatment
from posterisk.evidence.verdicts.answer import Answer
from posterisk.evidence.verdicts.conclusion import Conclusion
from posterisk.evidence.verdicts.steps import Step
from posterisk.report.essentials import Measure, essentials
from posterisk.report.lineup import Entry, Lineup
from posterisk.report.methods.sampling import population_risk
from posterisk.report.subject import (
    by_horizon,
    event_of,
    outcome_words,
    patients_of,
    threshold_note,
)
from posterisk.study.results import Results

_LONGEST_CAUSE, _SHORTENED = 260, 170  # letters
_SECTIONS = {
    "calibration": "calibration",
    "subgroup-calibration": "subgroups",
    "referral-value": "referral",
    "drift": "monitoring",
    "net-benefit": "decisions",
    "gain-over-first-visit": "visits",
    "gain-from-history": "visits",
    **dict.fromkeys(treatment.CODES, "treatment"),
}


@final
class FirstStep(NamedTuple):
    action: str
    cause: str
    repair: tuple[str | Option, ...]


@final
@dataclass(frozen=True)
class Overview:
    kind: str
    title: str
    notice: str  # what a reader must know before any number
    cohort: str
    model: Entry
    role: str  # of the model, and how it was tested
    measures: list[Measure]
    answers: list[tuple[Answer, str]]  # each with the section that holds its evidence
    conclusion: Conclusion
    next: tuple[str | Option, ...]
    steps: list[FirstStep]
    how_to_repair: str
    other_concerns: int
    caveat: str


def overview_of(results: Results) -> Overview:
    lineup = Lineup(results)
    links, conclusion = dict(_SECTIONS), results.conclusion
    if results.assessed.sites_held_out:
        links |= dict.fromkeys(("calibration", "net-benefit"), "sites")
    links |= dict.fromkeys((CODE + name for name in results.external), "other-patients")
    links |= {"added-value": "added"} | {f"gain-over-{key}": "scores" for key in results.rivals}
    steps = [
        FirstStep(
            step.action, shortened(in_flags(first.message)), tuple(_briefly(first.repair or ""))
        )
        for step in conclusion.first_steps
        for first in step.findings[:1]
    ]
    return Overview(
        kind=_kind(results),
        title=results.title or _title(results),
        notice=_notice(results),
        cohort=_cohort(results),
        model=lineup.focus[0],
        role=_role(results),
        measures=essentials(results, lineup),
        answers=[(each, links.get(code, "performance")) for code, each in results.verdict.items()],
        conclusion=conclusion,
        next=tuple(_briefly(conclusion.next)),
        steps=steps,
        how_to_repair=when(has_flags(conclusion.first_steps), how_to_repair(results)),
        other_concerns=sum(len(step.findings) for step in conclusion.steps) - len(steps),
        caveat="Ranges are 95% intervals, which leave out the variance of refitting."
        + when(
            results.development and results.comparisons,
            " p is corrected for the number of comparisons.",
        )
        + threshold_note(results),
    )


def _kind(results: Results) -> str:
    if results.evaluation:
        return "Evaluation of predictions"
    if results.validation:
        seen = "Performance in patients whom the model has seen"
        return "External validation" if results.validation.is_external else seen
    kinds = {"temporal" if there.is_later else "external" for there in results.external.values()}
    if kinds:
        return f"Development, with {listed(['internal', *sorted(kinds, reverse=True)])} validation"
    return "Replication" if results.replication else "Development and internal validation"


def _title(results: Results) -> str:
    outcome = results.outcome
    plain = outcome.is_yes and not outcome.event_label
    return (
        f"Predicting {(outcome.label or outcome.name) if plain else event_of(results)}"
        + by_horizon(results)
    )


def has_flags(steps: Sequence[Step]) -> bool:
    repairs = (each.repair or "" for step in steps for each in step.findings)
    return any(isinstance(piece, Option) for each in repairs for piece in pieces_of(each))


def how_to_repair(results: Results, out: Path = Path("DIR")) -> str:
    if results.replication or not results.development:
        return "To follow a repair, add its flag and --overwrite to the same command."
    plan, folder = (out / "plan.toml").as_posix(), out.as_posix()
    command = command_line(["posterisk", "study", plan, "--out", folder, "--overwrite"])
    return f"To follow a repair, add its flag to: {command}"


def _briefly(repair: str) -> Iterator[str | Option]:
    """An option with very many values is only named, since Checks has them."""
    for piece in pieces_of(repair):
        if isinstance(piece, Option):
            yield Option(piece.key) if len(as_flag(piece)) > _SHORTENED else piece
        else:
            yield re.sub("`(.*)`", r"“\1”", str(piece)) if isinstance(piece, Idiom) else str(piece)


def shortened(message: str) -> str:
    """A long message lists columns, so it is cut after a whole one."""
    if len(message) <= _LONGEST_CAUSE:
        return message
    return message[:_SHORTENED].rsplit(", ", 1)[0] + ",\u00a0…"


def _notice(results: Results) -> str:
    said = [in_flags(each.message) for each in results.not_done]
    if results.replication:
        said += [results.replication.statement, results.replication.summary]
    elif results.simulated:
        said.append("The data are simulated. No figure here is of real patients.")
    return " ".join(said)


def _cohort(results: Results) -> str:
    cohort = results.cohort
    size = patients_of(results)
    if cohort.rows != cohort.patients:
        size = f"{cohort.rows:,} {'visits' if cohort.visits else 'rows'} of {size}"
    excluded = results.excluded
    chosen = (
        excluded.where,
        excluded.eligibility,
        excluded.split_at and f"before {excluded.split_at}",
    )
    size += when(any(chosen), f" ({'; '.join(filter(None, chosen))})")
    share = numbers.percent(cohort.events / cohort.rows)
    text = f"{size}, {cohort.events:,} ({share}) with {event_of(results)}"
    text += population_risk(results)
    allowed = outcome_words(results).allowed_for[:1]
    if allowed and (risk := cohort.observed_risk):
        text = f"{size}, {cohort.events:,} with {event_of(results)}{by_horizon(results)}: a risk "
        text += f"of {numbers.percent(risk.value)}, allowing for {allowed[0]}"
        text += when(cohort.sampling and cohort.sampling.weight, " and weights")
        if (
            cohort.follow_up
            and (weighted := cohort.follow_up.risks[0].weighted)
            and weighted.estimate
        ):
            text += f", or {numbers.percent(weighted.value)} given who was censored"
    if cohort.predictors:
        text += f"; {counted(cohort.predictors, 'predictor')}"
    return text + "."


def _role(results: Results) -> str:
    if results.evaluation:
        columns = len(results.models) - bool(results.update)
        return (
            "predictions made elsewhere"
            + when(columns > 1, f", the first of {columns} columns")
            + "."
        )
    role = "the saved model" if results.focus == results.saved_model else "the main model"
    tested = results.assessed
    size = f" ({tested.rows:,} rows, {counted(tested.events, 'event')})"
    return (
        f"{role}, tested {results.part.how_tested}{when(tested.rows < results.cohort.rows, size)}."
    )
