"""A trial's results and conclusions, in a paper's words."""

from collections.abc import Iterator, Mapping

from posterisk.core import numbers
from posterisk.core.findings import Status
from posterisk.core.wording import capitalised, listed, when
from posterisk.evidence.treatment.effects import QUARTERS, ArmEffect, Comparison
from posterisk.evidence.verdicts.treatment import CALIBRATED
from posterisk.report.document import Chart, ReportTable
from posterisk.report.manuscript.blocks import Block, Heading, paragraph, pointing
from posterisk.report.manuscript.draft import Draft
from posterisk.report.subject import level_of
from posterisk.report.topics.treatment import average_sentence, first_effect, names_of, ratio_name

_MOVED = {1: "lowered", 0: "did not clearly change", -1: "raised"}


def benefit_results(draft: Draft, parts: Mapping[str, ReportTable | Chart]) -> Iterator[Block]:
    results = draft.results
    if not results.treatment:
        return
    yield Heading("Benefit of treatment")
    yield paragraph(*_crude(draft), pointing(average_sentence(results), "average-benefit"))
    yield parts["average-benefit"]
    answer = results.verdict[CALIBRATED]
    yield paragraph(
        pointing(_by_risk(draft), "benefit-by-risk"),
        pointing(variation_sentence(draft), "benefit-by-modifier"),
        pointing(
            when(answer.status is not Status.NOT_ASSESSED, answer.detail),
            "benefit-plot",
            "benefit-calibration",
        ),
    )
    yield parts["benefit-plot"]


def _crude(draft: Draft) -> Iterator[str]:
    names, ratio = names_of(draft.results), ratio_name(draft.results)
    for arm, each in draft.results.treatment.items():
        crude = each.crude
        if crude.benefit.estimate is not None:
            yield (
                f"The observed risk was {numbers.percent(crude.risk.value)} with {names.arm(arm)} "
                f"and {numbers.percent(crude.control_risk.value)} with {names.arm(each.control)}, "
                f"a benefit of {numbers.with_limits(crude.benefit, numbers.points)} percentage "
                f"points; the {ratio} was {numbers.with_limits(crude.ratio, numbers.two)}."
            )


def _by_risk(draft: Draft) -> str:
    def span(effect: ArmEffect) -> str:
        low, high = (numbers.points(effect.by_risk[at].predicted or 0) for at in (0, -1))
        return f"{low} to {high}"

    names = names_of(draft.results)
    spans = listed(f"{span(x)} for {names.arm(arm)}" for arm, x in draft.results.treatment.items())
    return (
        "From the lowest quarter of baseline risk to the highest, the predicted benefit in "
        f"percentage points went from {spans}."
    )


def variation_sentence(draft: Draft) -> str:
    effects, names = draft.results.treatment, names_of(draft.results)
    tested = {names.arm(arm): x for arm, x in effects.items() if x.variation.p is not None}
    if not tested:
        return when(effects, "There were too few events to test whether the effect varied.")
    shown = {arm: each for arm, each in tested.items() if each.variation.is_shown}
    found = listed(
        f"of {arm} {'varied' if shown else 'may have varied'} with {names.modifier(each)} "
        f"({numbers.p_phrase(each.variation.p or 0)})"
        for arm, each in (shown or tested).items()
        if each.variation.is_hinted
    )
    if found:
        said = f"The relative effect {found}{when(not shown, ', but the evidence was weak')}."
        return " ".join(filter(None, [said, *(_span(arm, x, draft) for arm, x in shown.items())]))
    p = numbers.p_phrase(min(each.variation.p or 0 for each in tested.values()))
    return f"There was no evidence that benefit varied by more than baseline risk explains ({p})."


def _span(arm: str, effect: ArmEffect, draft: Draft) -> str:
    """Which way the effect varied: the groups with the least and the most benefit."""
    groups = [each for each in effect.by_modifier if each.benefit.estimate is not None]
    if len(groups) < 2:
        return ""
    groups.sort(key=lambda each: each.benefit.value)
    least, most = (
        f"{numbers.with_limits(each.benefit, numbers.points)} {_among(each, effect, draft)}"
        for each in (groups[0], groups[-1])
    )
    return f"The observed benefit of {arm} went from {least} to {most}."


def _among(group: Comparison, effect: ArmEffect, draft: Draft) -> str:
    modifier = names_of(draft.results).modifier(effect)
    if all(each.level in QUARTERS for each in effect.by_modifier):
        return f"in the {group.level.lower()} quarter of {modifier}"
    return f"with {modifier} = {level_of(draft.results, effect.variation.modifier, group.level)}"


def benefit_in_sum(draft: Draft) -> str:
    """For the conclusions."""
    effects, names = draft.results.treatment, names_of(draft.results)
    if not effects:
        return ""
    if first_effect(draft.results).arms_differ:
        return "The arms were not alike, so the effect of treatment could not be estimated."
    by_side = {
        moved: [names.arm(arm) for arm, x in effects.items() if x.crude.benefit.side_of(0) == side]
        for side, moved in _MOVED.items()
    }
    hidden = any(each.crude.benefit.estimate is None for each in effects.values())
    moved = ", and ".join(f"{listed(arms)} {how} the risk" for how, arms in by_side.items() if arms)
    control = names.arm(first_effect(draft.results).control)
    modifiers = {names.modifier(x): None for x in effects.values() if x.variation.is_shown}
    varied = (
        f"the relative effect varied with {listed(modifiers)}, which needs confirming in another "
        "trial."
        if modifiers
        else "the relative effect was not shown to differ between patients."
    )
    # It follows the results of any other cohort, where the arms were not compared.
    where = when(draft.settings[1:], f"in {draft.settings[0].name}, ")
    if hidden:
        return capitalised(where + varied)
    overall = f"{where}against {control}, {moved}{when(modifiers, ' on average')}."
    return f"{capitalised(overall)} {capitalised(varied)}"


def benefit_limits(draft: Draft) -> str:
    return when(
        draft.results.treatment,
        "Benefit concerns this outcome alone, and leaves out side effects. A trial has little "
        "power to detect interactions, and the predicted benefits hold for patients like its own.",
    )
