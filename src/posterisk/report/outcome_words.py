"""What a report says differently for each kind of outcome. Nothing else in it asks the kind."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import final

from posterisk.cohort.schema import Outcome
from posterisk.core.records import OutcomeKind
from posterisk.core.wording import duration, listed, period, when, whole_years
from posterisk.evidence.validation.update import Choice, update_words
from posterisk.report.censoring_words import CensoringWords


@final
@dataclass(frozen=True, kw_only=True)
class OutcomeWords:
    """The defaults are for a yes-or-no outcome. A note is a sentence to append, or is empty."""

    kind: OutcomeKind = "binary"
    time_unit: str | None = None
    by_horizon: str = ""  # to follow the event or a risk
    risk_headings: tuple[str, ...] = ("Risk",)  # one for each horizon
    no_event: str = "No event"
    competing: str = ""  # the competing event, if there is one
    regression: str = "logistic"
    scale: str = "log-odds"
    observed_risk: str = "event rate"
    estimator: str = ""  # of the observed risk
    allowed_for: tuple[str, ...] = ()  # by every measure
    # For the methods.
    definition: str = ""
    measures: str = (
        "We assessed discrimination by the AUC, calibration by a lowess curve, the O:E ratio and "
        "the slope, and clinical usefulness by net benefit."
    )
    intervals: str = (
        "DeLong's for the AUC, Wilson's for proportions, Wald's for the O:E ratio, intercepts and "
        "slope, and percentile intervals of {resamples:,} bootstrap resamples for net benefit, log "
        "loss and the Brier score"
    )
    within_groups: str = "Within a subgroup or site, Student's intervals replaced the bootstrap."
    paired_tests: str = "paired t-tests"
    hazards: str = ""  # how a model of them gives a risk
    screening: str = "Wilcoxon's or the chi-square test"
    thinning: str = "by local case-control sampling, with an offset that corrects"
    # For tables and figures.
    association: str = (
        "Wilcoxon's rank-sum test or, with Cramér's V, the chi-square test (by Monte Carlo where "
        "that was run)"
    )
    auc_test: str = "p, DeLong"
    paired_intervals: str = " from {resamples:,} paired resamples"
    link: str = "The risk is 1 / (1 + exp(−LP))."
    update: str = "Each draw's log-odds become intercept + slope × log-odds."
    size_assumes: str = "an event rate of"
    no_event_note: str = ""
    counts_note: str = ""
    shares_note: str = ""
    smooth_note: str = ""
    line_note: str = ""
    concordance_note: str = ""
    incidence_note: str = ""
    crude_note: str = ""  # beside a cohort's crude risks

    @property
    def updates(self) -> Mapping[Choice, str]:
        return update_words(self.kind)

    def duration(self, time: float) -> str:
        """Format a time exactly, in the unit of the cohort's file."""
        return duration(time, self.time_unit)

    def period(self, horizon: float) -> str:
        return period(horizon, self.time_unit)


def words_for(outcome: Outcome, censoring: CensoringWords) -> OutcomeWords:
    frame = outcome.follow_up
    if frame is None:
        return OutcomeWords()
    first, *others = horizons = [period(each, frame.unit) for each in frame.horizons]
    exactly = f" ({duration(frame.horizons[0], frame.unit)})"
    exactly = when(whole_years(frame.horizons[0], frame.unit), exactly)
    values = listed(map(outcome.name_of, frame.competing))
    competing = when(values, f"{outcome.label or outcome.name} = {values}")
    estimator = "Aalen-Johansen" if competing else "Kaplan-Meier"
    is_weighted = censoring.is_conditional_anywhere
    return OutcomeWords(
        kind="timed",
        time_unit=frame.unit,
        by_horizon=f" by {first}",
        risk_headings=tuple(f"Risk by {each}" for each in horizons),
        no_event="No event seen",
        competing=competing,
        regression="Cox",
        scale="log hazard",
        observed_risk="observed risk",
        estimator=estimator,
        allowed_for=("censoring", "competing events") if competing else ("censoring",),
        definition=f"We predicted its absolute risk by {first}{exactly}"
        + when(others, f", and secondarily by {listed(others)}")
        + when(competing, f", with {competing} as a competing event")
        + f". {'Crude' if is_weighted else 'Observed'} risks were estimated by the {estimator} "
        + "method.",
        measures="We assessed discrimination by the time-dependent AUC"
        + when(competing, ", in which a competing event made a control,")
        + " and Harrell's C up to the horizon; calibration by the O:E ratio, a lowess curve of "
        "pseudo-values, and their complementary log-log regression on the predictions; and "
        "clinical usefulness by net benefit, from the observed risk among those treated. The AUC, "
        "Brier score, log loss and rates at the threshold weighted each patient by the inverse "
        + censoring.weights,
        intervals="Wilson's for rates, from sandwich errors for the calibration line, and from "
        "influence functions for the other measures named here",
        within_groups=censoring.within_groups,
        paired_tests="paired Wald tests",
        hazards=when(
            competing,
            "The two causes had separate hazards, from which the cumulative incidence followed.",
        ),
        screening="the log-rank test",
        thinning="at random within each kind of ending, with weights that correct",
        association="the log-rank test for a category, or Cox's score test for a number, on the "
        "event's hazard up to the horizon, so it allows for censoring",
        auc_test="p, AUC",
        paired_intervals="",
        link="The risk by a time is 1 − exp(−H × exp(LP)), where H is the baseline's "
        "cumulative hazard by then.",
        update="The event's log hazard ratios are multiplied by the slope, and each cause's hazard "
        "is scaled so that the mean risks are those observed.",
        size_assumes="events by the last horizon in",
        no_event_note=" Those with no event include the censored"
        + when(competing, " and those with a competing event")
        + ".",
        counts_note=" Those censored before the horizon are left out.",
        shares_note=" Shares allow for the censoring.",
        smooth_note=" Both allow for censoring, and the curve smooths pseudo-values.",
        line_note=" The line is fitted to pseudo-values on the complementary log-log scale, and p "
        "tests an intercept of 0 and a slope of 1 together.",
        concordance_note=" The AUC ranks those with the event by the horizon against the rest, and "
        "C ranks by who has it sooner. The weighted C (Uno's, or Wolbers' if events compete) does "
        "not depend on censoring.",
        incidence_note=when(
            is_weighted, " Where censoring depends on the patient, they are weighted for that."
        ),
        crude_note=when(
            censoring.is_conditional,
            " That crude method takes those who left early to be like all who stayed. The weighted "
            "risk takes them to be like similar patients who stayed, and it is the one that "
            "performance is measured against.",
        ),
    )
