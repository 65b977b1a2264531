"""Every concern that can be raised: how severe it is, what to do, and what a paper says of it.

The conclusion, the list of things to do, the terminal's warnings and the manuscript all read this
one table, so they cannot disagree. The check that raises a concern words its message.
"""

from dataclasses import KW_ONLY, dataclass
from enum import StrEnum
from typing import final


class Severity(StrEnum):
    """What a concern means until it is settled."""

    VOIDS = "voids"  # every figure may mislead
    FAULT = "fault"  # the model has a fault
    BLOCKS = "blocks"  # the model cannot be called fit to use
    LIMITS = "limits"  # a paper should state it


@final
@dataclass(frozen=True)
class Action:
    """One thing to do, which several concerns may share."""

    words: str
    repair: str = "Report it as a limitation."  # for a finding that gives none


@final
@dataclass(frozen=True)
class Concern:
    """A row of the catalogue.

    `limitation` is the paper's sentence, with places for `{model}`, `{columns}` and `{sites}`.
    Without one, the manuscript asks its authors to settle the concern or to state it.

    `confirmation` is what a user vouches for with `confirm`, to follow "confirmed that". Only a
    doubt that can be settled by looking has one. A fault that was measured never does.
    """

    severity: Severity
    action: Action
    limitation: str | None = None
    _: KW_ONLY
    conclusion: str = ""  # why the model is not fit to use, if the concern voids or is a fault
    confirmation: str = ""
    always_in_abstract: bool = False
    is_result: bool = False  # the paper's results state it already

    def __post_init__(self) -> None:
        if self.in_abstract and not self.limitation:
            raise ValueError("A concern for the abstract needs its sentence.")
        if self.severity in (Severity.VOIDS, Severity.FAULT) and not self.conclusion:
            raise ValueError("A concern that makes a model unfit must say why.")
        if self.severity is Severity.FAULT and self.confirmation:
            raise ValueError("A measured fault cannot be confirmed away.")

    @property
    def in_abstract(self) -> bool:
        return self.severity is Severity.VOIDS or self.always_in_abstract


VOIDS, FAULT, BLOCKS, LIMITS = Severity

RULE_OUT_A_LEAK = Action("Rule out a leak")
DO_NOT_ACT = Action(
    "Do not act on it at this threshold",
    "Keep the threshold that the clinical costs give, since one that flatters the model will not "
    "hold. Mend any miscalibration, and then look for better predictors or more patients.",
)
_CHECK_OUTCOME = Action("Check what is being predicted")
_CHECK_SAMPLING = Action("Check how the patients were sampled")
_CHECK_UNITS = Action("Check the units and the coding")
_CHECK_COLUMNS = Action("Check how the columns were read")
_CHECK_ROWS = Action("Check which rows were used")
_CHECK_FOLLOW_UP = Action("Check the follow-up")
_REPAIR_FIT = Action(
    "Repair the fit", "Do not use this model. Choose another, or collect more patients."
)
_CORRECT_RISKS = Action("Correct its risks")
_WEIGH_SIMPLER = Action("Weigh the simpler choice")
_ALLOW_FOR_IMPRECISION = Action(
    "Allow for imprecise figures", "Read the intervals, and report it as a limitation."
)
_TEST_THE_BENEFIT = Action("Test the benefit in another trial")
_TIDY = Concern(LIMITS, Action("Tidy the predictors"))
_NOTE_OTHER_MODELS = Action("Note the faults of the other models")

_MAY_REVEAL = (
    "{columns} may reveal the outcome, or be known only after it, which would inflate performance"
)
# Concerns that share a confirmation are one question, so an answer to one settles the others.
_KNOWN_IN_TIME = (
    "the values of {columns} are known at the time of prediction, and do not come from the outcome"
)
_NOT_SAMPLED = "the patients were not sampled by outcome"
_SAME_UNITS = (
    "the values of {columns} are in the model's units and coding, so the difference is real"
)
_NEW_CATEGORIES = "the new categories of {columns} are none of the model's under another name"
_MEASUREMENTS = "the values of {columns} are measurements, as they were read"
_MISREAD = Concern(BLOCKS, _CHECK_COLUMNS, confirmation=_MEASUREMENTS)
# A model is judged on its columns as they were read, so these cannot flatter it.
_ODD_VALUES = Concern(LIMITS, _TIDY.action, confirmation=_MEASUREMENTS)


def _leak(limitation: str, confirmation: str = _KNOWN_IN_TIME) -> Concern:
    why = "A predictor may give the outcome away, so the model could do far worse in use."
    return Concern(VOIDS, RULE_OUT_A_LEAK, limitation, conclusion=why, confirmation=confirmation)


def _misread_outcome(limitation: str, confirmation: str = "") -> Concern:
    why = "The outcome or its follow-up may have been misread."
    return Concern(VOIDS, _CHECK_OUTCOME, limitation, conclusion=why, confirmation=confirmation)


# A code that is not listed is treated as a concern about the columns, so it is never ignored.
_UNLISTED = "*"
# These three rows have no code of their own. They are chosen by a finding's context.
VISITS, OTHER_MODEL = "repeated-patients, with an id", "any concern, of another model"
MINOR = "any concern that is minor"  # only its place in the order is used

# The rows are in the order in which a user should settle them. The data come before the model,
# because recalibrating on a wrong unit would only hide it. A code that ends in * is a prefix.
CONCERNS = {
    "implausible-result": _leak(
        "performance was implausibly high, and may rest on values that were recorded after the "
        "time of prediction"
    ),
    "leak": _leak(_MAY_REVEAL),
    "follow-up-time": _leak(_MAY_REVEAL),
    "restated-outcome": _leak(_MAY_REVEAL, confirmation=""),
    "id-as-predictor": _leak(
        "{columns} may identify patients and not describe them", _MEASUREMENTS
    ),
    "development-cohort": Concern(
        VOIDS,
        Action("Test it on new patients"),
        "the model had learned from some or all of these patients, so this is no external "
        "validation, and its performance is overstated",
        conclusion="It seems to have been tested on patients whom it had learned from.",
    ),
    "repeated-patients": Concern(
        VOIDS,
        Action("Say which rows are one patient"),
        "one patient's rows may have been analysed as several patients, which would inflate "
        "performance",
        conclusion="One patient's rows may have been taken for several patients, which flatters a "
        "model.",
        confirmation="rows with the same value of {columns} are different patients",
    ),
    "reversed-risks": _misread_outcome(
        "{model} ranked patients worse than chance, so its coding may be reversed"
    ),
    "status-codes": _misread_outcome(
        "censoring and competing events may have been confused, which would bias the risks",
        "the event, any competing event and censoring are coded as was meant",
    ),
    "no-competing-event": _misread_outcome(
        "no competing event was recorded, though the model allows for one, so the observed risks "
        "may be too high",
        "no patient had a competing event",
    ),
    "censored": _misread_outcome(
        "some patients left follow-up early but were counted as free of the event, which would "
        "lower the risks",
        "every patient's outcome is known over the same period",
    ),
    "horizon-unit": _misread_outcome(
        "the horizon and the follow-up times may be in different units, so the risks may be for "
        "another period",
        "the horizon and the follow-up times are in the same unit",
    ),
    "time-origin": _misread_outcome(
        "follow-up may not have been timed from the moment of prediction, which would bias the "
        "risks",
        "follow-up is timed from the moment of prediction",
    ),
    "episodes": _misread_outcome(
        "a patient's visits may have been timed from entry, which would bias the risks",
        "the rows that share a value of {columns} are separate episodes, each timed from its own "
        "start",
    ),
    "other-clock": _misread_outcome(
        "the start and the end of follow-up may be on different clocks, which would bias the risks",
        "the start of follow-up in {columns} has the same unit and origin as its end",
    ),
    "impossible-risks": Concern(
        VOIDS,
        _CHECK_UNITS,
        "the risks of {columns} were so far from those observed that it may have been mistyped, or "
        "given values in other units",
        conclusion="The equation may have been mistyped, or given values in other units.",
        confirmation="the equation {columns} is as it was published, and its units are the file's",
    ),
    "undeclared-sample": Concern(
        VOIDS,
        Action("Say how the rows were sampled"),
        "patients may have been sampled by outcome, which was not allowed for, so calibration and "
        "net benefit may be wrong",
        conclusion="It may have been tested on a sample with extra cases, as if that were a "
        "population.",
        confirmation=_NOT_SAMPLED,
    ),
    "not-done": Concern(BLOCKS, Action("Finish what was asked for")),
    "separation": Concern(
        BLOCKS,
        RULE_OUT_A_LEAK,
        "some values of {columns} occurred with only one outcome, which may reflect how the data "
        "were recorded",
        confirmation=_KNOWN_IN_TIME,
    ),
    "very-strong": Concern(
        BLOCKS,
        RULE_OUT_A_LEAK,
        "{columns} predicted the outcome almost alone, and performance would be overstated if "
        "that is not known at the time of prediction",
        confirmation=_KNOWN_IN_TIME,
    ),
    "arms-differ": Concern(
        VOIDS,
        Action("Find out why the arms differ"),
        "the arms differed in {columns} by more than randomisation allows, so the benefit may be "
        "biased",
        conclusion="The arms can be told apart, so the benefit may not be the treatment's.",
    ),
    "time-codes": Concern(BLOCKS, _CHECK_OUTCOME, confirmation="every follow-up time is real"),
    "zero-time": Concern(
        BLOCKS,
        _CHECK_OUTCOME,
        confirmation="a time of 0 means that follow-up ended on the day of prediction",
    ),
    "body-weight": Concern(
        BLOCKS, _CHECK_SAMPLING, confirmation="the values of {columns} are sampling weights"
    ),
    "survey-design": Concern(
        BLOCKS,
        _CHECK_SAMPLING,
        "the data appear to come from a survey whose design was not fully allowed for",
        confirmation="the values of {columns} are no part of a survey's design",
        always_in_abstract=True,
    ),
    "prevalence": Concern(
        BLOCKS,
        _CHECK_SAMPLING,
        confirmation="the event is more common in the population than in the sample",
    ),
    "sampled-cohort": Concern(
        BLOCKS,
        _CHECK_SAMPLING,
        "the event rate suggests sampling by outcome, and if so the risks are not those of the "
        "population",
        confirmation=_NOT_SAMPLED,
    ),
    "sampling-weights": Concern(
        BLOCKS,
        _CHECK_SAMPLING,
        "the sampling weights varied widely, which leaves a small effective sample",
    ),
    "survey-clusters": Concern(
        BLOCKS, _CHECK_SAMPLING, "the survey had few clusters, so its intervals are unreliable"
    ),
    "batch-shift": Concern(
        BLOCKS,
        _CHECK_UNITS,
        "the values of {columns} differed from those in development",
        confirmation=_SAME_UNITS,
    ),
    "outside-range": Concern(
        BLOCKS,
        _CHECK_UNITS,
        "some values of {columns} lay outside the expected range",
        confirmation=_SAME_UNITS,
    ),
    "unseen-levels": Concern(
        BLOCKS,
        _CHECK_UNITS,
        "{columns} had categories that the model had not seen",
        confirmation=_NEW_CATEGORIES,
    ),
    # These five stop a validation, so a report shows them only once they are confirmed.
    "other-scale": Concern(BLOCKS, _CHECK_UNITS, confirmation=_SAME_UNITS),
    "other-coding": Concern(BLOCKS, _CHECK_UNITS, confirmation=_NEW_CATEGORIES),
    "unreadable": Concern(
        BLOCKS, _CHECK_UNITS, confirmation="the cells of {columns} that give no value are missing"
    ),
    "time-unit": Concern(
        BLOCKS, _CHECK_OUTCOME, confirmation="the follow-up times are in the model's unit"
    ),
    "exchanged-codes": Concern(
        BLOCKS, _CHECK_OUTCOME, confirmation="the codes of {columns} mean what they were read as"
    ),
    "unrecorded": Concern(
        LIMITS,
        Action("Report what was never recorded"),
        "no value of {columns} was recorded, so the model was applied with those values unknown",
        always_in_abstract=True,
    ),
    "missing-codes": _MISREAD,
    "labelled-codes": _MISREAD,
    "code-lists": _MISREAD,
    "mixed-decimals": _MISREAD,
    "serial-dates": _MISREAD,
    "stray-text": Concern(
        BLOCKS, _CHECK_COLUMNS, confirmation="the text among the numbers of {columns} means missing"
    ),
    "stray-dates": Concern(
        BLOCKS, _CHECK_COLUMNS, confirmation="the text among the dates of {columns} means missing"
    ),
    "numeric-labels": Concern(
        BLOCKS, _CHECK_COLUMNS, confirmation="the labels of {columns} are what users will give"
    ),
    _UNLISTED: Concern(BLOCKS, _CHECK_COLUMNS),
    "eligibility": Concern(
        BLOCKS,
        _CHECK_ROWS,
        "some patients may not have met the criteria that the model was developed under",
        confirmation="the patients meet the criteria that the model was developed under",
    ),
    "duplicate-rows": Concern(
        BLOCKS, _CHECK_ROWS, confirmation="identical rows are not copies of one record"
    ),
    "same-visit": Concern(
        BLOCKS, _CHECK_ROWS, confirmation="rows with the same {columns} are separate visits"
    ),
    "missing-outcome": Concern(
        BLOCKS,
        _CHECK_ROWS,
        "records without an outcome were excluded, which may bias the results",
        confirmation="outcomes are missing for reasons that are unrelated to the outcome",
    ),
    "incomplete-outcomes": Concern(
        BLOCKS, _CHECK_ROWS, "outcomes were incomplete in the latest periods"
    ),
    "missing-risk": Concern(
        BLOCKS,
        _CHECK_ROWS,
        "records that lacked a prediction were excluded, which may bias the results",
        confirmation="predictions are missing for reasons that are unrelated to the outcome",
    ),
    "hidden-rows": Concern(
        BLOCKS, _CHECK_ROWS, confirmation="the hidden rows belong in the cohort"
    ),
    "excluded-blanks": Concern(BLOCKS, _CHECK_ROWS),
    "missing-id": Concern(
        BLOCKS, _CHECK_ROWS, confirmation="each row without an id is a different patient"
    ),
    "missing-date": Concern(
        BLOCKS,
        _CHECK_ROWS,
        "records without a date were excluded",
        confirmation="dates are missing for reasons that are unrelated to the outcome",
    ),
    "overlap": Concern(
        BLOCKS,
        _CHECK_ROWS,
        "some patients were also in the development cohort, and were excluded",
        confirmation="no patient of the development cohort remains in the validation cohort",
    ),
    "model-failed": Concern(BLOCKS, _REPAIR_FIT, "{model} could not be fitted"),
    "poor-mixing": Concern(
        BLOCKS,
        _REPAIR_FIT,
        "the sampler of {model} mixed poorly, so its risks vary with the random seed",
    ),
    "no-early-stopping": Concern(BLOCKS, _REPAIR_FIT),
    "platt-on-training-rows": Concern(BLOCKS, _REPAIR_FIT),
    "directions-ignored": Concern(
        BLOCKS, _REPAIR_FIT, "{model} could not follow the directions that were imposed"
    ),
    "direction-contradicted": Concern(
        BLOCKS, _REPAIR_FIT, "the data contradicted the direction that was imposed on {columns}"
    ),
    "clipped-risks": Concern(
        BLOCKS,
        Action(
            "Mend risks of 0 or 1",
            "No risk is truly 0 or 1. If these were rounded, use the unrounded ones.",
        ),
        "some predicted risks were 0 or 1 to within rounding, which distorts log loss and the "
        "calibration slope wherever one is wrong",
    ),
    "drift": Concern(
        FAULT,
        Action("Find out what changed"),
        "calibration changed over calendar time, so the overall figures mix unlike periods",
        conclusion="its risks have drifted over time",
    ),
    "calibration": Concern(
        FAULT,
        _CORRECT_RISKS,
        "{model} was miscalibrated, so its risks should not be taken at face value",
        conclusion="its risks do not match what happened",
    ),
    "subgroup-calibration": Concern(
        FAULT,
        _CORRECT_RISKS,
        "the risks of {model} were miscalibrated in some groups by {columns}",
        conclusion="its risks are wrong for some groups",
    ),
    "external:*": Concern(
        FAULT, Action("Do not assume that it travels"), conclusion="it did not hold", is_result=True
    ),
    "benefit-calibration": Concern(
        FAULT,
        Action("Do not rely on each patient's benefit"),
        "the benefit that {model} predicted did not match that observed",
        conclusion="the benefit that it predicts does not match what happened",
        always_in_abstract=True,
    ),
    "threshold": Concern(
        BLOCKS,
        Action("Choose the threshold"),
        "the decision threshold was not chosen on clinical grounds for this outcome, so net "
        "benefit, sensitivity and specificity at it are illustrative",
    ),
    "net-benefit": Concern(
        BLOCKS,
        DO_NOT_ACT,
        "acting on {model} at the threshold was not shown to be better than treating all or "
        "none{sites}",
    ),
    "horizon-reach": Concern(
        BLOCKS,
        _CHECK_FOLLOW_UP,
        "few patients were followed to the horizon, overall or at some sites",
    ),
    "dependent-censoring": Concern(
        BLOCKS,
        _CHECK_FOLLOW_UP,
        "censoring was related to the predictors and to risk, which may bias the estimates of "
        "performance",
    ),
    "no-chance": Concern(
        LIMITS,
        _CHECK_FOLLOW_UP,
        "some patients had no chance of being followed to the horizon, so that no censoring "
        "weights could be exact",
    ),
    "ignores-competing": Concern(
        LIMITS,
        Action("Allow for the competing event"),
        "{columns} does not allow for the competing event, which tends to make its risks too high",
        always_in_abstract=True,
    ),
    "imputed-for-equation": Concern(
        LIMITS,
        Action("Report the complete rows too"),
        "the predictors of {columns} were often imputed, which lowers its discrimination",
    ),
    "supported-update": Concern(
        LIMITS,
        Action("Choose the update"),
        "the data supported a different update from the one that was made",
    ),
    "few-events": Concern(
        LIMITS,
        Action("Use more patients or fewer predictors"),
        "there were too few events for the number of predictors, by Riley's criteria, so "
        "individual risks may be unstable",
        always_in_abstract=True,
    ),
    "gain-over-*": Concern(LIMITS, _WEIGH_SIMPLER, is_result=True),
    "added-value": Concern(LIMITS, _WEIGH_SIMPLER, is_result=True),
    "gain-from-history": Concern(LIMITS, Action("Consider using earlier visits"), is_result=True),
    "better-model": Concern(
        LIMITS,
        Action(
            "Consider the better model",
            "Report both. A model picked from these figures needs validating on other patients.",
        ),
        is_result=True,
    ),
    "not-randomised": Concern(
        LIMITS,
        Action("Do not read the treatment's effect from the model"),
        "treatment ({columns}) was not analysed as randomised, so the model does not show its "
        "effect, and the risks hold only where patients are assigned to it in the same way",
    ),
    "benefit-untested": Concern(
        LIMITS,
        _TEST_THE_BENEFIT,
        "the benefit of treatment that the model predicts was not tested",
        always_in_abstract=True,
    ),
    "arm-untested": Concern(
        LIMITS,
        _TEST_THE_BENEFIT,
        "some of the model's arms had no patients here, so their benefit was not tested",
        always_in_abstract=True,
    ),
    "maybe-treatment": Concern(
        LIMITS,
        Action("Say whether it is a treatment"),
        "{columns} may record a treatment, whose effect the model does not show",
        confirmation="the values of {columns} do not record a treatment",
    ),
    "new-site": Concern(
        LIMITS,
        Action("Test it at held-out sites"),
        "no site was held out, so performance at a new site is not known",
    ),
    "not-validated": Concern(LIMITS, Action("Validate it in other patients")),
    "validation-size": Concern(
        LIMITS,
        _ALLOW_FOR_IMPRECISION,
        "the intervals were too wide to rule out miscalibration that would matter",
    ),
    "sparse-groups": Concern(
        LIMITS,
        _ALLOW_FOR_IMPRECISION,
        "some sites or subgroups had too few patients with one of the outcomes for their figures "
        "to be reliable",
    ),
    "unusable-resamples": Concern(
        LIMITS,
        _ALLOW_FOR_IMPRECISION,
        "some bootstrap samples held only one outcome, and could not be used",
    ),
    "pooled-folds": Concern(
        LIMITS,
        _ALLOW_FOR_IMPRECISION,
        "the fits disagreed between folds, which affects the pooled AUC",
    ),
    "few-refits": Concern(
        LIMITS, _ALLOW_FOR_IMPRECISION, "optimism and instability rest on few bootstrap samples"
    ),
    "refit-failed": Concern(
        LIMITS, _ALLOW_FOR_IMPRECISION, "some refits failed, and were left out"
    ),
    "rests-on-blanks": Concern(
        LIMITS,
        Action("Do not count on the same blanks elsewhere"),
        "discrimination rested partly on which values were missing, a pattern that may differ "
        "elsewhere",
    ),
    "referral-rate": Concern(
        LIMITS,
        Action("Expect many uncertain patients"),
        "{model} left a large share of patients uncertain, which limits its use",
    ),
    "referral-value": Concern(
        LIMITS,
        Action("Reconsider the rule for uncertain patients"),
        "leaving uncertain patients undecided by the model's rule gave no advantage over leaving "
        "out those nearest the threshold",
    ),
    MINOR: _TIDY,
    "left-out": _TIDY,
    "wild-values": _ODD_VALUES,
    "integer-codes": _ODD_VALUES,
    "unused-missing": _TIDY,
    "redcap-checkbox": Concern(
        LIMITS, _TIDY.action, confirmation="an unchecked box in {columns} means no"
    ),
    "constant": _TIDY,
    "mostly-missing": Concern(
        LIMITS, _TIDY.action, "more than half of the values were missing for {columns}"
    ),
    "many-levels": _TIDY,
    "dictionary-names": _TIDY,
    "unmatched-levels": _TIDY,
    VISITS: Concern(
        LIMITS,
        Action("Confirm that repeated ids are visits"),
        confirmation="a patient's rows are separate visits",
    ),
    "proportional-hazards": Concern(
        LIMITS,
        Action("Report the hazard ratios as averages"),
        "after correction for the number of tests, hazards were not proportional for {columns}, so "
        "a single hazard ratio is an average over time",
    ),
    "replication": Concern(
        LIMITS,
        Action("Report what was not reproduced", "The first section has each."),
        is_result=True,
    ),
    OTHER_MODEL: Concern(LIMITS, _NOTE_OTHER_MODELS),
    "rebalanced-risks": Concern(
        LIMITS,
        _NOTE_OTHER_MODELS,
        "after rebalancing, raw outputs were too high to be read as risks",
    ),
}


def row_of(code: str, *, has_visits: bool = False) -> str:
    """The catalogue's key for a code. With `has_visits`, an id keeps a patient's rows together.

    >>> row_of("leak"), row_of("gain-over-cox"), row_of("a-new-check")
    ('leak', 'gain-over-*', '*')
    """
    if code == "repeated-patients" and has_visits:
        return VISITS
    if code in CONCERNS:
        return code
    prefixes = (row for row in CONCERNS if row.endswith("*") and code.startswith(row[:-1]))
    return max(prefixes, key=len)


def confirmable_codes() -> list[str]:
    return sorted(code for code, row in CONCERNS.items() if row.confirmation and code != VISITS)


def rank_of(row: str) -> int:
    return list(CONCERNS).index(row)
