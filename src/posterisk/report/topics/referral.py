"""Whether handing doubtful patients to a clinician works."""

from collections.abc import Iterator
from functools import partial

from posterisk.core import numbers
from posterisk.evidence.referral import ReferralEvidence, ReferralOutcome
from posterisk.report import cells
from posterisk.report.charts.uncertainty import coverage
from posterisk.report.document import Cell, Chart, Listing, Part, ReportTable
from posterisk.report.lineup import Lineup
from posterisk.report.subject import label_of, level_of, messages_for, unit_of, weights_note
from posterisk.study.results import Results

_VERDICTS = {
    "better": Cell("Better", tone="good"),
    "no-better": Cell("No better", tone="none"),
    "worse": Cell("Worse", tone="bad"),
    "not-assessed": Cell("None uncertain", tone="none"),
}


def _outcome(outcome: ReferralOutcome) -> dict[str, Cell]:
    return {
        "Uncertain": cells.tally(outcome.referred),
        "Uncertain cases": cells.tally(outcome.cases_referred),
        "Errors in the rest": cells.tally(outcome.errors),
        "Cases missed in the rest": cells.tally(outcome.missed_cases),
        "Net benefit, uncertain treated": cells.estimate(outcome.net_benefit_treated, numbers.four),
        "Net benefit, uncertain untreated": cells.estimate(
            outcome.net_benefit_untreated, numbers.four
        ),
    }


def _of_focus(evidence: ReferralEvidence, lineup: Lineup, results: Results) -> Iterator[Part]:
    entry, unit = lineup.focus[0], unit_of(results)
    share = evidence.unfamiliar.share
    text = "A patient is left uncertain, for a clinician to decide, when "
    text += f"{evidence.description}. Files and the service call this “refer”."
    if share.estimate is not None:
        text += (
            f" Of the tested {unit}s, {numbers.percent(share.estimate)} were unfamiliar: unlike "
            "those that the model learned from."
        )
    yield text
    ways = {
        "No one": evidence.nobody,
        "By the rule": evidence.rule,
        "As many, nearest the threshold": evidence.nearest,
    }
    yield ReportTable(
        "referral-outcomes",
        f"Errors and net benefit with uncertain patients set aside: {entry.label}",
        "Setting aside any borderline patients lowers the error rate of the rest, so the rule's "
        "rival is the last row (nearest in log-odds), not the first. Net benefit "
        f"is of every tested {unit}, with the uncertain all treated and then all "
        "untreated; what a clinician would achieve is not measured." + weights_note(results),
        [{"Who is left uncertain": name, **_outcome(outcome)} for name, outcome in ways.items()],
    )
    if evidence.coverage:
        yield Chart(
            "risk-coverage",
            f"Errors as more patients are left uncertain: {entry.label}",
            "Read from right to left: more are uncertain, and errors in the rest should fall. "
            "The posterior adds something only where the solid line is below the dashed one.",
            partial(coverage, entry, evidence),
        )
    yield ReportTable(
        "referral-by-group",
        f"Uncertain patients by group: {entry.label}",
        "A group that is left uncertain far more often gets less help from the model.",
        [
            {
                "Column": label_of(results, group.column, unit=True),
                "Group": level_of(results, group.column, group.level),
                "By the rule": cells.tally(group.rule),
                "Nearest the threshold": cells.tally(group.nearest),
            }
            for group in evidence.subgroups
        ],
        grouped=True,
        folded=True,
    )


def parts(results: Results, lineup: Lineup) -> Iterator[Part]:
    yield from messages_for(results, "value-of-information")
    lost = results.development.perfect_information if results.development else None
    if lost is not None:
        title = "The expected value of perfect information"
        yield Listing(
            "perfect-information", title, [{"key": results.saved_model, "net_benefit": lost}]
        )
    evidence = results.referral
    if results.focus in evidence:
        yield from _of_focus(evidence[results.focus], lineup, results)
    yield ReportTable(
        "referral-by-model",
        "The rule against setting aside those nearest the threshold",
        f"Differences are per tested {unit_of(results)}, and below 0 favour the rule. The verdict "
        "is on harm: missed cases, plus false positives weighted by the threshold's odds. It is "
        "“No better” whatever the interval when the two ways differ on fewer than ten errors.",
        [
            {
                "Model": lineup[key].cell,
                "Uncertain": cells.tally(each.rule.referred),
                "Errors": cells.estimate(each.errors_difference, numbers.four),
                "Missed cases": cells.estimate(each.missed_difference, numbers.four),
                "Harm": cells.estimate(each.harm_difference, numbers.four),
                "Verdict": _VERDICTS[each.verdict],
            }
            for key, each in evidence.items()
            if results.is_main(key)
        ],
        folded=True,
    )
    yield Listing(
        "referral-in-full",
        "Every model's uncertain patients",
        [{"key": key, **cells.flat(each)} for key, each in evidence.items()],
    )
    yield Listing(
        "referral-by-group-in-full",
        "Every model's uncertain patients by group",
        [{"key": key, **cells.flat(g)} for key, each in evidence.items() for g in each.subgroups],
    )
    yield Listing(
        "coverage-points",
        "The points of every model's risk-coverage curve",
        [{"key": key, **cells.flat(p)} for key, each in evidence.items() for p in each.coverage],
    )
