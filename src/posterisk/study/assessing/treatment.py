"""A trial's results and verdicts, in a study or in a validation."""

from typing import NamedTuple

import numpy as np

from posterisk.cohort.checks.treatment import check_arms
from posterisk.cohort.cohort import Cohort
from posterisk.core.findings import Finding, Status
from posterisk.core.phrases import phrase
from posterisk.core.records import Floats
from posterisk.core.wording import listed, when
from posterisk.evidence.assess import Evidence
from posterisk.evidence.treatment.effects import (
    ArmEffect,
    HeldOutArms,
    arm_effects,
    arms_err_differently,
)
from posterisk.evidence.verdicts.answer import Judgement
from posterisk.evidence.verdicts.rivals import BASELINES
from posterisk.evidence.verdicts.treatment import ARM_UNTESTED, UNTESTED, TrialVerdicts
from posterisk.models.keys import Key
from posterisk.models.registry import MODELS
from posterisk.scoring.model import RiskModel
from posterisk.study.assessing.finished_jobs import FinishedJobs
from posterisk.study.assessing.not_done import not_done_finding

_KEEP_THE_NETWORK = (
    "Report it, but keep this model: the simpler one cannot follow a relative effect that varies."
)
_CONTRADICTED = "It would keep a benefit of treatment that this trial contradicts."
_ARMS_ERR_DIFFERENTLY = (
    "The risks err differently in the arms, so no one correction suits them. If these patients "
    "were randomised, add {randomised}. Otherwise keep the control arm alone: {where:use}."
)


class Trial(NamedTuple):
    effects: dict[str, ArmEffect]
    judgements: tuple[Judgement, ...] = ()
    findings: tuple[Finding, ...] = ()
    why_no_update: str = ""  # one would keep the treatment's effect, however wrong

    def with_safe_advice(self, evidence: Evidence) -> Evidence:
        """Never advise a simpler model that would lose a difference in benefit."""
        if not any(each.variation.is_shown for each in self.effects.values()):
            return evidence
        rivals = {f"gain-over-{name}" for name in BASELINES}
        findings = (
            each.model_copy(update={"repair": _KEEP_THE_NETWORK})
            if each.code in rivals and each.repair and each.subject == "bayes"
            else each
            for each in evidence.findings
        )
        return evidence.model_copy(update={"findings": tuple(findings)})


def trial_in_study(finished: FinishedJobs, model: RiskModel | None, focus: str) -> Trial:
    """Of the saved model, which is the one that gives benefits. It is empty outside a trial."""
    cohort, plan, folds = finished.prepared.cohort, finished.prepared.plan, finished.prepared.folds
    if not plan.randomised:
        return Trial({})
    if model is None:
        why = "No model that can give a benefit was fitted."
        return Trial({}, findings=(not_done_finding("randomised", why),))
    key = Key.parse(model.key)
    # The quarters are formed within folds, which differ between repeats.
    fits = {split: done for split, done in finished.folds(key).items() if split.repeat == 0}
    rows = [folds.held_out(split) for split in fits]
    held_out = HeldOutArms(
        np.concatenate(rows),
        np.hstack([done.arm_risks[model.key] for done in fits.values()]),
        np.repeat(np.arange(len(rows)), list(map(len, rows))),
    )
    effects = arm_effects(cohort, model, held_out, check_arms(cohort))
    fixed: list[str | None] = [*plan.increasing, *plan.decreasing]
    repair = phrase("Leave that predictor out of {increasing} and {decreasing}.")
    if MODELS[key.model].additive:
        fixed = [None, *(each.name for each in cohort.schema.predictors)]
        repair = phrase("Put 'bayes' in {models}, and {save:use}.", save="bayes")
    verdicts = TrialVerdicts(effects, cohort.words, focus)
    return Trial(effects, tuple(verdicts.judgements(fixed, repair)))


def untested_benefit(model: RiskModel) -> tuple[Finding, ...]:
    """For a validation that did not compare the arms. There is none outside a trial."""
    message = "Each patient's risk under their own arm was tested, and the benefit was not."
    repair = phrase(
        "If those patients were randomised too, {@validate} on them with {randomised}. Otherwise "
        "report it as a limitation."
    )
    found = Finding(code=UNTESTED, status=Status.CONCERN, message=message, repair=repair)
    return (found,) if model.arms else ()


def trial_in_validation(model: RiskModel, cohort: Cohort, risk: Floats) -> Trial:
    """`cohort` has the model's predictors, and `risk` is each patient's under their own arm.

    The arms are compared only if they were randomised.
    """
    if (arms := model.arms) is None:
        return Trial({})
    effect_is_wrong = arms_err_differently(model, cohort, risk)
    if not cohort.options.randomised:
        name = cohort.schema.predictors[arms.position].name
        why = (
            phrase(_ARMS_ERR_DIFFERENTLY, where={name: [arms.names[0]]}) if effect_is_wrong else ""
        )
        return Trial({}, findings=untested_benefit(model), why_no_update=why)
    rows = np.arange(len(cohort.values))
    held_out = HeldOutArms(rows, model.benefits(cohort.values).risk, np.zeros_like(rows))
    balance = check_arms(cohort)
    effects = arm_effects(cohort, model, held_out, balance)
    is_constant = all(block.is_additive for block in model.posterior.blocks)
    fixed = [None, *(each.name for each in cohort.schema.predictors)] if is_constant else []
    verdicts = TrialVerdicts(effects, cohort.words, model.key)
    judgements = tuple(verdicts.judgements(fixed, ""))
    effect_is_wrong |= any(each.finding.status is Status.CONCERN for each in judgements)
    findings = [balance]
    if absent := [verdicts.arm(name) for name in arms.names[1:] if name not in effects]:
        message = f"No patient here was allocated to {listed(absent)}, so that was not tested."
        findings.append(Finding(code=ARM_UNTESTED, status=Status.CONCERN, message=message))
    return Trial(effects, judgements, tuple(findings), when(effect_is_wrong, _CONTRADICTED))
